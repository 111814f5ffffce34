// Gives threads their recorders and rows. Nothing here takes a lock or calls malloc.
#pragma once

#include "agents/optrace/recorder.h"

// Prepares to hear of threads' ends. The earlier, the surer that doing so needs no memory.
void threads_prepare(void);
// Starts to record the calling thread. NULL if it has ended, or there is no memory. Keeps errno.
struct recorder *threads_adopt(void);
// In the child of a fork: drops every other thread.
void threads_forked(void);

// The head of the list of all recorders. None is ever removed.
struct recorder *threads_recorders(void);
// Some of the rows may be THREAD_ABSENT.
struct thread *threads_rows(size_t *count);
// The ticks that one hook takes.
uint64_t threads_hook_cost(void);
// Calls in threads for which there was no memory.
uint64_t threads_unrecorded_calls(void);
