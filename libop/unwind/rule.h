// How to get from a frame at one address to its caller, whatever kind of code it is.
#pragma once

#include "libop/unwind/cpu.h"

enum {
	OP_CFA = OP_REGISTER_COUNT, // as a register: the caller's stack pointer
	OP_LOAD_LIMIT = 2,
};

// reg + offsets[0]; then, for each load, the word at that address plus the next offset.
struct op_value {
	uint16_t reg; // OP_NO_REGISTER if the value is unknown
	uint16_t loads;
	int32_t offsets[OP_LOAD_LIMIT + 1];
};

#define OP_UNKNOWN_VALUE ((struct op_value){ .reg = OP_NO_REGISTER })

static inline struct op_value op_value_of(unsigned reg, int32_t offset)
{
	return (struct op_value){ reg, 0, { offset } };
}

static inline struct op_value op_value_at(unsigned reg, int32_t offset)
{
	return (struct op_value){ reg, 1, { offset } };
}

// The caller's registers, in terms of this frame's.
struct op_step {
	struct op_value sp;
	struct op_value pc;
	struct op_value fp;
	struct op_value base;
};

enum op_rule_kind {
	OP_RULE_NONE, // nothing says how
	OP_RULE_ROOT, // the thread's first frame
	// The compiler says that `step` is right. `detail` is 1 if the frame pointer leads to the
	// same caller, though the step does not use it.
	OP_RULE_EXACT,
	OP_RULE_DWARF, // so does `dwarf`, which takes more than a step can express
	OP_RULE_DERIVED, // `step` comes from reading the code, and its result must be checked
	OP_RULE_FRAME_POINTER, // `step` assumes a frame pointer, and must be checked too
	// The same for a leaf whose instructions are unknown, so that it may have no frame just
	// now. `detail` is 1 if it is near its entry.
	OP_RULE_UNSEEN,
	OP_RULE_SIGNAL, // the kernel has saved every register, at the CPU's signal_registers
	// The caller is on another stack, which the frame pointer points into. `detail` is 1 if
	// that is this function's own, and 0 if it is the caller's, who is then missed.
	OP_RULE_OTHER_STACK,
	// `step.sp` is loaded from below the stack pointer, where the copy does not reach.
	OP_RULE_RED_ZONE,
	OP_RULE_RUNTIME, // this and higher values are for runtimes to define
};

// Has no padding, so that equal rules can be shared.
struct op_rule {
	uint32_t kind;
	int32_t detail;
	struct op_step step;
	struct Dwarf_Frame_s *dwarf;
};

// Through the frame pointer; from a function's first instruction; and over a frame of `size`
// bytes that ends with the saved frame pointer and the return address.
struct op_step op_step_frame_pointer(const struct op_cpu *cpu);
struct op_step op_step_frameless(const struct op_cpu *cpu);
struct op_step op_step_fixed_frame(const struct op_cpu *cpu, int32_t size);

// Whether the step finds the caller just as the kernel's frame-pointer walk does.
bool op_step_follows_frame_pointer(const struct op_cpu *cpu, const struct op_step *step);
