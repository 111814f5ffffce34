#include "agents/jprof/gate.h"

#include <time.h>

bool jprof_lock_within(pthread_mutex_t *mutex, unsigned seconds)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += seconds;
	return !pthread_mutex_timedlock(mutex, &deadline);
}

bool jprof_gate_enter(struct jprof_gate *gate)
{
	bool entered = jprof_lock_within(&gate->mutex, gate->is_stuck ? 0 : 1);

	gate->is_stuck = !entered;
	return entered;
}

void jprof_gate_leave(struct jprof_gate *gate)
{
	gate->is_stuck = false;
	pthread_mutex_unlock(&gate->mutex);
}
