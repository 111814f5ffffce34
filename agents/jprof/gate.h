// A lock that may be held across calls into the JVM. A debugger or Thread.suspend can stop a thread
// in any such call, and the thread that would resume it may be the next to want the lock.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct jprof_gate {
	pthread_mutex_t mutex;
	atomic_bool is_stuck;
};

// False if the holder keeps it for a second, and from then on at once, until the holder leaves.
bool jprof_gate_enter(struct jprof_gate *gate);
void jprof_gate_leave(struct jprof_gate *gate);

bool jprof_lock_within(pthread_mutex_t *mutex, unsigned seconds);
