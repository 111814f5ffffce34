// Walks a stack whose bytes, registers, code, layouts and rules all come from the input.
#include <stdlib.h>

#include "libop/base/alloc.h"
#include "libop/hotspot/layout.h"
#include "libop/hotspot/step.h"
#include "libop/unwind/generated.h"
#include "tests/fuzz/fuzz.h"
#include "tests/random.h"

enum {
	CODE = 0x1000,
	STACK = 0x8000,
	PIECES = 8,
	PIECE_SIZE = 32,
	CODE_SIZE = PIECES * PIECE_SIZE
};

struct piece {
	uint8_t origin; // HotSpot, another runtime, a compiler's tables, or nothing
	uint8_t kind;
	uint8_t name;
	uint8_t layout[7];
	uint8_t bytes[PIECE_SIZE];
	struct op_step step;
};

// The stack follows.
struct input {
	uint8_t cpu;
	struct piece pieces[PIECES];
	uint64_t registers[OP_REGISTER_COUNT];
	uint64_t chain[8];
};

static const struct op_hotspot_cpu *const cpus[] = { &op_hotspot_x86_64, &op_hotspot_aarch64 };
static const struct op_hotspot_cpu *cpu;
static struct input input;
static struct op_rule rules[CODE_SIZE][2];
static struct op_walk_site sites[CODE_SIZE][2];

// Keeps to what the reader of unwind tables can produce.
static struct op_value possible(struct op_value value)
{
	value.reg = value.reg == OP_NO_REGISTER ? value.reg : value.reg % (OP_CFA + 1);
	value.loads %= OP_LOAD_LIMIT + 1;
	return value;
}

static struct op_rule table_rule(const struct piece *piece)
{
	static const uint32_t kinds[] = { OP_RULE_EXACT,	 OP_RULE_DERIVED,
					  OP_RULE_FRAME_POINTER, OP_RULE_ROOT,
					  OP_RULE_NONE,		 OP_RULE_SIGNAL,
					  OP_RULE_OTHER_STACK,	 OP_RULE_RED_ZONE };
	const struct op_step *step = &piece->step;

	return (struct op_rule){ .kind = kinds[piece->kind % OP_LENGTH(kinds)],
				 .step = { possible(step->sp), possible(step->pc),
					   possible(step->fp), possible(step->base) } };
}

static void describe(uint32_t at, bool is_caller)
{
	static const char *const names[] = {
		"Lpkg/Class;run()V", "Interpreter",
		"I2C/C2I adapters",  "DeoptimizationBlob",
		"return barrier",    "Ljdk/internal/vm/Continuation;enterSpecial("
	};
	const struct piece *piece = &input.pieces[at / PIECE_SIZE];
	uint8_t layout[1 + sizeof(piece->layout)] = { OP_LAYOUT_HOTSPOT };
	uint8_t bytes[PIECE_SIZE]; // apart, so that a sanitiser sees a read past them
	struct op_code code = {
		.address = CODE + at / PIECE_SIZE * PIECE_SIZE,
		.size = PIECE_SIZE,
		.kind = piece->kind % (OP_CODE_TRAMPOLINE + 1),
		.name = names[piece->name % OP_LENGTH(names)],
		.bytes = { bytes, piece->origin & 0x80 ? 0 : PIECE_SIZE },
		.layout = { layout, sizeof(layout) },
	};
	uint32_t offset = at % PIECE_SIZE;
	struct op_rule *rule = &rules[at][is_caller];

	memcpy(layout + 1, piece->layout, sizeof(piece->layout));
	memcpy(bytes, piece->bytes, sizeof(bytes));
	if (piece->origin % 8 < 4)
		*rule = op_hotspot_rule(cpu, &code, offset, is_caller);
	else if (piece->origin % 8 < 6)
		*rule = op_generated_rule(cpu->cpu, &code, offset, is_caller);
	else
		*rule = table_rule(piece);
	sites[at][is_caller] = (struct op_walk_site){
		{ OP_FRAME_CODE, 1 + at / PIECE_SIZE, offset },
		piece->origin % 8 == 7 ? NULL : rule,
		piece->origin % 8 != 7 && (op_hotspot_is_return_point(rule) ||
					   op_generated_follows_call(cpu->cpu, &code, offset + 1)),
	};
}

static const struct op_walk_site *site(struct op_walk *walk, uint64_t address, bool is_caller)
{
	uint64_t at = address - CODE;

	FUZZ_CHECK(walk->depth <= OP_STACK_DEPTH_LIMIT);
	if (at >= CODE_SIZE)
		return NULL;
	if (!sites[at][is_caller].frame.kind)
		describe(at, is_caller);
	return &sites[at][is_caller];
}

static bool name(struct op_walk *walk, const struct op_interpreted_frame *found,
		 struct op_frame *frame)
{
	(void)walk;
	*frame = (struct op_frame){ OP_FRAME_METHOD, 1, 0 };
	return found->method % 16 != 1;
}

static enum op_stack_end runtime_step(struct op_walk *walk, const struct op_rule *rule)
{
	return op_hotspot_step(cpu, walk, rule, name);
}

static struct op_frame undescribed(struct op_walk *walk, uint64_t address)
{
	(void)walk;
	return (struct op_frame){ OP_FRAME_ADDRESS, 1, address };
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct op_frame frames[OP_STACK_DEPTH_LIMIT];
	struct op_walk walk = { site,
				runtime_step,
				undescribed,
				.chain = input.chain,
				.chain_depth = OP_LENGTH(input.chain),
				.frames = frames };

	if (size < sizeof(input))
		return 0;
	memcpy(&input, data, sizeof(input));
	memset(sites, 0, sizeof(sites));
	cpu = cpus[input.cpu % OP_LENGTH(cpus)];
	op_unwind_begin(&walk.state, cpu->cpu, input.registers,
			(struct op_bytes){ data + sizeof(input), size - sizeof(input) });
	FUZZ_CHECK(op_walk_run(&walk) < OP_END_COUNT);
	FUZZ_CHECK(walk.depth <= OP_STACK_DEPTH_LIMIT);
	for (size_t i = 0; i < walk.depth; i++)
		FUZZ_CHECK(frames[i].kind > OP_FRAME_MISSING && frames[i].kind <= OP_FRAME_MARKER);
	walk.depth = 0;
	FUZZ_CHECK(op_walk_chain(&walk) == OP_END_UNCHECKED && walk.depth <= walk.chain_depth);
	return 0;
}

// A return address, or a pointer a little further up the stack.
static uint64_t likely_word(const struct op_cpu *machine, uint64_t *random, size_t index)
{
	uint64_t after_call = machine == &op_cpu_aarch64 ? 12 : 13;

	return random_below(random, 2) ?
		       CODE + PIECE_SIZE * random_below(random, PIECES) + after_call :
		       STACK + 8 * (index + 1 + random_below(random, 8));
}

void fuzz_seeds(void)
{
	// push rbp; mov rbp, rsp; sub rsp, 16; call; add rsp, 16; pop rbp; ret; leave; pop r13; jmp
	// r13
	static const char function[] =
		"\x55\x48\x89\xe5\x48\x83\xec\x10\xe8\0\0\0\0\x48\x83\xc4\x10"
		"\x5d\xc3\xc9\x41\x5d\x41\xff\xe5";
	// stp fp, lr, [sp, #-32]!; mov fp, sp; bl; stp xzr, x13, [sp]; ldp fp, lr, [sp], #32; ret;
	// br x8
	static const uint32_t a64[] = { 0xa9be7bfd, 0x910003fd, 0x94000000, 0xa90037ff,
					0xa8c27bfd, 0xd65f03c0, 0xd61f0100 };

	for (uint64_t seed = 0; seed < 64; seed++) {
		const struct op_cpu *machine = cpus[seed % OP_LENGTH(cpus)]->cpu;
		uint64_t random = seed;
		struct {
			struct input input;
			uint64_t stack[64];
		} made = { .input.cpu = seed };

		for (size_t i = 0; i < PIECES; i++) {
			struct piece *piece = &made.input.pieces[i];

			*piece = (struct piece){ random_below(&random, 7),
						 random_below(&random, 4),
						 random_below(&random, 6),
						 { 32, 8, 0, 25, 13 * (i % 2), 0, 8 },
						 .step = op_step_frame_pointer(machine) };
			if (machine == &op_cpu_aarch64)
				memcpy(piece->bytes, a64, sizeof(a64));
			else
				memcpy(piece->bytes, function, sizeof(function));
			made.input.chain[i] = likely_word(machine, &random, 0);
		}
		for (size_t i = 0; i < OP_REGISTER_COUNT; i++) {
			uint8_t reg = machine->from_perf[i];

			made.input.registers[i] =
				reg == machine->pc ?
					CODE + seed / 2 * (machine == &op_cpu_aarch64 ? 4 : 7) :
				reg == machine->link ? CODE + 12 :
				reg == machine->sp   ? STACK :
						       STACK + 32;
		}
		for (size_t i = 0; i < OP_LENGTH(made.stack); i++)
			made.stack[i] = likely_word(machine, &random, i);
		fuzz_add_seed(&made, sizeof(made));
	}
}
