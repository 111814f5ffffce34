#include "libop/hotspot/debug_info.h"
#include "libop/hotspot/flags.h"
#include "libop/hotspot/method.h"
#include "libop/hotspot/routines.h"
#include "libop/hotspot/step.h"
#include "libop/session/scopes.h"
#include "tests/fake_hotspot.h"
#include "tests/unit/unit.h"

static struct fake_jvm jvm;
static struct op_bytes memory = { jvm.memory, sizeof(jvm.memory) };
static struct op_hotspot_tables tables;

static void start_jvm(const char *missing)
{
	fake_jvm_build(&jvm, missing);
	assert_true(op_hotspot_tables_read(&tables, (struct op_memory_reader){ fake_read, &memory },
					   fake_export, NULL));
}

UNIT_TEST(a_blob_is_found_from_any_address_in_its_code)
{
	struct op_hotspot_cache cache;
	struct op_hotspot_blob blob;

	start_jvm("");
	assert_true(op_hotspot_cache_is_understood(&tables));
	assert_true(op_hotspot_cache_open(&cache, &tables));
	for (uint64_t address = 0; address < FAKE_SIZE; address++)
		assert_int_equal(op_hotspot_find_blob(&cache, address, &blob),
				 address >= FAKE_CODE && address < FAKE_CODE + 112);
	assert_true(op_hotspot_find_blob(&cache, FAKE_CODE + 111, &blob));
	op_hotspot_describe_method(&tables, &blob);
	assert_int_equal(blob.method, FAKE_METHOD);
	assert_int_equal(blob.compile_id, 77);
	assert_false(blob.is_osr);
	assert_int_equal(blob.layout.frame_size, 48);
	assert_int_equal(blob.layout.stubs, 80);
	assert_int_equal(blob.layout.deopt_handlers[0], 90);
}

UNIT_TEST(a_method_has_its_name_file_and_lines)
{
	struct op_hotspot_method_reader reader = { 0 };
	struct op_hotspot_method_mark mark;
	struct op_method method;

	start_jvm("");
	assert_true(op_hotspot_methods_are_understood(&tables));
	assert_true(op_hotspot_read_method(&reader, &tables, FAKE_METHOD, &method, &mark));
	assert_string_equal(method.name, "Lpkg/Class;run(I)V");
	assert_string_equal(method.file, "pkg/Class.java");
	assert_int_equal(op_method_line(&method, 3), 5);
	assert_int_equal(op_method_line(&method, 4), 7);
	for (uint64_t address = 0; address < FAKE_SIZE; address++)
		assert_int_equal(op_hotspot_read_method(&reader, &tables, address, &method, &mark),
				 address == FAKE_METHOD);
	op_hotspot_method_reader_cleanup(&reader);
}

static void find_the_method(struct op_hotspot_blob *blob)
{
	struct op_hotspot_cache cache;

	start_jvm("");
	assert_true(op_hotspot_cache_open(&cache, &tables));
	assert_true(op_hotspot_find_blob(&cache, FAKE_CODE, blob));
	op_hotspot_describe_method(&tables, blob);
}

UNIT_TEST(scopes_cover_the_code_before_their_pc_or_none_is_given)
{
	struct op_hotspot_debug_info info = { 0 };
	struct op_scope_range range = { 0 };
	struct op_hotspot_blob blob;

	find_the_method(&blob);
	op_hotspot_debug_info_read(&info, &tables, &blob);
	struct op_cursor scopes = op_cursor_over(info.scopes.data, info.scopes.size);
	assert_true(op_scopes_next(&scopes, &range));
	assert_true(range.end == 20 && range.depth == 1 && range.chain[0].position == 4);
	assert_true(op_scopes_next(&scopes, &range));
	assert_true(range.end == 50 && range.depth == 2 && range.chain[1].position == 2);
	assert_int_equal(info.methods.items[range.chain[1].method], FAKE_INLINED);

	jvm.memory[FAKE_SCOPES + 4] = 4; // a scope that is its own caller
	op_hotspot_debug_info_read(&info, &tables, &blob);
	assert_int_equal(info.scopes.size, 0);
	op_hotspot_debug_info_cleanup(&info);
}

UNIT_TEST(a_freed_or_reused_blob_no_longer_holds_its_compilation)
{
	start_jvm("");
	assert_true(op_hotspot_holds_compilation(&tables, &tables.memory, FAKE_BLOB, 77));
	assert_false(op_hotspot_holds_compilation(&tables, &tables.memory, FAKE_BLOB, 76));
	jvm.memory[FAKE_BLOCK + 8] = 0;
	assert_false(op_hotspot_holds_compilation(&tables, &tables.memory, FAKE_BLOB, 77));
}

UNIT_TEST(a_routine_names_only_its_own_part_of_a_blob)
{
	struct op_hotspot_routine routine;
	struct op_hotspot_blob blob;

	find_the_method(&blob);
	op_hotspot_find_routine(&tables.memory, FAKE_ROUTINES, &blob, FAKE_CODE + 47, &routine);
	assert_string_equal(routine.name, "copy");
	op_hotspot_find_routine(&tables.memory, FAKE_ROUTINES, &blob, FAKE_CODE + 48, &routine);
	assert_true(!*routine.name && routine.start == FAKE_CODE + 48 &&
		    routine.end == blob.code_end);
}

UNIT_TEST(flags_are_found_by_name)
{
	start_jvm("");
	assert_true(op_hotspot_flag_is_on(&tables, "Chosen"));
	assert_false(op_hotspot_flag_is_on(&tables, "Chose"));
}

UNIT_TEST(a_missing_field_is_noticed)
{
	start_jvm("_frame_size");
	assert_false(op_hotspot_cache_is_understood(&tables));
	start_jvm("_pool_holder");
	assert_false(op_hotspot_methods_are_understood(&tables));
}

static struct op_rule only_rule;

static const struct op_walk_site *any_site(struct op_walk *walk, uint64_t address, bool is_caller)
{
	static const struct op_walk_site site = { { OP_FRAME_CODE, 1, 0 }, &only_rule, true };

	(void)walk;
	(void)address;
	(void)is_caller;
	return &site;
}

static enum op_stack_end hotspot_step(struct op_walk *walk, const struct op_rule *rule)
{
	return op_hotspot_step(&op_hotspot_x86_64, walk, rule, NULL);
}

// Every word on the stack would pass for a return address, yet none may be taken for one.
UNIT_TEST(an_unknown_jvm_ends_the_walk)
{
	static struct op_frame frames[OP_STACK_DEPTH_LIMIT];
	static const uint8_t ret[] = { 0xc3 };
	op_auto(op_buffer) struct op_buffer layout = { 0 };
	struct op_walk walk = { .site = any_site, .runtime_step = hotspot_step, .frames = frames };
	uint64_t words[OP_REGISTER_COUNT];

	for (size_t i = 0; i < OP_LENGTH(words); i++)
		words[i] = 0x1000;
	op_hotspot_layout_put(&layout, NULL);
	struct op_code code = {
		.size = 1, .name = "m", .bytes = { ret, 1 }, .layout = op_buffer_bytes(&layout)
	};
	assert_true(op_hotspot_owns(&code));
	only_rule = op_hotspot_rule(&op_hotspot_x86_64, &code, 0, false);
	op_unwind_begin(&walk.state, &op_cpu_x86_64, words,
			(struct op_bytes){ (const uint8_t *)words, sizeof(words) });
	assert_int_equal(op_walk_run(&walk), OP_END_UNKNOWN_RUNTIME);
	assert_int_equal(walk.depth, 1);
}

enum { RDX = 1, RCX = 2, RBP = 6, RSP = 7 };

static struct op_step step_at(struct op_code code, struct op_hotspot_layout known, uint32_t offset)
{
	op_auto(op_buffer) struct op_buffer layout = { 0 };

	op_hotspot_layout_put(&layout, &known);
	code.size = code.bytes.size;
	code.layout = op_buffer_bytes(&layout);
	return op_hotspot_rule(&op_hotspot_x86_64, &code, offset, false).step;
}

static struct op_step stub_step(const char *name, struct op_bytes bytes, uint32_t offset)
{
	return step_at((struct op_code){ .kind = OP_CODE_STUB, .name = name, .bytes = bytes },
		       (struct op_hotspot_layout){ .frame_size = 16 }, offset);
}

static void assert_step(struct op_step step, struct op_value sp, struct op_value pc)
{
	assert_memory_equal(&step.sp, &sp, sizeof(sp));
	assert_memory_equal(&step.pc, &pc, sizeof(pc));
}

UNIT_TEST(a_stub_that_pops_its_handler_keeps_its_caller)
{
	static const char name[] = "handle_exception_from_callee Runtime1 stub";
	// mov [rbp+8], rax; leave; pop rcx; jmp rcx
	static const uint8_t code[] = { 0x48, 0x89, 0x45, 0x08, 0xc9, 0x59, 0xff, 0xe1 };
	struct op_bytes bytes = { code, sizeof(code) };

	assert_step(stub_step(name, bytes, 0), op_value_of(RBP, 16), op_value_at(OP_CFA, -8));
	assert_step(stub_step(name, bytes, 4), op_value_of(RBP, 16), op_value_at(OP_CFA, -8));
	assert_step(stub_step(name, bytes, 5), op_value_of(RSP, 8), op_value_at(OP_CFA, -8));
	assert_step(stub_step(name, bytes, 6), op_value_of(RSP, 0), op_value_of(RCX, 0));
}

UNIT_TEST(the_exception_blob_has_its_caller_in_a_register_at_both_ends)
{
	static const uint8_t code[] = {
		0x52, 0x48, 0x83, 0xec, 0x08, // push rdx; sub rsp, 8
		0x48, 0x83, 0xe4, 0xf0, // and rsp, -16
		0x48, 0x83, 0xc4, 0x08, 0x5a, // add rsp, 8; pop rdx
		0x49, 0x89, 0xc0, 0x41, 0xff, 0xe0, // mov r8, rax; jmp r8
	};
	struct op_bytes bytes = { code, sizeof(code) };

	assert_step(stub_step("ExceptionBlob", bytes, 0), op_value_of(RSP, 0), op_value_of(RDX, 0));
	assert_step(stub_step("ExceptionBlob", bytes, 1), op_value_of(RSP, 8), op_value_at(RSP, 0));
	assert_step(stub_step("ExceptionBlob", bytes, 9), op_value_of(RSP, 16),
		    op_value_at(OP_CFA, -8));
	assert_step(stub_step("ExceptionBlob", bytes, 14), op_value_of(RSP, 0),
		    op_value_of(RDX, 0));
}

UNIT_TEST(a_method_has_its_frame_in_its_exception_handler_and_none_once_it_rethrows)
{
	static const uint8_t bytes[] = {
		0x48, 0x83, 0xc4, 0x30, 0x5d, // add rsp, 0x30; pop rbp
		0xe9, 0,    1,	  0,	0, // jmp unwind_exception
		0xe9, 0,    1,	  0,	0, // a call's stub
		0xe9, 0,    1,	  0,	0, // the exception handler
		0xf4,
	};
	struct op_code code = { .name = "m", .bytes = { bytes, sizeof(bytes) } };
	struct op_hotspot_layout layout = { .frame_size = 64,
					    .stubs = 10,
					    .deopt_handlers = { 20 } };

	assert_step(step_at(code, layout, 5), op_value_of(RSP, 8), op_value_at(RSP, 0));
	assert_step(step_at(code, layout, 10), op_value_of(RSP, 8), op_value_at(RSP, 0));
	assert_step(step_at(code, layout, 15), op_value_of(RSP, 64), op_value_at(OP_CFA, -8));
}

// JDK 8 does this around a call to compute a sine.
UNIT_TEST(a_method_that_saves_every_register_is_followed_until_it_restores_them)
{
	static const uint8_t add_0x40[] = { 0x48, 0x83, 0xc4, 0x40 };
	uint8_t bytes[100];
	struct op_code code = { .name = "m", .bytes = { bytes, sizeof(bytes) } };

	memset(bytes, 0x90, sizeof(bytes));
	memcpy(bytes + 20, add_0x40, sizeof(add_0x40));
	memcpy(bytes + 70, add_0x40, sizeof(add_0x40));
	assert_step(step_at(code, (struct op_hotspot_layout){ .frame_size = 32 }, 1),
		    op_value_of(RSP, 32 + 0x80), op_value_at(OP_CFA, -8));
}

enum { IN_METHOD = 0x1000, IN_LIBRARY = 0x2000, IN_CALLER = 0x3000 };

static const struct op_walk_site *three_sites(struct op_walk *walk, uint64_t address,
					      bool is_caller)
{
	static const struct op_rule root = { .kind = OP_RULE_ROOT };
	static const struct op_walk_site sites[] = {
		{ { OP_FRAME_CODE, 1, 0 }, &only_rule, true },
		{ { OP_FRAME_ADDRESS, 2, 0 }, &root, true },
		{ { OP_FRAME_CODE, 3, 0 }, &root, true },
	};
	uint64_t index = (address + is_caller) / IN_METHOD - 1;

	(void)walk;
	return index < OP_LENGTH(sites) ? &sites[index] : NULL;
}

UNIT_TEST(a_method_with_a_word_pushed_is_not_taken_for_called_by_native_code)
{
	static struct op_frame frames[OP_STACK_DEPTH_LIMIT];
	static const uint64_t stack[] = { 0, 0, 0, IN_LIBRARY, IN_CALLER };
	struct op_walk walk = { .site = three_sites,
				.runtime_step = hotspot_step,
				.frames = frames };
	uint64_t registers[OP_REGISTER_COUNT];

	for (size_t i = 0; i < OP_LENGTH(registers); i++)
		registers[i] = IN_METHOD;
	only_rule = (struct op_rule){ OP_HOTSPOT_METHOD, .detail = 32,
				      .step = op_step_fixed_frame(&op_cpu_x86_64, 32) };
	op_unwind_begin(&walk.state, &op_cpu_x86_64, registers,
			(struct op_bytes){ (const uint8_t *)stack, sizeof(stack) });
	assert_int_equal(op_walk_run(&walk), OP_END_ROOT);
	assert_int_equal(walk.depth, 2);
	assert_int_equal(frames[1].owner, 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_blob_is_found_from_any_address_in_its_code),
		cmocka_unit_test(a_method_has_its_name_file_and_lines),
		cmocka_unit_test(scopes_cover_the_code_before_their_pc_or_none_is_given),
		cmocka_unit_test(a_freed_or_reused_blob_no_longer_holds_its_compilation),
		cmocka_unit_test(a_routine_names_only_its_own_part_of_a_blob),
		cmocka_unit_test(flags_are_found_by_name),
		cmocka_unit_test(a_missing_field_is_noticed),
		cmocka_unit_test(an_unknown_jvm_ends_the_walk),
		cmocka_unit_test(a_stub_that_pops_its_handler_keeps_its_caller),
		cmocka_unit_test(the_exception_blob_has_its_caller_in_a_register_at_both_ends),
		cmocka_unit_test(
			a_method_has_its_frame_in_its_exception_handler_and_none_once_it_rethrows),
		cmocka_unit_test(
			a_method_that_saves_every_register_is_followed_until_it_restores_them),
		cmocka_unit_test(
			a_method_with_a_word_pushed_is_not_taken_for_called_by_native_code),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
