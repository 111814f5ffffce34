#include "daemon/service/vitals.h"

#include <sys/resource.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/control/push.h"
#include "libop/proc/usage.h"

enum { STATUS_LIMIT = 1 << 20 };

static uint64_t cpu_time(int who)
{
	struct rusage usage = { 0 };

	getrusage(who, &usage);
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * OP_SECOND +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * OP_MICROSECOND;
}

static uint64_t resident_size(void)
{
	op_auto(op_buffer) struct op_buffer text = { 0 };
	op_auto(op_error) struct op_error *error =
		op_read_file(AT_FDCWD, "/proc/self/status", STATUS_LIMIT, &text);
	uint64_t size;

	return !error && op_size_field_parse(op_buffer_as_text(&text), "VmRSS", &size) ? size : 0;
}

static uint64_t millihertz(const struct oprofiled_recorder *recorder)
{
	op_vector_each(event, &recorder->events)
		if (event->info.frequency)
			return event->info.frequency * 1000 /
			       op_collector_slowdown(recorder->collector);
	return 0;
}

struct op_daemon_state oprofiled_vitals(struct oprofiled_recorder *recorder, uint64_t started)
{
	struct op_progress totals = op_collector_totals(recorder->collector);
	struct op_holdings holdings = oprofiled_recorder_holdings(recorder);

	return (struct op_daemon_state){ {
		[OP_FIGURE_SAMPLING] = recorder->sampling,
		[OP_FIGURE_UPTIME] = op_now() - started,
		[OP_FIGURE_RATE] = recorder->sampling ? millihertz(recorder) : 0,
		[OP_FIGURE_SAMPLES] = totals.samples,
		[OP_FIGURE_LOST_SAMPLES] = totals.lost_samples,
		[OP_FIGURE_LOST_RECORDS] = totals.lost_records,
		[OP_FIGURE_CPU_TIME] = cpu_time(RUSAGE_SELF) + cpu_time(RUSAGE_CHILDREN),
		[OP_FIGURE_RESIDENT] = resident_size(),
		[OP_FIGURE_DISK_USED] = holdings.size,
		[OP_FIGURE_OLDEST] = holdings.oldest,
		[OP_FIGURE_PUSHED] = op_pushed_until(recorder->session_dir) * OP_SECOND,
	} };
}
