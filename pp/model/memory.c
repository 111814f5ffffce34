#include "pp/model/memory.h"

#include <math.h>

#include "libop/base/clock.h"

const struct op_memory_series *op_memory_find(const struct op_memory_track *track,
					      enum op_measure measure)
{
	op_vector_each(series, &track->series)
		if (series->measure == measure && !*series->qualifier)
			return series;
	return NULL;
}

struct op_memory_statistics op_memory_summarize(const struct op_memory_series *series)
{
	const struct op_memory_point *first = series->points.items;
	struct op_memory_statistics result = { .start = first->value,
					       .peak = first->value,
					       .peak_time = first->time };
	uint64_t known_until = first->time;
	unsigned __int128 area = 0;

	op_vector_each(point, &series->points) {
		if (!op_memory_is_value(point->value))
			continue;
		known_until = point[1].time;
		result.covered += known_until - point->time;
		area += (unsigned __int128)point->value * (known_until - point->time);
		result.end = point->value;
		if (point->value > result.peak) {
			result.peak = point->value;
			result.peak_time = point->time;
		}
	}
	double seconds = (double)(known_until - first->time) / (double)OP_SECOND;
	result.average = result.covered ? area / result.covered : result.end;
	result.growth = seconds > 0 ? ((double)result.end - (double)result.start) / seconds : NAN;
	return result;
}

void op_memory_track_cleanup(struct op_memory_track *track)
{
	op_vector_each(series, &track->series)
		op_vector_cleanup(&series->points);
	op_vector_cleanup(&track->series);
}

void op_memory_trace_cleanup(struct op_memory_trace *trace)
{
	op_vector_each(track, &trace->tracks)
		op_memory_track_cleanup(track);
	op_vector_cleanup(&trace->tracks);
}
