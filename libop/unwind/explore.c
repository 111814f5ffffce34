#include "libop/unwind/explore.h"

#include "libop/base/alloc.h"

enum { PENDING_LIMIT = 12, TARGET_LIMIT = 128, OFFSET_LIMIT = 1 << 28 };

struct path {
	size_t offset;
	struct op_machine machine;
};

struct search {
	const struct op_cpu *cpu;
	struct op_bytes code;
	size_t pending_count;
	struct path pending[PENDING_LIMIT];
	size_t target_count;
	size_t targets[TARGET_LIMIT]; // each is followed once, so loops end
};

static struct op_value add(struct op_value value, int32_t offset)
{
	int64_t sum = (int64_t)value.offsets[value.loads] + offset;

	if (value.reg == OP_NO_REGISTER || sum < -OFFSET_LIMIT || sum > OFFSET_LIMIT)
		return OP_UNKNOWN_VALUE;
	value.offsets[value.loads] = (int32_t)sum;
	return value;
}

static int find_store(const struct op_machine *machine, const struct op_value *address)
{
	for (uint32_t i = 0; i < machine->store_count; i++)
		if (!memcmp(&machine->stores[i].address, address, sizeof(*address)))
			return (int)i;
	return -1;
}

struct op_value op_machine_load(const struct op_machine *machine, unsigned base, int32_t offset)
{
	struct op_value address = add(machine->registers[base], offset);
	int store = find_store(machine, &address);

	if (store >= 0)
		return machine->stores[store].value;
	if (address.reg == OP_NO_REGISTER || address.loads == OP_LOAD_LIMIT)
		return OP_UNKNOWN_VALUE;
	address.loads++;
	return address;
}

static void store(const struct op_cpu *cpu, struct op_machine *machine,
		  const struct op_effect *effect)
{
	if (effect->base != cpu->sp && effect->base != cpu->fp)
		return;
	struct op_value address = add(machine->registers[effect->base], effect->offset);
	if (address.reg == OP_NO_REGISTER)
		return;
	int slot = find_store(machine, &address);
	// The link register has a slot apart: past a call that never returns, its loss would let
	// the next function's epilogue load a stale word.
	if (slot < 0 && machine->store_count >= OP_STORE_LIMIT - 1 && cpu->link != OP_NO_REGISTER &&
	    effect->reg == cpu->link)
		slot = OP_STORE_LIMIT - 2;
	// When there is no room, a late store gives way: a frame's links are saved first.
	if (slot < 0)
		slot = machine->store_count < OP_STORE_LIMIT ? (int)machine->store_count++ :
							       OP_STORE_LIMIT - 1;
	machine->stores[slot].address = address;
	machine->stores[slot].value =
		effect->reg == OP_NO_REGISTER ? OP_UNKNOWN_VALUE : machine->registers[effect->reg];
}

static void apply(const struct op_cpu *cpu, struct op_machine *machine,
		  const struct op_effect *effect)
{
	if (effect->type == OP_EFFECT_STORE)
		store(cpu, machine, effect);
	else if (effect->type == OP_EFFECT_MOVE)
		machine->registers[effect->reg] =
			add(machine->registers[effect->base], effect->offset);
	else if (effect->type == OP_EFFECT_LOAD)
		machine->registers[effect->reg] =
			op_machine_load(machine, effect->base, effect->offset);
	else
		machine->registers[effect->reg] = OP_UNKNOWN_VALUE;
}

static bool claim_target(struct search *search, size_t target)
{
	if (target >= search->code.size || search->target_count == TARGET_LIMIT)
		return false;
	for (size_t i = 0; i < search->target_count; i++)
		if (search->targets[i] == target)
			return false;
	search->targets[search->target_count++] = target;
	return true;
}

// Moves the path past the instruction. False if it ends there.
static bool follow(struct search *search, struct path *path,
		   const struct op_instruction *instruction)
{
	path->offset += instruction->length;
	size_t target = path->offset + instruction->target;

	switch (instruction->flow) {
	case OP_FLOW_BRANCH:
		if (search->pending_count < PENDING_LIMIT && claim_target(search, target)) {
			search->pending[search->pending_count].offset = target;
			search->pending[search->pending_count++].machine = path->machine;
		}
		return true;
	case OP_FLOW_JUMP:
		path->offset = target;
		return claim_target(search, target);
	case OP_FLOW_NEXT:
	case OP_FLOW_CALL:
		return true;
	default:
		return false;
	}
}

bool op_explore(const struct op_cpu *cpu, struct op_bytes code, size_t start, unsigned budget,
		op_explore_visitor *visit, void *context)
{
	struct search search;
	struct path path;

	search.cpu = cpu;
	search.code = code;
	search.pending_count = search.target_count = 0;
	path.offset = start;
	path.machine.store_count = 0;
	for (unsigned i = 0; i < OP_REGISTER_COUNT; i++)
		path.machine.registers[i] = op_value_of(i, 0);
	while (budget--) {
		enum op_verdict verdict = OP_EXPLORE_ELSEWHERE;
		struct op_instruction instruction;

		if (path.offset < code.size &&
		    cpu->decode(
			    (struct op_bytes){ code.data + path.offset, code.size - path.offset },
			    &instruction)) {
			for (uint32_t i = 0; i < instruction.effect_count; i++)
				apply(cpu, &path.machine, &instruction.effects[i]);
			verdict = visit(context, &path.machine, path.offset, &instruction);
		}
		if (verdict == OP_EXPLORE_FOUND)
			return true;
		if (verdict == OP_EXPLORE_ON && follow(&search, &path, &instruction))
			continue;
		if (!search.pending_count)
			break;
		path = search.pending[--search.pending_count];
	}
	return false;
}

bool op_machine_step(const struct op_cpu *cpu, const struct op_machine *machine, struct op_value pc,
		     struct op_step *step)
{
	const struct op_value *sp = &machine->registers[cpu->sp];

	*step = (struct op_step){ *sp, pc, machine->registers[cpu->fp],
				  machine->registers[cpu->base] };
	return sp->reg != OP_NO_REGISTER && pc.reg != OP_NO_REGISTER &&
	       (sp->reg != cpu->sp || sp->loads || sp->offsets[0] >= 0);
}

struct return_search {
	const struct op_cpu *cpu;
	struct op_step *step;
	struct op_value pushed; // by the last push
	size_t after_push;
};

// V8 adds and drops arguments under the return address. The caller's stack pointer is then only
// a bound, which is enough for a caller that keeps a frame pointer.
static bool step_to_moved_return(const struct op_cpu *cpu, const struct op_machine *machine,
				 struct op_value pc, struct op_step *step)
{
	struct op_value sp =
		pc.loads == 1 ? op_value_of(pc.reg, pc.offsets[0] + 8) : op_value_of(cpu->sp, 0);

	*step = (struct op_step){ sp, pc, machine->registers[cpu->fp], OP_UNKNOWN_VALUE };
	return pc.reg != OP_NO_REGISTER && cpu->link == OP_NO_REGISTER;
}

static enum op_verdict find_return(void *context, const struct op_machine *machine, size_t offset,
				   const struct op_instruction *instruction)
{
	struct return_search *search = context;
	const struct op_effect *first = instruction->effects;

	if (instruction->effect_count == 2 && first->type == OP_EFFECT_STORE &&
	    first->base == search->cpu->sp && first->reg != OP_NO_REGISTER) {
		search->pushed = machine->registers[first->reg];
		search->after_push = offset + instruction->length;
	}
	if (instruction->flow == OP_FLOW_RETURN &&
	    (op_machine_step(search->cpu, machine, machine->registers[instruction->via],
			     search->step) ||
	     (offset == search->after_push &&
	      step_to_moved_return(search->cpu, machine, search->pushed, search->step))))
		return OP_EXPLORE_FOUND;
	return OP_EXPLORE_ON;
}

bool op_explore_to_return(const struct op_cpu *cpu, struct op_bytes code, size_t start,
			  unsigned budget, struct op_step *step)
{
	return op_explore(cpu, code, start, budget, find_return,
			  &(struct return_search){ cpu, step, OP_UNKNOWN_VALUE, 0 });
}

struct tail_search {
	const struct op_cpu *cpu;
	size_t code_size;
	struct op_step *step;
};

static enum op_verdict find_tail_call(void *context, const struct op_machine *machine,
				      size_t offset, const struct op_instruction *instruction)
{
	const struct tail_search *search = context;
	const struct op_cpu *cpu = search->cpu;
	bool leaves = instruction->flow == OP_FLOW_JUMP_INDIRECT ||
		      (instruction->flow == OP_FLOW_JUMP &&
		       offset + instruction->length + instruction->target >= search->code_size);

	// Code that calls has a frame, and what it calls may pop arguments.
	if (instruction->flow == OP_FLOW_CALL)
		return OP_EXPLORE_ELSEWHERE;
	return leaves && step_to_moved_return(cpu, machine, op_machine_load(machine, cpu->sp, 0),
					      search->step) ?
		       OP_EXPLORE_FOUND :
		       OP_EXPLORE_ON;
}

bool op_explore_to_tail_call(const struct op_cpu *cpu, struct op_bytes code, size_t start,
			     unsigned budget, struct op_step *step)
{
	return op_explore(cpu, code, start, budget, find_tail_call,
			  &(struct tail_search){ cpu, code.size, step });
}

struct growth_search {
	const struct op_cpu *cpu;
	size_t target;
	bool has_called;
	bool varies; // by alloca(), or to align the stack
	struct op_value sp;
};

static enum op_verdict find_target(void *context, const struct op_machine *machine, size_t offset,
				   const struct op_instruction *instruction)
{
	struct growth_search *search = context;
	const struct op_value *sp = &machine->registers[search->cpu->sp];
	bool found = search->target - offset < instruction->length;

	search->varies |= sp->reg == OP_NO_REGISTER;
	if (found || (instruction->flow == OP_FLOW_CALL && !search->has_called))
		search->sp = *sp;
	search->has_called |= instruction->flow == OP_FLOW_CALL;
	return found ? OP_EXPLORE_FOUND : OP_EXPLORE_ON;
}

bool op_explore_stack_growth(const struct op_cpu *cpu, struct op_bytes code, size_t target,
			     unsigned budget, int32_t *growth)
{
	struct growth_search search = { cpu, target, .sp = OP_UNKNOWN_VALUE };

	op_explore(cpu, code, 0, budget, find_target, &search);
	*growth = -search.sp.offsets[0];
	return !search.varies && search.sp.reg == cpu->sp && !search.sp.loads && *growth >= 0;
}
