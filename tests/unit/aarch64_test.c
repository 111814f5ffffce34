// Walks constructed aarch64 stacks, on any host.
#include "libop/base/alloc.h"
#include "libop/hotspot/step.h"
#include "libop/unwind/explore.h"
#include "libop/unwind/generated.h"
#include "tests/unit/unit.h"

enum { FP = 29, LR, SP, PC };
// The code under test, its caller, and a function that it has called and that is no caller.
enum { CODE = 0x10000, CALLER = 0x20004, STALE = 0x30004 };
// The caller's stack pointer and frame pointer.
enum { STACK = 0x80000, TOP = STACK + 0x3000, CALLER_FP = TOP + 0x40, METHOD = 0x7770 };

#define SIGNED(address) ((address) | UINT64_C(0x002d) << 48)
#define NOP 0xd503201f
#define RET 0xd65f03c0
#define CALL 0x94001000

// An instruction, and the frame just before it runs.
struct line {
	uint32_t word;
	int32_t depth; // of the stack pointer
	enum { LIVE, SAVED, LINKED } links; // LINKED: saved, and the frame pointer points at them
	bool cut;
};

static uint64_t stack[0x4000 / 8];
static uint64_t registers[OP_REGISTER_COUNT];
static struct op_frame frames[OP_STACK_DEPTH_LIMIT];
static struct op_code code;
static struct op_rule caller_rule;
static struct op_interpreted_frame named;
static struct op_walk walk;

static uint64_t *slot(uint64_t address)
{
	return &stack[(address - STACK) / 8];
}

static const struct op_walk_site *site(struct op_walk *unused, uint64_t address, bool is_caller)
{
	static const struct op_rule root = { .kind = OP_RULE_ROOT };
	static struct op_rule rule;
	static struct op_walk_site found;

	(void)unused;
	found = (struct op_walk_site){ { OP_FRAME_CODE, address >> 16, 0 }, &root, true };
	if (address == CALLER - 1)
		found.rule = &caller_rule;
	if (address - CODE >= code.size)
		return address + 1 == CALLER || address + 1 == STALE ? &found : NULL;
	rule = code.layout.size ?
		       op_hotspot_rule(&op_hotspot_aarch64, &code, address - CODE, is_caller) :
		       op_generated_rule(&op_cpu_aarch64, &code, address - CODE, is_caller);
	found.rule = &rule;
	return &found;
}

static bool name(struct op_walk *unused, const struct op_interpreted_frame *found,
		 struct op_frame *frame)
{
	(void)unused;
	named = *found;
	*frame = (struct op_frame){ OP_FRAME_METHOD, 1, 0 };
	return true;
}

static enum op_stack_end runtime_step(struct op_walk *self, const struct op_rule *rule)
{
	return op_hotspot_step(&op_hotspot_aarch64, self, rule, name);
}

// Every word that is not set afterwards would pass for a return address.
static void reset(void)
{
	for (size_t i = 0; i < OP_LENGTH(stack); i++)
		stack[i] = registers[i % OP_REGISTER_COUNT] = STALE;
	caller_rule = (struct op_rule){ .kind = OP_RULE_ROOT };
}

static void begin(void)
{
	walk = (struct op_walk){ .site = site, .runtime_step = runtime_step, .frames = frames };
	op_unwind_begin(&walk.state, &op_cpu_aarch64, registers,
			(struct op_bytes){ (const uint8_t *)slot(registers[SP]),
					   STACK + sizeof(stack) - registers[SP] });
}

struct function {
	enum op_code_kind kind;
	const char *name; // NULL if it is not HotSpot's
	struct op_hotspot_layout layout;
	int32_t record; // how far below the caller's stack pointer the links are saved
	uint8_t sender_sp; // the register that holds that, if any
};

static void stop_at(const struct function *function, const struct line *line, size_t index)
{
	uint64_t record = TOP - function->record;

	reset();
	registers[PC] = CODE + 4 * index;
	registers[SP] = TOP - line->depth;
	registers[FP] = line->links == LINKED ? record : line->links == LIVE ? CALLER_FP : 1;
	registers[12] = METHOD;
	registers[function->sender_sp] = TOP;
	if (line->links == LIVE) {
		registers[LR] = SIGNED(CALLER);
		return;
	}
	*slot(record) = CALLER_FP;
	*slot(record + 8) = SIGNED(CALLER);
}

// Interrupts the function at each instruction, and returns to it after each call.
static void check(struct function function, const struct line *lines, size_t count)
{
	static uint32_t words[32];
	op_auto(op_buffer) struct op_buffer layout = { 0 };

	for (size_t i = 0; i < count; i++)
		words[i] = lines[i].word;
	if (function.name)
		op_hotspot_layout_put(&layout, &function.layout);
	code = (struct op_code){ .size = 4 * count,
				 .kind = function.kind,
				 .name = function.name,
				 .bytes = { (const uint8_t *)words, 4 * count },
				 .layout = op_buffer_bytes(&layout) };
	for (size_t turn = 0; turn < 2 * count; turn++) {
		size_t i = turn / 2;

		if (turn % 2 && (!i || words[i - 1] != CALL))
			continue;
		stop_at(&function, &lines[i], i);
		if (function.kind == OP_CODE_INTERPRETER && lines[i].links == LINKED &&
		    words[i] >> 24 != 0xa9) {
			*slot(registers[FP] - 8) = TOP;
			*slot(registers[FP] - 24) = METHOD;
			registers[12] = registers[function.sender_sp] = 0;
		}
		begin();
		walk.state.interrupted = !(turn % 2);
		named.method = 0;
		bool whole = op_walk_run(&walk) == OP_END_ROOT;
		const uint64_t *found = walk.state.registers;
		if (lines[i].cut ? whole || walk.depth != 1 :
				   !whole || found[PC] != CALLER || found[SP] != TOP ||
					   found[FP] != CALLER_FP)
			fail_msg("instruction %zu: pc %#jx, sp %#jx, fp %#jx", i,
				 (uintmax_t)found[PC], (uintmax_t)found[SP], (uintmax_t)found[FP]);
		if (whole && frames[0].kind == OP_FRAME_METHOD)
			assert_int_equal(named.method, METHOD);
	}
	code.layout.size = 0;
}

#define CHECK(lines, ...) check((struct function){ __VA_ARGS__ }, lines, OP_LENGTH(lines))

UNIT_TEST(code_without_tables_is_read)
{
	static const struct line leaf[] = {
		{ .word = 0xd10083ff }, // sub sp, sp, #32
		{ .word = 0xfc1f0fe8, 32 }, // str d8, [sp, #-16]!
		{ .word = 0xfc4107e8, 48 }, // ldr d8, [sp], #16
		{ .word = 0x910083ff, 32 }, // add sp, sp, #32
		{ .word = RET },
	};
	static const struct line signing[] = {
		{ .word = 0xd503233f }, // paciasp
		{ .word = 0xa9bd7bfd }, // stp x29, x30, [sp, #-48]!
		{ .word = 0x910003fd, 48, SAVED }, // mov x29, sp
		{ .word = 0xd14007ff, 48, LINKED }, // sub sp, sp, #4096
		{ .word = CALL, 4144, LINKED },
		{ .word = 0x914007ff, 4144, LINKED }, // add sp, sp, #4096
		{ .word = 0xa8c37bfd, 48, LINKED }, // ldp x29, x30, [sp], #48
		{ .word = 0xd65f0bff }, // retaa
	};
	static const struct line scalable[] = {
		{ .word = 0x043f57ff }, // addvl sp, sp, #-1
		{ .word = 0x043f503f, 16, .cut = true }, // addvl sp, sp, #1
		{ .word = RET },
	};

	CHECK(leaf, .name = NULL);
	CHECK(signing, .record = 48);
	CHECK(scalable, .name = NULL);
}

UNIT_TEST(the_function_after_a_call_that_never_returns_gives_no_rule)
{
	// stp x29, x30, [sp, #-16]!; str xzr, [sp, #320]; ldp x29, x30, [sp], #16
	static const uint32_t tail[] = { CALL, 0xa9bf7bfd, 0xf900a3ff, 0xa8c17bfd, RET };
	uint32_t words[32 + OP_LENGTH(tail)];
	struct op_step step;

	for (uint32_t stores = 0; stores < 32; stores++) {
		memcpy(words + stores, tail, sizeof(tail));
		code = (struct op_code){ .bytes = { (const uint8_t *)words,
						    sizeof(*words) * stores + sizeof(tail) } };
		assert_false(op_explore_to_return(&op_cpu_aarch64, code.bytes, 0, 200, &step));
		words[stores] = 0xf90003ff | stores << 10; // str xzr, [sp, #8 * stores]
	}
}

UNIT_TEST(compiled_methods_unwind_at_every_instruction)
{
	static const struct line small[] = {
		{ .word = NOP },
		{ .word = 0xd14053e9 }, // sub x9, sp, #0x14000
		{ .word = 0xf900013f }, // str xzr, [x9]
		{ .word = 0xd100c3ff }, // sub sp, sp, #48
		{ .word = 0xa9027bfd, 48 }, // stp x29, x30, [sp, #32]
		{ .word = 0xa9bf27ff, 48, SAVED }, // stp xzr, x9, [sp, #-16]!
		{ .word = CALL, 64, SAVED },
		{ .word = 0x910043ff, 64, SAVED }, // add sp, sp, #16
		{ .word = 0xa9427bfd, 48, SAVED }, // ldp x29, x30, [sp, #32]
		{ .word = 0x9100c3ff, 48 }, // add sp, sp, #48
		{ .word = 0xeb2863ff }, // cmp sp, x8
		{ .word = 0x54000048 }, // b.hi past the return
		{ .word = RET },
		{ .word = 0x10ffffa8, .cut = true }, // adr x8, the poll
		{ .word = 0x14001000, .cut = true }, // b to the safepoint stub
	};
	static const struct line large[] = {
		{ .word = 0xa9bf7bfd }, // stp x29, x30, [sp, #-16]!
		{ .word = 0xd2840008, 16, SAVED }, // mov x8, #8192
		{ .word = 0xcb2863ff, 16, SAVED }, // sub sp, sp, x8
		{ .word = CALL, 8208, SAVED },
		{ .word = 0xd2840008, 8208, SAVED }, // mov x8, #8192
		{ .word = 0x8b2863ff, 8208, SAVED }, // add sp, sp, x8
		{ .word = 0xa8c17bfd, 16, SAVED }, // ldp x29, x30, [sp], #16
		{ .word = RET },
	};
	static const struct line osr[] = {
		{ .word = 0, .cut = true }, // its ordinary entry is a trap
		{ .word = NOP },
		{ .word = 0xd14053e9 }, // sub x9, sp, #0x14000
		{ .word = 0xf900013f }, // str xzr, [x9]
		{ .word = 0xd14057e9 }, // sub x9, sp, #0x15000
		{ .word = 0xf900013f },
		{ .word = NOP },
		{ .word = 0xd100c3ff }, // sub sp, sp, #48
		{ .word = 0xa9027bfd, 48 }, // stp x29, x30, [sp, #32]
		{ .word = 0x14000000, 48, SAVED }, // b .
	};

	CHECK(osr, .name = "m", .layout = { .frame_size = 48, .frame_complete = 4, .osr_entry = 4 },
	      .record = 16);
	CHECK(small, .name = "m", .layout = { .frame_size = 48, .frame_complete = 20 },
	      .record = 16);
	CHECK(large, .name = "m", .layout = { .frame_size = 8208, .frame_complete = 12 },
	      .record = 16);
}

UNIT_TEST(interpreted_methods_unwind_with_either_sender_register)
{
	for (uint32_t sender = 13; sender <= 19; sender += 6) {
		const struct line method[] = {
			{ .word = 0x927ced1f }, // and sp, x8, #-16
			{ .word = 0xa9ba5bf4, 32 }, // stp x20, x22, [sp, #-96]!
			{ .word = 0xa9057bfd, 128 }, // stp x29, x30, [sp, #80]
			{ .word = 0x910143fd, 128 }, // add x29, sp, #80
			{ .word = 0xa90403ff | sender << 10,
			  128,
			  LINKED }, // stp xzr, xN, [sp, #64]
			{ .word = 0xd61f0120, 128, LINKED }, // br x9
			{ .word = CALL, 160, LINKED },
			{ .word = 0xf85f83b4, 160, LINKED }, // ldur x20, [x29, #-8]
			{ .word = 0x910003bf, 160, LINKED }, // mov sp, x29
			{ .word = 0xa8c17bfd, 48, LINKED, true }, // ldp x29, x30, [sp], #16
			{ .word = 0x927cee9f, 32, .cut = true }, // and sp, x20, #-16
			{ .word = RET },
		};
		const struct line adapter[] = {
			{ .word = 0x910003e0 | sender }, // mov xN, sp
			{ .word = 0xd10083ff }, // sub sp, sp, #32
			{ .word = 0xf9401d88, 32 }, // ldr x8, [x12, #56]
			{ .word = 0xd61f0100, 32 }, // br x8
		};

		CHECK(method, .kind = OP_CODE_INTERPRETER, "Interpreter", .record = 48, sender);
		CHECK(adapter, .kind = OP_CODE_STUB, "I2C/C2I adapters", .sender_sp = sender);
	}
}

UNIT_TEST(stubs_unwind_or_end_the_walk)
{
	static const struct line call_stub[] = {
		{ .word = 0xa9bf7bfd }, // stp x29, x30, [sp, #-16]!
		{ .word = 0x910003fd, 16, SAVED }, // mov x29, sp
		{ .word = 0x927ced1f, 16, LINKED }, // and sp, x8, #-16
		{ .word = CALL, 256, LINKED },
		{ .word = 0x910003bf, 256, LINKED }, // mov sp, x29
		{ .word = 0xa8c17bfd, 16, LINKED }, // ldp x29, x30, [sp], #16
		{ .word = RET },
	};
	static const struct line vtable[] = { { .word = 0xf9402188 }, { .word = 0xd61f0100 } };
	static const struct line unknown[] = { { .word = 0, 32, SAVED, true } };

	CHECK(call_stub, .kind = OP_CODE_STUB, "call_stub", .record = 16);
	CHECK(vtable, .kind = OP_CODE_STUB, "vtable stub");
	CHECK(unknown, .kind = OP_CODE_STUB, "stub", .record = 16);
}

UNIT_TEST(a_frame_record_does_not_give_the_stack_pointer)
{
	code = (struct op_code){ .size = 64 };
	stop_at(&(struct function){ .record = 96 }, &(struct line){ .depth = 96, LINKED }, 8);
	registers[LR] = CALLER;
	caller_rule = (struct op_rule){ OP_RULE_EXACT,
					.step = { op_value_of(SP, 0x60), op_value_at(OP_CFA, -24),
						  op_value_at(OP_CFA, -32), OP_UNKNOWN_VALUE } };
	begin();
	assert_int_equal(op_walk_run(&walk), OP_END_ROOT);
	assert_int_equal(walk.state.registers[SP], TOP + 0x60);
}

UNIT_TEST(a_signal_frame_restores_the_link_register_of_a_leaf)
{
	static const uint32_t leaf = RET;
	uint64_t *saved = slot(STACK + 312);

	reset();
	code = (struct op_code){ .size = 4, .bytes = { (const uint8_t *)&leaf, 4 } };
	caller_rule.kind = OP_RULE_SIGNAL;
	registers[PC] = saved[PC] = CODE;
	registers[LR] = CALLER;
	registers[SP] = STACK;
	saved[SP] = TOP;
	begin();
	assert_int_equal(op_walk_run(&walk), OP_END_ROOT);
	assert_int_equal(walk.depth, 4);
	assert_int_equal(walk.state.registers[PC], STALE);
	assert_int_equal(walk.state.registers[SP], TOP);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(code_without_tables_is_read),
		cmocka_unit_test(the_function_after_a_call_that_never_returns_gives_no_rule),
		cmocka_unit_test(compiled_methods_unwind_at_every_instruction),
		cmocka_unit_test(interpreted_methods_unwind_with_either_sender_register),
		cmocka_unit_test(stubs_unwind_or_end_the_walk),
		cmocka_unit_test(a_frame_record_does_not_give_the_stack_pointer),
		cmocka_unit_test(a_signal_frame_restores_the_link_register_of_a_leaf),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
