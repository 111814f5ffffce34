// Takes a walk's steps through HotSpot's frames.
#pragma once

#include "libop/hotspot/rules.h"
#include "libop/unwind/walk.h"

enum { OP_BYTECODE_GUESSES = 3 };

struct op_interpreted_frame {
	uint64_t method; // a Method pointer, if the frame is sound
	// The first of these that points into the method's bytecodes is the current one.
	uint64_t bytecodes[OP_BYTECODE_GUESSES];
	uint64_t return_address; // in the interpreter; 0 for an interrupted frame
};

// Gives the frame to store. False if there is certainly no method at that address.
typedef bool op_interpreted_namer(struct op_walk *walk, const struct op_interpreted_frame *found,
				  struct op_frame *frame);

// For the walk's runtime_step.
enum op_stack_end op_hotspot_step(const struct op_hotspot_cpu *cpu, struct op_walk *walk,
				  const struct op_rule *rule, op_interpreted_namer *name);
