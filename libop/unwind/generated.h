// Rules for generated code other than HotSpot's: from its runtime's table, else its
// instructions, else frame pointers.
#pragma once

#include "libop/session/code.h"
#include "libop/unwind/rule.h"

// `offset` is in the code; for a caller it is that of the return address less one.
struct op_rule op_generated_rule(const struct op_cpu *cpu, const struct op_code *code,
				 uint32_t offset, bool is_caller);
// Whether the instruction before `offset` may be a call. True if the code has no bytes.
bool op_generated_follows_call(const struct op_cpu *cpu, const struct op_code *code,
			       uint32_t offset);
