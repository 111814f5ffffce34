// Where the calling thread's stack is. pthread_getattr_np() knows, but locks and allocates.
#pragma once

#include <stdint.h>

struct stack_bounds {
	uintptr_t low;
	uintptr_t high;
};

// It gives the thread's own stack even while the thread runs on another.
struct stack_bounds own_stack_bounds(void);
