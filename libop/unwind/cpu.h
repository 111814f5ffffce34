// What unwinding needs to know about a CPU. Registers have their DWARF numbers.
#pragma once

#include "libop/base/cursor.h"

enum {
	OP_REGISTER_COUNT = 33,
	OP_NO_REGISTER = 255,
	OP_EFFECT_LIMIT = 4,
};

// What an instruction does to the registers and the stack, as far as finding a caller goes.
struct op_effect {
	enum {
		OP_EFFECT_MOVE, // reg = base + offset
		OP_EFFECT_LOAD, // reg = the word at base + offset
		OP_EFFECT_STORE, // the word at base + offset = reg, which may be OP_NO_REGISTER
		OP_EFFECT_CLOBBER, // reg = something that cannot be followed
	} type;
	uint8_t reg;
	uint8_t base;
	int32_t offset;
};

enum op_flow {
	OP_FLOW_NEXT,
	OP_FLOW_CALL, // and then on to the next
	OP_FLOW_BRANCH, // to the target or the next
	OP_FLOW_JUMP,
	OP_FLOW_JUMP_INDIRECT, // through `via`, or through memory if that is OP_NO_REGISTER
	OP_FLOW_RETURN, // through `via`, after the effects
	OP_FLOW_STOP, // a trap
};

struct op_instruction {
	uint32_t length;
	enum op_flow flow;
	int64_t target; // from the end of the instruction
	uint8_t via;
	uint32_t effect_count;
	struct op_effect effects[OP_EFFECT_LIMIT]; // in order
};

struct op_cpu {
	unsigned elf_machine;
	uint8_t sp;
	uint8_t fp; // points at the caller's, which has the return address above it
	uint8_t pc;
	uint8_t base; // the one other callee-saved register that code finds its frame by
	uint8_t link; // holds the return address after a call; OP_NO_REGISTER if the stack does
	// Whether the caller's stack pointer is always two words above the frame pointer.
	bool frame_record_on_top;
	uint64_t address_mask; // clears the signature from a signed return address
	uint8_t plt_header_size; // of the part of .plt that moves the stack pointer undescribed
	// The code that a signal handler returns to, if no table describes it. There, the
	// interrupted registers lie in order, this far above the stack pointer.
	struct op_bytes signal_return;
	uint32_t signal_registers;

	uint64_t perf_mask; // the registers to sample
	uint8_t from_perf[OP_REGISTER_COUNT]; // which register each sampled word is

	// False if the bytes do not start with a whole, valid instruction.
	bool (*decode)(struct op_bytes code, struct op_instruction *instruction);
	// Whether the bytes may end with a call.
	bool (*ends_with_call)(struct op_bytes code);
};

extern const struct op_cpu op_cpu_x86_64;
extern const struct op_cpu op_cpu_aarch64;

#ifdef __aarch64__
#define OP_HOST_CPU (&op_cpu_aarch64)
#else
#define OP_HOST_CPU (&op_cpu_x86_64)
#endif
