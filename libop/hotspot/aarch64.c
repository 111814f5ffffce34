// Here a stale link register looks just like a caller, so no guess can be checked. Where the
// instructions do not show the frame's state, there is no rule.
#include "libop/hotspot/layout.h"
#include "libop/hotspot/rules.h"
#include "libop/unwind/explore.h"

// The caller's stack pointer is passed in x13, or by later JVMs in x19.
enum { X12 = 12, X13 = 13, X19 = 19, X22 = 22, FP = 29, LR = 30, SP = 31, WIDTH = 4 };
enum { OSR_PROLOGUE_LIMIT = 128, EXIT_BUDGET = 6, INTERPRETER_BUDGET = 200, STUB_BUDGET = 1500 };

struct inquiry {
	struct op_bytes code;
	struct op_rule *rule;
	uint8_t sender_sp;
};

static const struct op_rule no_rule = { .kind = OP_RULE_NONE };

// 0, which is no instruction, outside the code.
static uint32_t word_at(struct op_bytes code, size_t offset)
{
	if (offset >= code.size)
		return 0;
	struct op_cursor in = op_cursor_over(code.data + offset, code.size - offset);
	return op_cursor_fixed(&in, WIDTH);
}

static bool keeps(const struct op_machine *machine, unsigned reg)
{
	struct op_value initial = op_value_of(reg, 0);

	return !memcmp(&machine->registers[reg], &initial, sizeof(initial));
}

// A jump to another blob, whose address an add or a movk completes if it is far away.
static bool jumps_out(struct op_bytes code, size_t offset, const struct op_instruction *instruction)
{
	uint32_t before = word_at(code, offset - WIDTH);

	if (instruction->flow == OP_FLOW_JUMP)
		return offset + WIDTH + instruction->target >= code.size;
	return instruction->flow == OP_FLOW_JUMP_INDIRECT &&
	       (before >> 24 == 0x91 || (before & 0xff800000) == 0xf2800000);
}

// Replays a prologue up to `start`. False if the frame is whole by then.
static bool find_prologue_rule(struct op_bytes code, size_t at, size_t start, struct op_rule *rule)
{
	int64_t depth = 0;
	bool saved = false;

	for (struct op_instruction next; !saved || depth != rule->detail; at += next.length) {
		if (at >= code.size || depth < 0 || depth > rule->detail ||
		    !op_cpu_aarch64.decode((struct op_bytes){ code.data + at, code.size - at },
					   &next)) {
			*rule = no_rule;
			return true;
		}
		if (at + next.length > start) {
			rule->step = op_step_fixed_frame(&op_cpu_aarch64, (int32_t)depth);
			if (!saved) {
				rule->step.pc = op_value_of(LR, 0);
				rule->step.fp = op_value_of(FP, 0);
			}
			return true;
		}
		for (uint32_t i = 0; i < next.effect_count; i++) {
			const struct op_effect *effect = &next.effects[i];

			saved |= effect->type == OP_EFFECT_STORE && effect->reg == LR;
			if (effect->reg == SP)
				depth = effect->base == SP ? depth - effect->offset : -1;
		}
	}
	return false;
}

// Code that rethrows, or stops for a safepoint on return, jumps out with its frame gone. Past the
// instruction that restores the link register, nothing shows that.
static enum op_verdict follow_to_exit(void *context, const struct op_machine *machine,
				      size_t offset, const struct op_instruction *instruction)
{
	const struct inquiry *inquiry = context;

	if (!keeps(machine, LR) || instruction->flow == OP_FLOW_BRANCH)
		return OP_EXPLORE_ELSEWHERE;
	return jumps_out(inquiry->code, offset, instruction) ? OP_EXPLORE_FOUND : OP_EXPLORE_ON;
}

static void correct_method(struct inquiry *inquiry, const struct op_hotspot_layout *layout,
			   uint32_t start)
{
	bool near_osr = layout->osr_entry && start - layout->osr_entry < OSR_PROLOGUE_LIMIT;

	if (!layout->frame_size || (layout->stubs && start >= layout->stubs))
		return;
	if ((near_osr || start < layout->frame_complete) &&
	    find_prologue_rule(inquiry->code, near_osr ? layout->osr_entry : 0, start,
			       inquiry->rule))
		return;
	if (!inquiry->code.size ||
	    op_explore(&op_cpu_aarch64, inquiry->code, start, EXIT_BUDGET, follow_to_exit, inquiry))
		*inquiry->rule = no_rule;
}

static enum op_verdict follow_interpreter(void *context, const struct op_machine *machine,
					  size_t offset, const struct op_instruction *instruction)
{
	const struct inquiry *inquiry = context;
	struct op_rule *rule = inquiry->rule;
	uint32_t word = word_at(inquiry->code, offset);
	unsigned second = word >> 10 & 31;

	// "stp xzr, sender_sp, [sp, #n]" follows the setting of the frame pointer, and links a
	// frame.
	if ((word & 0xffc003ff) == 0xa90003ff && (second == X13 || second == X19)) {
		rule->kind = OP_HOTSPOT_INTERPRETER_ENTRY;
		rule->step = op_step_frame_pointer(&op_cpu_aarch64);
		if (!keeps(machine, FP)) {
			rule->step.pc = machine->registers[LR];
			rule->step.fp = op_value_of(FP, 0);
		}
		rule->step.sp = machine->registers[second];
		return OP_EXPLORE_FOUND;
	}
	// A return that restores no frame pointer has no frame left.
	if (instruction->via == LR && instruction->flow != OP_FLOW_CALL && keeps(machine, FP))
		rule->kind = op_machine_step(&op_cpu_aarch64, machine, machine->registers[LR],
					     &rule->step) ?
				     OP_HOTSPOT_INTERPRETER_EXIT :
				     OP_RULE_NONE;
	return OP_EXPLORE_ON;
}

// Finds the jump to a callee, which will return to the link register.
static enum op_verdict follow_to_callee(void *context, const struct op_machine *machine,
					size_t offset, const struct op_instruction *instruction)
{
	const struct inquiry *inquiry = context;
	struct op_step *step = &inquiry->rule->step;

	if (instruction->flow != OP_FLOW_JUMP_INDIRECT ||
	    jumps_out(inquiry->code, offset, instruction))
		return OP_EXPLORE_ON;
	*step = (struct op_step){ machine->registers[inquiry->sender_sp], machine->registers[LR],
				  machine->registers[FP], OP_UNKNOWN_VALUE };
	return step->sp.reg == OP_NO_REGISTER || step->pc.reg == OP_NO_REGISTER ? OP_EXPLORE_ON :
										  OP_EXPLORE_FOUND;
}

// An adapter's "mov xN, sp" shows which register this JVM uses.
static uint8_t adapter_sender_sp(struct op_bytes code)
{
	for (size_t at = 0; at < code.size; at += WIDTH) {
		uint32_t reg = word_at(code, at) - 0x910003e0;

		if (reg == X13 || reg == X19)
			return reg;
	}
	return OP_NO_REGISTER;
}

static void correct_stub(struct inquiry *inquiry, const char *name, uint32_t start, bool is_caller)
{
	struct op_step step;

	if (strstr(name, "I2C/C2I"))
		inquiry->sender_sp = adapter_sender_sp(inquiry->code);
	else if (is_caller ||
		 op_explore_to_return(&op_cpu_aarch64, inquiry->code, start, STUB_BUDGET, &step))
		return;
	if (inquiry->sender_sp == OP_NO_REGISTER ||
	    !op_explore(&op_cpu_aarch64, inquiry->code, start, STUB_BUDGET, follow_to_callee,
			inquiry))
		*inquiry->rule = no_rule;
}

static void correct_rule(const struct op_code *code, const struct op_hotspot_layout *layout,
			 uint32_t start, bool is_caller, struct op_rule *rule)
{
	struct inquiry inquiry = { code->bytes, rule, SP };

	if (code->kind == OP_CODE_INTERPRETER) {
		*rule = (struct op_rule){ .kind = OP_HOTSPOT_INTERPRETED };
		if (!is_caller)
			op_explore(&op_cpu_aarch64, code->bytes, start, INTERPRETER_BUDGET,
				   follow_interpreter, &inquiry);
	} else if (rule->kind == OP_HOTSPOT_STUB) {
		correct_stub(&inquiry, code->name, start, is_caller);
	} else if (!is_caller && (rule->kind == OP_HOTSPOT_METHOD ||
				  rule->kind == OP_HOTSPOT_CONTINUATION_ENTRY)) {
		correct_method(&inquiry, layout, start);
	}
}

const struct op_hotspot_cpu op_hotspot_aarch64 = {
	.cpu = &op_cpu_aarch64,
	.method = X12,
	.sender_sp = X13,
	.bytecode = X22,
	.bytecode_slots = { 9, 7 },
	.smallest_frame = 64,
	.correct_rule = correct_rule,
};
