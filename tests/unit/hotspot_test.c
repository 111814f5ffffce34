#include "libop/hotspot/code_cache.h"
#include "libop/hotspot/method.h"
#include "libop/hotspot/step.h"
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
				 address >= FAKE_CODE && address < FAKE_CODE + 128);
	assert_true(op_hotspot_find_blob(&cache, FAKE_CODE + 127, &blob));
	op_hotspot_describe_method(&tables, &blob);
	assert_int_equal(blob.method, FAKE_METHOD);
	assert_int_equal(blob.compile_id, 77);
	assert_false(blob.is_osr);
	assert_int_equal(blob.layout.frame_size, 48);
	assert_int_equal(blob.layout.stubs, 96);
	assert_int_equal(blob.layout.deopt_handlers[0], 106);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_blob_is_found_from_any_address_in_its_code),
		cmocka_unit_test(a_method_has_its_name_file_and_lines),
		cmocka_unit_test(a_missing_field_is_noticed),
		cmocka_unit_test(an_unknown_jvm_ends_the_walk),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
