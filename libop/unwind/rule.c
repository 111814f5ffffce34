#include "libop/unwind/rule.h"

struct op_step op_step_frame_pointer(const struct op_cpu *cpu)
{
	return (struct op_step){ .sp = op_value_of(cpu->fp, 16),
				 .pc = op_value_at(cpu->fp, 8),
				 .fp = op_value_at(cpu->fp, 0),
				 .base = OP_UNKNOWN_VALUE };
}

struct op_step op_step_frameless(const struct op_cpu *cpu)
{
	bool pushed = cpu->link == OP_NO_REGISTER;

	return (struct op_step){ .sp = op_value_of(cpu->sp, pushed ? 8 : 0),
				 .pc = pushed ? op_value_at(cpu->sp, 0) : op_value_of(cpu->link, 0),
				 .fp = op_value_of(cpu->fp, 0),
				 .base = op_value_of(cpu->base, 0) };
}

struct op_step op_step_fixed_frame(const struct op_cpu *cpu, int32_t size)
{
	return (struct op_step){ .sp = op_value_of(cpu->sp, size),
				 .pc = op_value_at(OP_CFA, -8),
				 .fp = op_value_at(OP_CFA, -16),
				 .base = OP_UNKNOWN_VALUE };
}

bool op_step_follows_frame_pointer(const struct op_cpu *cpu, const struct op_step *step)
{
	const struct op_value *saved = &step->fp;
	bool by_fp = step->sp.reg == cpu->fp;

	if (saved->loads != 1)
		return false;
	if (saved->reg == cpu->fp)
		return !saved->offsets[0];
	if (by_fp && !step->sp.loads)
		return saved->reg == OP_CFA && step->sp.offsets[0] == -(int64_t)saved->offsets[0];
	// Where the frame record may lie anywhere in the frame, the ABI still demands one.
	return !cpu->frame_record_on_top && saved->reg == OP_CFA;
}
