#include "libop/unwind/generated.h"

#include "libop/unwind/explore.h"

enum { EXPLORE_BUDGET = 200 };

struct op_rule op_generated_rule(const struct op_cpu *cpu, const struct op_code *code,
				 uint32_t offset, bool is_caller)
{
	struct op_rule rule = { .kind = OP_RULE_DERIVED };

	if (op_explore_to_return(cpu, code->bytes, offset + is_caller, EXPLORE_BUDGET, &rule.step))
		return rule;
	return (struct op_rule){ OP_RULE_FRAME_POINTER, .step = op_step_frame_pointer(cpu) };
}

bool op_generated_follows_call(const struct op_cpu *cpu, const struct op_code *code,
			       uint32_t offset)
{
	return offset > code->bytes.size ||
	       cpu->ends_with_call((struct op_bytes){ code->bytes.data, offset });
}
