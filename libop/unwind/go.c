#include "libop/unwind/go.h"

static struct op_step step_over_frame(const struct op_cpu *cpu, int32_t size)
{
	if (!size)
		return op_step_frameless(cpu);
	if (cpu->link == OP_NO_REGISTER)
		return op_step_fixed_frame(cpu, size + 8);
	// The link register is saved at the bottom of the frame, and the frame pointer below it.
	return (struct op_step){ .sp = op_value_of(cpu->sp, size),
				 .pc = op_value_at(OP_CFA, -size),
				 .fp = op_value_at(OP_CFA, -size - 8),
				 .base = OP_UNKNOWN_VALUE };
}

bool op_go_rule(const struct op_cpu *cpu, const struct op_go_table *table, uint64_t address,
		struct op_rule *rule)
{
	struct op_go_function function;
	int32_t size;

	if (!op_go_table_find(table, address, &function) ||
	    !op_go_frame_size(table, &function, address, &size))
		return false;
	*rule = (struct op_rule){ OP_RULE_EXACT, size > 0, .step = step_over_frame(cpu, size) };
	if (!function.is_outermost && !function.switches_stack)
		return true;
	// A signal handler has a stack of its own, and what morestack calls moves the goroutine's.
	if (op_go_is_named(table, &function, "runtime.sigtramp") ||
	    op_go_is_named(table, &function, "runtime.morestack"))
		*rule = (struct op_rule){ .kind = OP_RULE_NONE };
	// The scheduler starts afresh in mcall, and works for no goroutine.
	else if (function.is_outermost || op_go_is_named(table, &function, "runtime.mcall"))
		*rule = (struct op_rule){ .kind = OP_RULE_ROOT };
	else
		*rule = (struct op_rule){ OP_RULE_OTHER_STACK, size > 0,
					  .step = op_step_frame_pointer(cpu) };
	return true;
}
