// Threads that empty the kernel's rings.
#pragma once

#include <pthread.h>

// Starts one, with a small stack and no signals. Gives 0 or an errno value.
int op_reader_create(pthread_t *thread, void *(*run)(void *), void *context);
// For the thread itself to call.
void op_reader_ask_for_prompt_wake_ups(void);
