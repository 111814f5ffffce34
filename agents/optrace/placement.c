#include "agents/optrace/placement.h"

enum {
	WORD = sizeof(uintptr_t),
	FRAME_SIZE_LIMIT = 1 << 20,
	// A stack inside a frame leaves at least this much of the frame above its first call.
	NESTED_STACK_MARGIN = 16,
};

// The lowest address in a range that holds the value, or 0.
static uintptr_t find_word(uintptr_t start, uintptr_t end, uintptr_t value)
{
	for (uintptr_t at = start; at + WORD <= end; at += WORD)
		if (stack_word(at) == value)
			return at;
	return 0;
}

bool is_on_other_stack(const struct recorder *recorder, struct call call)
{
	const struct frame *parent = recorder->top;
	uintptr_t sp = call.sp;

	if (sp < recorder->stack_low || sp >= recorder->stack_high)
		return true;
	if (sp <= parent->call.sp)
		return false;
	// Either frames were abandoned, or the stack is an array in one of them. In that case the
	// frame's return address is still there, further up.
	while (parent->call.sp < sp)
		parent--;
	uintptr_t start = sp + NESTED_STACK_MARGIN;
	uintptr_t end = parent->call.sp;
	uintptr_t wanted = parent[1].call.return_address;
	return start < end && wanted != call.return_address &&
	       (stack_word(end - WORD) == wanted || find_word(start, end, wanted));
}

// Where the function keeps its return address, which is below its caller's stack pointer.
static uintptr_t find_return_slot(struct recorder *recorder, struct call call)
{
	size_t count = sizeof(recorder->return_slots) / sizeof(*recorder->return_slots);
	__auto_type known = &recorder->return_slots[bucket_of(call.hook_site) % count];
	uintptr_t room = recorder->stack_high - call.sp;

	if (known->hook_site == call.hook_site && known->distance < room &&
	    stack_word(call.sp + known->distance) == call.return_address)
		return call.sp + known->distance;
	uintptr_t end = call.sp + (room < FRAME_SIZE_LIMIT ? room : FRAME_SIZE_LIMIT);
	uintptr_t slot = find_word(call.sp, end, call.return_address);
	if (!slot)
		return call.sp;
	known->hook_site = call.hook_site;
	known->distance = slot - call.sp;
	return slot;
}

struct frame *find_caller(struct recorder *recorder, struct call call)
{
	uintptr_t slot = find_return_slot(recorder, call);
	struct frame *frame = recorder->top;

	for (; frame->call.sp <= slot; frame--) {
		// Code that is inlined after an alloca() runs below its host's first address.
		struct call at_frame = call;

		if (call.sp < frame->call.sp)
			at_frame.sp = frame->call.sp;
		if (is_inlined_in(frame, at_frame))
			break;
	}
	return frame;
}

struct frame *find_returning(const struct recorder *recorder, struct call call)
{
	bool stack_given_up = call.hook_site == call.return_address;
	struct frame *below = NULL;
	struct frame *frame = recorder->top;

	for (; frame->call.sp < call.sp; frame--)
		if (frame->call.address == call.address)
			below = frame;
	if (below && stack_given_up)
		return below;
	// It may be a call that found no room.
	if (frame == recorder->last_frame)
		return NULL;
	for (; frame > recorder->frames; frame--)
		if (frame->call.address == call.address)
			return frame;
	return below;
}
