#include "daemon/collector/rate.h"

#include "libop/base/clock.h"

#define INTERVAL OP_SECOND
#define LEAST_PATIENCE (10 * OP_SECOND)
#define MOST_PATIENCE (160 * OP_SECOND)

enum {
	MOST_HALVINGS = 6,
	MOST_LOST_PERCENT = 1,
	MOST_CPU_PERCENT = 75,
	CALM_CPU_PERCENT = 30, // still below the most when it doubles
	MANY_SAMPLES = 1000, // with fewer, something else keeps the collector busy
};

void op_rate_count(struct op_rate *rate, const struct op_trace *trace)
{
	rate->samples += trace->type == OP_TRACE_SAMPLE;
	if (trace->type == OP_TRACE_LOST_SAMPLES)
		rate->lost += trace->lost;
}

static void tell(struct op_rate *rate, struct op_slice *slice)
{
	time_t seconds = op_to_timespec(rate->changed).tv_sec;
	char when[40] = "";
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(when, sizeof(when), "%F %T %z", &local);
	rate->told = slice->serial;
	op_slice_notice(
		slice, 0, "rate",
		rate->halvings ?
			op_error_new("the sampling rate was %s to 1/%u at %s %s overload; samples "
				     "count %u times, so totals are right but coarser",
				     rate->raised ? "raised" : "lowered", 1U << rate->halvings,
				     when, rate->raised ? "after an" : "because of",
				     1U << rate->halvings) :
			op_error_new("the sampling rate was back in full at %s", when));
}

static void change(struct op_rate *rate, struct op_source *source, struct op_slice *slice,
		   bool raise)
{
	uint32_t halvings = raise ? rate->halvings - 1 : rate->halvings + 1;

	op_slice_notice(slice, 0, "rate", source->type->slow_down(source, 1U << halvings));
	// A rate that had to be taken back is not tried again so soon.
	if (!raise && rate->raised)
		rate->patience = OP_MIN(2 * rate->patience, MOST_PATIENCE);
	rate->halvings = halvings;
	rate->raised = raise;
	rate->changed = op_wall_clock();
	tell(rate, slice);
}

static void judge(struct op_rate *rate, struct op_source *source, struct op_slice *slice,
		  uint64_t now, uint64_t cpu_percent)
{
	bool many = rate->samples >= MANY_SAMPLES;
	bool overloaded = rate->lost * 100 > (rate->samples + rate->lost) * MOST_LOST_PERCENT ||
			  (many && cpu_percent > MOST_CPU_PERCENT);

	if (!rate->patience || (!rate->halvings && now - rate->calm_since > MOST_PATIENCE)) {
		rate->patience = LEAST_PATIENCE;
		rate->raised = false;
	}
	if (overloaded || (many && cpu_percent > CALM_CPU_PERCENT))
		rate->calm_since = now;
	if (overloaded && rate->halvings < MOST_HALVINGS) {
		change(rate, source, slice, false);
	} else if (rate->halvings && now - rate->calm_since >= rate->patience) {
		rate->calm_since = now;
		change(rate, source, slice, true);
	}
}

void op_rate_adapt(struct op_rate *rate, struct op_source *source, struct op_slice *slice,
		   uint64_t now, uint64_t cpu_time)
{
	if (rate->halvings && slice->path && rate->told != slice->serial)
		tell(rate, slice);
	if (now - rate->start < INTERVAL)
		return;
	if (rate->start && slice->path)
		judge(rate, source, slice, now,
		      (cpu_time - rate->start_cpu_time) * 100 / (now - rate->start));
	if (rate->start)
		rate->samples = rate->lost = 0;
	rate->start = now;
	rate->start_cpu_time = cpu_time;
}
