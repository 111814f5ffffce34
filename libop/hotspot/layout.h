// The `layout` of HotSpot's code: what the JVM knows about a frame and its instructions do not say.
// Needs libc alone.
#pragma once

#include "libop/session/code.h"

// Offsets are from the start of the code; 0 means that there is no such place.
struct op_hotspot_layout {
	uint32_t frame_size; // in bytes, with the return address; 0 if it has none or it varies
	uint32_t frame_complete; // where the prologue has ended
	uint32_t osr_entry; // a second prologue
	uint32_t stubs; // where the method's own code has ended
	uint32_t deopt_handlers[2]; // a deoptimised frame seems to return to one of these
	uint32_t original_pc; // and keeps its real pc this far above its stack pointer
};

// NULL says that the JVM's tables are not understood.
void op_hotspot_layout_put(struct op_buffer *out, const struct op_hotspot_layout *layout);
// Whether the code is HotSpot's at all.
bool op_hotspot_owns(const struct op_code *code);
// False if the layout is unknown or malformed.
bool op_hotspot_layout_get(struct op_bytes bytes, struct op_hotspot_layout *layout);
