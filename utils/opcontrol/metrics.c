#include "utils/opcontrol/metrics.h"

#include <inttypes.h>
#include <math.h>

#include "libop/base/clock.h"
#include "libop/base/json.h"
#include "libop/base/text.h"
#include "libop/base/units.h"

// Monitoring depends on these names, so they never change. A counter's ends in "_total".
struct metric {
	const char *name;
	const char *help;
	double value; // NAN if there is none
};

enum { METRIC_COUNT = 12 };

struct metrics {
	struct metric rows[METRIC_COUNT];
};

static double figure(const struct opcontrol_health *health, enum op_figure which, uint64_t unit)
{
	return health->pid ? (double)health->state.figures[which] / (double)unit : NAN;
}

static struct metrics measure(const struct opcontrol_health *health)
{
	uint64_t oldest = health->state.figures[OP_FIGURE_OLDEST];
	uint64_t pushed = health->state.figures[OP_FIGURE_PUSHED];

	return (struct metrics){ {
		{ "up", "Whether a daemon is running.", health->pid != 0 },
		{ "sampling", "Whether it is sampling.",
		  health->state.figures[OP_FIGURE_SAMPLING] != 0 },
		{ "uptime_seconds", "Time since it started.",
		  figure(health, OP_FIGURE_UPTIME, OP_SECOND) },
		{ "rate_hertz", "Samples a second on each busy CPU.",
		  figure(health, OP_FIGURE_RATE, 1000) },
		{ "samples_total", "Samples stored.", figure(health, OP_FIGURE_SAMPLES, 1) },
		{ "lost_samples_total", "Samples lost.",
		  figure(health, OP_FIGURE_LOST_SAMPLES, 1) },
		{ "lost_records_total", "Records of processes and mappings lost.",
		  figure(health, OP_FIGURE_LOST_RECORDS, 1) },
		{ "cpu_seconds_total", "CPU time of the daemon and its ended children.",
		  figure(health, OP_FIGURE_CPU_TIME, OP_SECOND) },
		{ "resident_memory_bytes", "The daemon's resident memory.",
		  figure(health, OP_FIGURE_RESIDENT, 1) },
		{ "disk_used_bytes", "Size of the current session.",
		  (double)health->state.figures[OP_FIGURE_DISK_USED] },
		{ "oldest_timestamp_seconds", "Start of the oldest slice, in Unix time.",
		  oldest ? (double)oldest / OP_SECOND : NAN },
		{ "pushed_timestamp_seconds", "How far pushing has come, in Unix time.",
		  pushed ? (double)pushed / OP_SECOND : NAN },
	} };
}

void opcontrol_health_as_json(const struct opcontrol_health *health, struct op_buffer *out)
{
	struct op_json json = { .out = out, .line_depth = 1 };
	struct metrics metrics = measure(health);

	op_json_begin_report(&json, "status");
	op_json_double(op_json_key(&json, "pid"), health->pid ? (double)health->pid : NAN);
	for (size_t i = 0; i < METRIC_COUNT; i++)
		op_json_double(op_json_key(&json, metrics.rows[i].name), metrics.rows[i].value);
	op_json_end_object(&json);
}

void opcontrol_health_as_prometheus(const struct opcontrol_health *health, struct op_buffer *out)
{
	struct metrics metrics = measure(health);

	for (size_t i = 0; i < METRIC_COUNT; i++) {
		const struct metric *metric = &metrics.rows[i];

		if (isnan(metric->value))
			continue;
		op_buffer_printf(out, "# HELP oprofiled_%s %s\n", metric->name, metric->help);
		op_buffer_printf(out, "# TYPE oprofiled_%s %s\n", metric->name,
				 op_has_suffix(metric->name, "_total") ? "counter" : "gauge");
		op_buffer_printf(out, "oprofiled_%s %.15g\n", metric->name, metric->value);
	}
}

static void describe_daemon(const uint64_t *figures, struct op_buffer *out)
{
	uint64_t lost = figures[OP_FIGURE_LOST_SAMPLES];

	if (figures[OP_FIGURE_SUPERVISED])
		op_buffer_text(out, "Managed by: systemd\n");
	if (figures[OP_FIGURE_RATE])
		op_buffer_printf(out, "Rate: %g Hz\n", (double)figures[OP_FIGURE_RATE] / 1000);
	op_buffer_printf(out, "Samples: %" PRIu64 " in %s\n", figures[OP_FIGURE_SAMPLES],
			 op_format_duration(figures[OP_FIGURE_UPTIME]).text);
	op_buffer_printf(out, "Lost: %" PRIu64 " samples (%.2f%%), %" PRIu64 " other records\n",
			 lost, op_percent(lost, lost + figures[OP_FIGURE_SAMPLES]),
			 figures[OP_FIGURE_LOST_RECORDS]);
	op_buffer_printf(out, "Daemon CPU: %s (%.2f%% of one CPU)\n",
			 op_format_duration(figures[OP_FIGURE_CPU_TIME]).text,
			 op_percent(figures[OP_FIGURE_CPU_TIME], figures[OP_FIGURE_UPTIME]));
	op_buffer_printf(out, "Daemon memory: %s\n",
			 op_format_size(figures[OP_FIGURE_RESIDENT]).text);
	if (figures[OP_FIGURE_PUSHED]) {
		uint64_t now = op_wall_clock();

		op_buffer_printf(
			out, "Pushed up to: %s ago\n",
			op_format_duration(now - OP_MIN(now, figures[OP_FIGURE_PUSHED])).text);
	}
}

void opcontrol_health_as_text(const struct opcontrol_health *health, struct op_buffer *out)
{
	time_t oldest = (time_t)(health->state.figures[OP_FIGURE_OLDEST] / OP_SECOND);
	char stamp[64] = "none";
	struct tm parts;

	if (health->pid)
		describe_daemon(health->state.figures, out);
	if (oldest && localtime_r(&oldest, &parts))
		strftime(stamp, sizeof(stamp), "%F %T %z", &parts);
	op_buffer_printf(out, "Disk used: %s\nOldest data: %s\n",
			 op_format_size(health->state.figures[OP_FIGURE_DISK_USED]).text, stamp);
}
