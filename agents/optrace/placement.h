// Works out from stack addresses which frames of the shadow stack are still alive. longjmp, and
// exceptions under Clang, leave functions without calling their exit hooks.
#pragma once

#include "agents/optrace/recorder.h"

// An entry hook is called within this many bytes of its function's start.
enum { PROLOGUE_LIMIT = 1024 };

// The program's other threads may be writing the words that are read.
__attribute__((no_sanitize("thread"))) static inline uintptr_t stack_word(uintptr_t address)
{
	return *(const uintptr_t *)address;
}

// Was the function inlined into this frame's? If not, but with the same stack addresses, it has
// taken the frame's place after a jump, and its hook is called from its own prologue.
HOT bool is_inlined_in(const struct frame *frame, struct call call)
{
	uintptr_t into_function = call.hook_site - call.address;

	return call.sp == frame->call.sp && call.return_address == frame->call.return_address &&
	       call.hook_site != frame->call.hook_site &&
	       (into_function > PROLOGUE_LIMIT ||
		into_function > frame->call.hook_site - call.address);
}

// Did this frame's function push the return address? It may also have if this says no.
HOT bool is_called_by(const struct frame *frame, struct call call)
{
	return call.sp < frame->call.sp &&
	       stack_word(frame->call.sp - sizeof(uintptr_t)) == call.return_address;
}

// The exit hook may be reached by a jump, once the function has given up its stack.
HOT bool is_exit_of(const struct frame *frame, struct call call)
{
	return call.address == frame->call.address &&
	       call.sp == (call.hook_site == call.return_address ? frame - 1 : frame)->call.sp;
}

// Is the call on a coroutine's stack or a signal stack?
bool is_on_other_stack(const struct recorder *recorder, struct call call);
// The innermost frame that is alive when a function is entered on the thread's own stack.
struct frame *find_caller(struct recorder *recorder, struct call call);
// The frame of a function that returns, or NULL if it has none.
struct frame *find_returning(const struct recorder *recorder, struct call call);
