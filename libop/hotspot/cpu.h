// How HotSpot's interpreter uses a CPU.
#pragma once

#include "libop/hotspot/layout.h"
#include "libop/unwind/rule.h"

struct op_hotspot_cpu {
	const struct op_cpu *cpu;
	uint8_t method; // the register that holds the Method on entry
	uint8_t sender_sp; // and the caller's stack pointer, before any adapter moved it
	uint8_t bytecode; // the one that points at the current bytecode
	uint8_t throwing_pc; // tells a handler where the exception arose; unused with a link
			     // register
	// The words below the frame pointer where a JVM may keep that during a call. The tables do
	// not say which; the right one points into the method's bytecodes.
	uint8_t bytecode_slots[2];
	uint8_t smallest_frame; // bytes below the frame pointer, where they are reserved at once
	// Optional: amends the rule that all CPUs share, for the code that runs from `start`.
	void (*correct_rule)(const struct op_code *code, const struct op_hotspot_layout *layout,
			     uint32_t start, bool is_caller, struct op_rule *rule);
};

extern const struct op_hotspot_cpu op_hotspot_x86_64;
extern const struct op_hotspot_cpu op_hotspot_aarch64;

#ifdef __aarch64__
#define OP_HOTSPOT_HOST_CPU (&op_hotspot_aarch64)
#else
#define OP_HOTSPOT_HOST_CPU (&op_hotspot_x86_64)
#endif
