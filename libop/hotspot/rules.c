#include "libop/hotspot/rules.h"

#include "libop/base/text.h"
#include "libop/hotspot/layout.h"
#include "libop/unwind/explore.h"

enum {
	// How many instructions are followed.
	METHOD_BUDGET = 40,
	CALL_SITE_BUDGET = 12,
	SPILL_BUDGET = 160, // enough to save and restore every register around a call
	STUB_BUDGET = 1500,
	INTERPRETER_BUDGET = 200,
	UNPACKING_BUDGET = 16,
	STEADY_RUN = 5, // instructions that leave the stack pointer alone; an epilogue has fewer
	OSR_PROLOGUE_SIZE = 24,
};

struct search {
	const struct op_hotspot_cpu *hotspot;
	const struct op_cpu *cpu;
	const struct op_code *code;
	struct op_hotspot_layout layout;
	struct op_rule rule;
	struct op_value pushed; // by an adapter, since it aligned the stack
	// For methods.
	size_t prologue_end; // 0 if the search starts after it
	bool sp_moved;
	int32_t last_sp;
	unsigned run;
	int32_t highest_steady_sp;
};

static bool is_plain(struct op_value value, unsigned reg)
{
	return value.reg == reg && !value.loads;
}

static bool is_unchanged(const struct op_machine *machine, unsigned reg)
{
	return is_plain(machine->registers[reg], reg) && !machine->registers[reg].offsets[0];
}

// The step of code that has no frame left and jumps to another function.
static bool tail_call_step(struct search *search, const struct op_machine *machine)
{
	const struct op_cpu *cpu = search->cpu;
	bool pushed = cpu->link == OP_NO_REGISTER;
	struct op_step step;

	if (!op_machine_step(cpu, machine,
			     pushed ? op_machine_load(machine, cpu->sp, 0) :
				      machine->registers[cpu->link],
			     &step))
		return false;
	step.sp.offsets[step.sp.loads] += pushed ? 8 : 0;
	search->rule.step = step;
	return true;
}

static bool leaves_code(const struct search *search, size_t offset,
			const struct op_instruction *instruction)
{
	return instruction->flow == OP_FLOW_JUMP_INDIRECT ||
	       (instruction->flow == OP_FLOW_JUMP &&
		offset + instruction->length + instruction->target >= search->code->size);
}

// Takes the stack pointer to be where the method keeps it.
static void settle(struct search *search, const struct op_machine *machine)
{
	const struct op_cpu *cpu = search->cpu;
	int32_t size = (int32_t)search->layout.frame_size;

	search->rule.step = (struct op_step){
		.sp = op_value_of(cpu->sp, machine->registers[cpu->sp].offsets[0] + size),
		.pc = op_machine_load(machine, cpu->sp, size - 8),
		.fp = op_machine_load(machine, cpu->sp, size - 16),
		.base = OP_UNKNOWN_VALUE,
	};
}

// A method's frame has one size, except in its prologues and epilogues and where it pushes a few
// words around a call. The instructions ahead show which of these we are in.
static enum op_verdict follow_method(void *context, const struct op_machine *machine, size_t offset,
				     const struct op_instruction *instruction)
{
	struct search *search = context;
	const struct op_cpu *cpu = search->cpu;
	struct op_value sp = machine->registers[cpu->sp];
	struct op_step step;

	if (instruction->flow == OP_FLOW_RETURN &&
	    op_machine_step(cpu, machine, machine->registers[instruction->via], &step)) {
		search->rule.step = step;
		return OP_EXPLORE_FOUND;
	}
	if (!is_plain(sp, cpu->sp))
		return OP_EXPLORE_ON;
	if (search->prologue_end) {
		if (offset + instruction->length < search->prologue_end)
			return OP_EXPLORE_ON;
		settle(search, machine);
		return OP_EXPLORE_FOUND;
	}
	// Passing an exception on: the frame pointer has just been popped.
	struct op_value fp = machine->registers[cpu->fp];
	if (leaves_code(search, offset, instruction) && fp.reg == cpu->sp && fp.loads == 1 &&
	    fp.offsets[0] < sp.offsets[0] && tail_call_step(search, machine))
		return OP_EXPLORE_FOUND;
	search->sp_moved |= sp.offsets[0] != 0;
	search->run = sp.offsets[0] == search->last_sp ? search->run + 1 : 1;
	search->last_sp = sp.offsets[0];
	if (search->run == STEADY_RUN && sp.offsets[0] > search->highest_steady_sp) {
		search->highest_steady_sp = sp.offsets[0];
		search->rule.step = op_step_fixed_frame(cpu, (int32_t)search->layout.frame_size +
								     sp.offsets[0]);
	}
	return OP_EXPLORE_ON;
}

static void find_method_rule(struct search *search, uint32_t start, bool is_caller)
{
	const struct op_hotspot_layout *layout = &search->layout;

	for (size_t i = 0; i < OP_LENGTH(layout->deopt_handlers); i++) {
		if (start && start == layout->deopt_handlers[i]) {
			search->rule = (struct op_rule){ OP_HOTSPOT_DEOPTIMISED,
							 .detail = (int32_t)layout->original_pc };
			return;
		}
	}
	search->rule.kind =
		op_after_prefix(search->code->name, "Ljdk/internal/vm/Continuation;enterSpecial(") ?
			OP_HOTSPOT_CONTINUATION_ENTRY :
			OP_HOTSPOT_METHOD;
	// Method handle linkers have no frame, and a call's stub runs on its callee's behalf.
	if (!layout->frame_size || (!is_caller && layout->stubs && start >= layout->stubs)) {
		if (layout->frame_size)
			search->rule.kind = OP_HOTSPOT_CALL_STUB;
		search->rule.step = op_step_frameless(search->cpu);
		return;
	}
	search->rule.step = op_step_fixed_frame(search->cpu, (int32_t)layout->frame_size);
	if (!is_caller && start < layout->frame_complete)
		search->prologue_end = layout->frame_complete;
	else if (!is_caller && layout->osr_entry && start - layout->osr_entry < OSR_PROLOGUE_SIZE)
		search->prologue_end = layout->osr_entry + OSR_PROLOGUE_SIZE;
	if (op_explore(search->cpu, search->code->bytes, start,
		       is_caller ? CALL_SITE_BUDGET : METHOD_BUDGET, follow_method, search) ||
	    !search->sp_moved)
		return;
	search->run = 0;
	op_explore(search->cpu, search->code->bytes, start, SPILL_BUDGET, follow_method, search);
}

// A stub that passes an exception to the caller's handler pops the return address first.
static bool handler_jump_step(struct search *search, const struct op_machine *machine)
{
	const struct op_cpu *cpu = search->cpu;
	struct op_value sp = machine->registers[cpu->sp];
	struct op_value popped = op_machine_load(machine, cpu->sp, -8);
	struct op_value top = op_value_at(cpu->sp, sp.offsets[0]);
	struct op_value left = op_machine_load(machine, cpu->sp, 0);

	if (cpu->link != OP_NO_REGISTER || !is_plain(sp, cpu->sp) || sp.offsets[0] <= 0 ||
	    memcmp(&left, &top, sizeof(top)) != 0)
		return false;
	for (unsigned reg = 0; reg < cpu->pc; reg++)
		if (reg != cpu->fp && !memcmp(&machine->registers[reg], &popped, sizeof(popped)))
			return op_machine_step(cpu, machine, popped, &search->rule.step);
	return false;
}

// These stubs pop the slot of the return address and jump to a handler in the same frame. C1's has
// put the handler's own address there; the others hand the return address on in a register.
static bool exception_exit_step(struct search *search, const struct op_machine *machine,
				const struct op_instruction *jump)
{
	const struct op_cpu *cpu = search->cpu;
	const char *name = search->code->name;
	bool pops_handler = strstr(name, "handle_exception_from_callee");
	struct op_value pc = op_value_at(OP_CFA, -8);

	if (cpu->link != OP_NO_REGISTER || jump->via == OP_NO_REGISTER ||
	    !(strcasestr(name, "exception") || strstr(name, "rethrow")))
		return false;
	if (is_unchanged(machine, cpu->sp))
		pc = pops_handler ? machine->registers[jump->via] :
				    op_value_of(search->hotspot->throwing_pc, 0);
	else if (!pops_handler && !strstr(name, "ExceptionBlob"))
		return false;
	return op_machine_step(cpu, machine, pc, &search->rule.step);
}

// Stubs that do not return end by jumping to a callee or a handler.
static enum op_verdict follow_to_dispatch(void *context, const struct op_machine *machine,
					  size_t offset, const struct op_instruction *instruction)
{
	(void)offset;
	if (instruction->flow != OP_FLOW_JUMP_INDIRECT)
		return OP_EXPLORE_ON;
	bool found = exception_exit_step(context, machine, instruction) ||
		     handler_jump_step(context, machine) || tail_call_step(context, machine);
	return found ? OP_EXPLORE_FOUND : OP_EXPLORE_ON;
}

// A stub's frame is whole by the time it aligns the stack or makes a call.
static enum op_verdict follow_to_call(void *context, const struct op_machine *machine,
				      size_t offset, const struct op_instruction *instruction)
{
	struct search *search = context;

	(void)offset;
	if (!is_plain(machine->registers[search->cpu->sp], search->cpu->sp))
		return OP_EXPLORE_FOUND;
	settle(search, machine);
	return instruction->flow == OP_FLOW_NEXT ? OP_EXPLORE_ON : OP_EXPLORE_FOUND;
}

// An adapter moves the stack pointer to make room for arguments, and passes the old one on.
static enum op_verdict follow_adapter(void *context, const struct op_machine *machine,
				      size_t offset, const struct op_instruction *instruction)
{
	struct search *search = context;
	const struct op_cpu *cpu = search->cpu;
	struct op_value sender = machine->registers[search->hotspot->sender_sp];
	struct op_value pc = cpu->link == OP_NO_REGISTER ? op_machine_load(machine, cpu->sp, 0) :
							   machine->registers[cpu->link];

	(void)offset;
	// Aligning the stack pointer loses track of it. The return address is pushed again next.
	if (cpu->link == OP_NO_REGISTER && machine->registers[cpu->sp].reg == OP_NO_REGISTER) {
		for (uint32_t i = 0; i < instruction->effect_count; i++) {
			const struct op_effect *effect = &instruction->effects[i];

			if (effect->type == OP_EFFECT_STORE && effect->base == cpu->sp &&
			    effect->reg != OP_NO_REGISTER && search->pushed.reg == OP_NO_REGISTER)
				search->pushed = machine->registers[effect->reg];
		}
		pc = search->pushed;
	} else {
		search->pushed = OP_UNKNOWN_VALUE;
	}

	if (instruction->flow != OP_FLOW_JUMP_INDIRECT || sender.reg == OP_NO_REGISTER ||
	    pc.reg == OP_NO_REGISTER)
		return OP_EXPLORE_ON;
	search->rule.step =
		(struct op_step){ sender, pc, machine->registers[cpu->fp], OP_UNKNOWN_VALUE };
	return OP_EXPLORE_FOUND;
}

// A frame returns to the barrier's first byte. Callers are looked up by the byte before, which is
// the last of the stub that thaws.
static bool is_return_barrier(const struct op_code *code, uint32_t start)
{
	return strcasestr(code->name, "return barrier") ||
	       strcasestr(code->name, "returnBarrier") ||
	       (start == code->size &&
		(op_equal(code->name, "Cont thaw") || op_equal(code->name, "cont_thaw")));
}

static void find_stub_rule(struct search *search, uint32_t start, bool is_caller)
{
	const struct op_cpu *cpu = search->cpu;
	const struct op_code *code = search->code;
	int32_t size = (int32_t)search->layout.frame_size;
	struct op_step step;

	search->rule.kind = OP_HOTSPOT_STUB;
	search->rule.step = size ? op_step_fixed_frame(cpu, size) : op_step_frame_pointer(cpu);
	if (is_return_barrier(code, start)) {
		search->rule.kind = OP_HOTSPOT_RETURN_BARRIER;
	} else if (strstr(code->name, "DeoptimizationBlob") || strstr(code->name, "UncommonTrap")) {
		// Its first call only gathers facts. Its last fills in new frames, and then it
		// returns.
		if (!is_caller || !code->bytes.size ||
		    op_explore_to_return(cpu, code->bytes, start, UNPACKING_BUDGET, &step))
			search->rule.kind = OP_HOTSPOT_DEOPTIMISING;
	} else if (strstr(code->name, "I2C/C2I")) {
		if (!op_explore(cpu, code->bytes, start, STUB_BUDGET, follow_adapter, search))
			search->rule.step = op_step_frameless(cpu);
	} else if (op_explore_to_return(cpu, code->bytes, start, STUB_BUDGET, &step)) {
		search->rule.step = step;
	} else if (!size || !is_caller) {
		if (op_explore(cpu, code->bytes, start, STUB_BUDGET, follow_to_dispatch, search) ||
		    is_caller)
			return;
		if (!size)
			search->rule.step = op_step_frameless(cpu);
		else if (cpu->link == OP_NO_REGISTER && strstr(code->name, "ExceptionBlob"))
			op_explore(cpu, code->bytes, start, METHOD_BUDGET, follow_to_call, search);
	}
}

// Most of the interpreter runs inside a frame. This looks for the rest: code that is about to
// build one, or has taken one down.
static enum op_verdict follow_interpreter(void *context, const struct op_machine *machine,
					  size_t offset, const struct op_instruction *instruction)
{
	struct search *search = context;
	const struct op_cpu *cpu = search->cpu;
	struct op_step step;

	(void)offset;
	if (is_plain(machine->registers[cpu->fp], cpu->sp)) {
		search->rule.kind = OP_HOTSPOT_INTERPRETER_ENTRY;
		search->rule.step =
			(struct op_step){ op_value_of(search->hotspot->sender_sp, 0),
					  op_machine_load(machine, cpu->fp, 8),
					  op_machine_load(machine, cpu->fp, 0), OP_UNKNOWN_VALUE };
		return OP_EXPLORE_FOUND;
	}
	if (!is_unchanged(machine, cpu->fp))
		return OP_EXPLORE_FOUND;
	bool leaves =
		instruction->flow == OP_FLOW_RETURN || instruction->flow == OP_FLOW_JUMP_INDIRECT;
	if (!leaves)
		return OP_EXPLORE_ON;
	// A jump through memory is on to the next bytecode or a callee.
	if (instruction->via == OP_NO_REGISTER)
		return OP_EXPLORE_FOUND;
	if (!op_machine_step(cpu, machine, machine->registers[instruction->via], &step))
		return OP_EXPLORE_ELSEWHERE;
	search->rule.kind = OP_HOTSPOT_INTERPRETER_EXIT;
	search->rule.step = step;
	// Unless another path builds a frame: an entry's check for stack overflow leaves this way.
	return OP_EXPLORE_ELSEWHERE;
}

struct op_rule op_hotspot_rule(const struct op_hotspot_cpu *cpu, const struct op_code *code,
			       uint32_t offset, bool is_caller)
{
	struct search search = {
		.hotspot = cpu, .cpu = cpu->cpu, .code = code, .pushed = OP_UNKNOWN_VALUE
	};

	if (!op_hotspot_layout_get(code->layout, &search.layout))
		return (struct op_rule){ .kind = OP_HOTSPOT_UNKNOWN };
	if (code->kind == OP_CODE_INTERPRETER) {
		search.rule.kind = OP_HOTSPOT_INTERPRETED;
		if (!is_caller)
			op_explore(cpu->cpu, code->bytes, offset, INTERPRETER_BUDGET,
				   follow_interpreter, &search);
	} else {
		search.rule.detail = (int32_t)search.layout.frame_size;
		if (code->kind == OP_CODE_STUB)
			find_stub_rule(&search, offset + is_caller, is_caller);
		else
			find_method_rule(&search, offset + is_caller, is_caller);
	}
	if (cpu->correct_rule)
		cpu->correct_rule(code, &search.layout, offset + is_caller, is_caller,
				  &search.rule);
	return search.rule;
}

bool op_hotspot_is_return_point(const struct op_rule *rule)
{
	return rule->kind == OP_HOTSPOT_INTERPRETED || rule->kind == OP_HOTSPOT_DEOPTIMISED ||
	       rule->kind == OP_HOTSPOT_RETURN_BARRIER;
}
