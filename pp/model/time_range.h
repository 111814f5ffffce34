// A stretch of wall-clock time, and the forms in which people type its ends.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "libop/base/error.h"

#define OP_TIME_FORMS                                                                       \
	"03:12, 03:12:30, '2026-12-25 03:12', 2026-12-25T03:12:30+01:00 (or Z), -15m from " \
	"now, or +10s from the recording's start"

// Nanoseconds since 1970. It holds `from` and not `to`, so ranges that abut share no sample.
// An end of 0 is open, and all zeros is all time.
struct op_time_range {
	uint64_t from;
	uint64_t to;
};

static inline bool op_range_is_set(struct op_time_range range)
{
	return range.from || range.to;
}

static inline bool op_range_holds(struct op_time_range range, uint64_t time)
{
	return time >= range.from && (!range.to || time < range.to);
}

// The nearest time from `from` to `to`, both included.
static inline uint64_t op_range_clamp(struct op_time_range range, uint64_t time)
{
	return time < range.from ? range.from : range.to && time > range.to ? range.to : time;
}

// What falls in the range of an `amount` that is spread evenly from `start` to `end`. The shares
// of ranges that abut add up exactly.
uint64_t op_range_share(struct op_time_range range, uint64_t start, uint64_t end, uint64_t amount);

// Either text may be NULL, for an open end. `origin` is the recording's start. A bare clock time is
// its latest occurrence up to `now`, in local time; but `to` may be still to come, if that makes a
// range of at most 12 hours where there would be none.
OP_CHECK struct op_error *op_time_range_parse(const char *from, const char *to, uint64_t now,
					      uint64_t origin, struct op_time_range *range);

struct op_time_text {
	char text[48];
};

// Local time, in a form that op_time_range_parse() takes: "2026-12-25 03:12:30.250+01:00".
struct op_time_text op_format_time(uint64_t time);
