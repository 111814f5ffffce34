#include "daemon/source/wake.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

struct op_error *op_wake_open(struct op_wake *wake)
{
	wake->collector_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	wake->stop_fd = wake->collector_fd < 0 ? -1 : eventfd(0, EFD_CLOEXEC);
	atomic_init(&wake->armed, false);
	if (wake->stop_fd < 0)
		return op_error_remedy(op_error_sys(errno, "cannot create a descriptor"),
				       "check 'ulimit -n'");
	return NULL;
}

void op_wake_cleanup(struct op_wake *wake)
{
	op_descriptor_cleanup(&wake->collector_fd);
	op_descriptor_cleanup(&wake->stop_fd);
}

static void set_timer(const struct op_wake *wake, uint64_t delay)
{
	struct itimerspec timer = { .it_value = op_to_timespec(delay) };

	timerfd_settime(wake->collector_fd, 0, &timer, NULL);
}

void op_wake_collector(struct op_wake *wake)
{
	if (!atomic_exchange(&wake->armed, true))
		set_timer(wake, OP_SETTLING_TIME);
}

void op_wake_clear(struct op_wake *wake)
{
	// In the other order, this could cancel a reader's timer and leave `armed` set.
	set_timer(wake, 0);
	atomic_store(&wake->armed, false);
}

void op_wake_stop_readers(struct op_wake *wake)
{
	eventfd_write(wake->stop_fd, 1);
}
