// Shares one thread's time, which is known exactly, among the stacks that it was seen on.
// doc/wall-time.md gives the reasoning.
#pragma once

#include "daemon/source/wall_note.h"
#include "libop/base/vector.h"
#include "libop/session/samples.h"

enum op_wall_state { OP_WALL_RUNNING, OP_WALL_RUNNABLE, OP_WALL_SLEEPING, OP_WALL_IO };

struct op_wall_stack {
	const struct op_frame *frames;
	size_t depth; // 0 if there is none
	enum op_stack_end end;
};

// Takes the time that ends at `until`.
struct op_wall_payee {
	void (*pay)(struct op_wall_payee *payee, const struct op_wall_stack *stack,
		    enum op_wall_state state, uint64_t time, uint64_t until);
};

// All zeros is an empty ledger.
struct op_wall_ledger {
	OP_VECTOR(struct op_wall_entry) runs; // CPU samples since the last account
	OP_VECTOR(struct op_wall_entry) sleeps; // the last may still go on
	size_t frame_count;
	uint64_t owed[OP_WALL_SLEEPING + 1]; // by state: waits for a stack to turn up
	uint64_t owed_wake_delay;
};

// A CPU sample, which can vouch for `worth` of running time. The stack is copied.
void op_wall_ledger_add_run(struct op_wall_ledger *ledger, const struct op_wall_stack *stack,
			    uint64_t worth, uint64_t now);
// `stack` is for a sighting, and is copied.
void op_wall_ledger_take(struct op_wall_ledger *ledger, const struct op_wall_note *note,
			 const struct op_wall_stack *stack, uint64_t now,
			 struct op_wall_payee *payee);
// Pays all that is owed and forgets every stack, which leaves the ledger empty.
void op_wall_ledger_close(struct op_wall_ledger *ledger, uint64_t now, struct op_wall_payee *payee);
