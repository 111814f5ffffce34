// Reads where a thread sleeps, without stopping or waking it. It may wake meanwhile, so the caller
// must check afterwards that it has not run.
#pragma once

#include "daemon/source/source.h"
#include "daemon/wall/kernel_stack.h"
#include "libop/unwind/cpu.h"

// Up to JDK 11, reading a socket takes a buffer of 64 KiB on the stack. A sample must fit in a
// block of the queue.
enum { OP_SLEEPER_STACK_SIZE = 188 << 10 };

struct op_sleeper {
	struct op_trace_sample sample; // points into the arrays; of the registers, it has sp and pc
	bool uninterruptible;
	bool denied;
	uint64_t kernel_chain[OP_KERNEL_STACK_LIMIT];
	uint64_t registers[OP_REGISTER_COUNT];
	uint8_t stack[OP_SLEEPER_STACK_SIZE];
};

struct op_sleeper_reader {
	bool with_stacks; // or only the leaf
	struct op_map kernel_names;
	struct op_stack_tops *tops;
};

enum op_sleeper_result { OP_SLEEPER_FOUND, OP_SLEEPER_AWAKE, OP_SLEEPER_GONE };

enum op_sleeper_result op_sleeper_read(const struct op_sleeper_reader *reader, uint32_t tid,
				       struct op_sleeper *sleeper);
// Why the threads of a process are `denied`, and the remedy.
OP_CHECK struct op_error *op_sleeper_explain_denial(uint32_t tgid);
