// The hooks that -finstrument-functions calls, and what else changes the calling thread's recorder.
// All of it keeps errno, and is safe in a signal handler.
#pragma once

#include "agents/optrace/recorder.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
EXPORT void __cyg_profile_func_enter(void *function, void *return_address);
EXPORT void __cyg_profile_func_exit(void *function, void *return_address);
// NOLINTEND(bugprone-reserved-identifier)

// Brings the thread's figures up to now, and keeps its hooks out until hooks_release(). NULL if
// it has no recorder, or if this is a signal handler that has interrupted a hook.
struct recorder *hooks_hold(void);
// The time since hooks_hold() counts as overhead. It accepts NULL.
void hooks_release(struct recorder *recorder);
// For a thread that will return to none of its functions, nor to an interrupted hook.
void hooks_close_frames(void);

// Around a blocking call. The end takes what the beginning gave.
struct frame *hooks_begin_wait(void);
void hooks_end_wait(struct frame *outer);
// Before a longjmp, so that the time after it goes to the function where it lands.
void hooks_note_jump(void);
