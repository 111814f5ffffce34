#include "libop/unwind/generated.h"

#include <elf.h>

#include "libop/unwind/eh_frame.h"
#include "libop/unwind/explore.h"

enum { EXPLORE_BUDGET = 400, PROLOGUE_BUDGET = 48, PROLOGUE_SIZE = 24 };

#define BYTES(text)                                       \
	{                                                 \
		(const uint8_t *)(text), sizeof(text) - 1 \
	}
#define BRANCH_TARGET "\xf3\x0f\x1e\xfa" // endbr64
#define ALIGNED_CALL "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3" // sub; call; add; ret
#define FRAMED_CALL "\x55\x48\x89\xe5\xff\xd1\x5d\xc3" // push; mov; call; pop; ret

// CPython's trampolines on x86-64, which their sizes tell apart.
static const struct op_bytes trampolines[] = {
	BYTES(ALIGNED_CALL),
	BYTES(BRANCH_TARGET ALIGNED_CALL),
	BYTES(FRAMED_CALL),
	BYTES(BRANCH_TARGET FRAMED_CALL),
};

static struct op_bytes bytes_of(const struct op_cpu *cpu, const struct op_code *code)
{
	if (!code->bytes.size && code->kind == OP_CODE_TRAMPOLINE && cpu->elf_machine == EM_X86_64)
		for (size_t i = 0; i < OP_LENGTH(trampolines); i++)
			if (trampolines[i].size == code->size)
				return trampolines[i];
	return code->bytes;
}

static bool step_by_table(const struct op_cpu *cpu, const struct op_code *code, uint32_t offset,
			  struct op_step *step)
{
	struct op_cursor layout = op_cursor_over(code->layout.data, code->layout.size);

	// A trampoline is too simple to misread, and its table may be for another variant.
	return code->kind != OP_CODE_TRAMPOLINE &&
	       op_cursor_varint(&layout) == OP_LAYOUT_EH_FRAME &&
	       op_eh_frame_step(cpu, op_cursor_take(&layout, layout.left), code->size, offset,
				step);
}

struct prologue_search {
	const struct op_cpu *cpu;
	size_t offset;
	struct op_step *step;
};

// Looks for a way from the entry on which only the stack pointer has changed.
static enum op_verdict find_in_prologue(void *context, const struct op_machine *machine,
					size_t offset, const struct op_instruction *instruction)
{
	const struct prologue_search *search = context;
	const struct op_cpu *cpu = search->cpu;
	struct op_value sp = machine->registers[cpu->sp];
	struct op_value first_fp = op_value_of(cpu->fp, 0);

	if ((instruction->flow != OP_FLOW_NEXT && instruction->flow != OP_FLOW_BRANCH) ||
	    sp.reg != cpu->sp || sp.loads || sp.offsets[0] > 0 ||
	    memcmp(&machine->registers[cpu->fp], &first_fp, sizeof(first_fp)) != 0)
		return OP_EXPLORE_ELSEWHERE;
	if (offset + instruction->length != search->offset)
		return OP_EXPLORE_ON;
	*search->step = op_step_frameless(cpu);
	search->step->sp.offsets[0] -= sp.offsets[0];
	search->step->base = OP_UNKNOWN_VALUE;
	if (cpu->link == OP_NO_REGISTER)
		search->step->pc = op_value_at(OP_CFA, -8);
	return OP_EXPLORE_FOUND;
}

static bool step_by_reading(const struct op_cpu *cpu, struct op_bytes bytes, uint32_t offset,
			    bool is_caller, struct op_step *step)
{
	if (op_explore_to_return(cpu, bytes, offset + is_caller, EXPLORE_BUDGET, step))
		return true;
	return !is_caller && (op_explore(cpu, bytes, 0, PROLOGUE_BUDGET, find_in_prologue,
					 &(struct prologue_search){ cpu, offset, step }) ||
			      op_explore_to_tail_call(cpu, bytes, offset, EXPLORE_BUDGET, step));
}

struct op_rule op_generated_rule(const struct op_cpu *cpu, const struct op_code *code,
				 uint32_t offset, bool is_caller)
{
	struct op_bytes bytes = bytes_of(cpu, code);
	struct op_rule rule = { .kind = OP_RULE_DERIVED };

	// Runtimes test their tables less than compilers do, so these steps are checked too.
	if (step_by_table(cpu, code, offset, &rule.step) ||
	    step_by_reading(cpu, bytes, offset, is_caller, &rule.step))
		return rule;
	rule.step = op_step_frameless(cpu);
	if (!offset && !is_caller)
		return rule;
	if (code->kind == OP_CODE_TRAMPOLINE && is_caller && cpu->link == OP_NO_REGISTER) {
		rule.step.sp = op_value_of(cpu->sp, 16);
		rule.step.pc = op_value_at(OP_CFA, -8);
		return rule;
	}
	if (is_caller || bytes.size)
		return (struct op_rule){ OP_RULE_FRAME_POINTER,
					 .step = op_step_frame_pointer(cpu) };
	return (struct op_rule){ OP_RULE_UNSEEN, offset <= PROLOGUE_SIZE,
				 op_step_frame_pointer(cpu), NULL };
}

bool op_generated_follows_call(const struct op_cpu *cpu, const struct op_code *code,
			       uint32_t offset)
{
	return offset > code->bytes.size ||
	       cpu->ends_with_call((struct op_bytes){ code->bytes.data, offset });
}
