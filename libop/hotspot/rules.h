// The unwind rule at each address of HotSpot's code, from its layout and its instructions.
#pragma once

#include "libop/hotspot/cpu.h"
#include "libop/session/code.h"
#include "libop/unwind/rule.h"

enum op_hotspot_rule_kind {
	OP_HOTSPOT_UNKNOWN = OP_RULE_RUNTIME, // the JVM is not understood
	OP_HOTSPOT_METHOD, // `step`, else others; `detail` is the frame's size
	OP_HOTSPOT_CALL_STUB, // at the end of a method, on the way from one of its calls to the
			      // callee
	OP_HOTSPOT_STUB, // likewise
	OP_HOTSPOT_CONTINUATION_ENTRY, // a method, below the frames of a virtual thread
	OP_HOTSPOT_RETURN_BARRIER, // stands in for the frames that are still on the heap
	OP_HOTSPOT_DEOPTIMISED, // the real pc is `detail` bytes above the stack pointer
	OP_HOTSPOT_DEOPTIMISING,
	OP_HOTSPOT_INTERPRETED,
	OP_HOTSPOT_INTERPRETER_ENTRY, // no frame yet: `step`
	OP_HOTSPOT_INTERPRETER_EXIT, // no frame any more if `step` leads somewhere
};

// `offset` is in the code; for a caller it is that of the return address less one.
struct op_rule op_hotspot_rule(const struct op_hotspot_cpu *cpu, const struct op_code *code,
			       uint32_t offset, bool is_caller);
// Whether a frame with this rule may be returned to though no call precedes its address.
bool op_hotspot_is_return_point(const struct op_rule *rule);
