#include "pp/model/time_range.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "libop/base/clock.h"
#include "libop/base/units.h"

enum { HOUR = 3600, DAY = 24 * HOUR, FIRST_YEAR = 1970, LAST_YEAR = 2261 };

#define LONGEST_UNFINISHED_RANGE (OP_SECOND * 12 * HOUR)

// A time as it was typed.
struct civil {
	bool has_date;
	bool has_zone;
	time_t date; // its midnight, as if in UTC
	time_t clock; // seconds from midnight
	time_t zone; // seconds east of UTC
	uint64_t fraction;
};

// The instants at which local clocks show one time.
struct occurrences {
	int count; // 0 where the clocks skip it, and 2 where they repeat it
	time_t first; // with none, about when it was skipped
};

uint64_t op_range_share(struct op_time_range range, uint64_t start, uint64_t end, uint64_t amount)
{
	if (end <= start)
		return op_range_holds(range, end) ? amount : 0;
	if (end <= range.from || (range.to && start >= range.to))
		return 0;
	unsigned __int128 until_from = op_range_clamp(range, start) - start;
	unsigned __int128 until_to = op_range_clamp(range, end) - start;

	return until_to * amount / (end - start) - until_from * amount / (end - start);
}

static bool skip(const char **at, const char *choices)
{
	bool found = **at && strchr(choices, **at);

	*at += found;
	return found;
}

static bool read_number(const char **at, int fewest, int most, int limit, int *value)
{
	int digits = 0;

	for (*value = 0; digits < most && isdigit((unsigned char)**at); digits++)
		*value = *value * 10 + (*(*at)++ - '0');
	return digits >= fewest && *value <= limit;
}

static bool read_date(const char **at, bool basic, struct civil *civil)
{
	int year, month, day;

	if (!read_number(at, 4, 4, LAST_YEAR, &year) || !(basic || skip(at, "-")) ||
	    !read_number(at, 2, 2, 12, &month) || !(basic || skip(at, "-")) ||
	    !read_number(at, 2, 2, 31, &day))
		return false;
	struct tm parts = { .tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day };

	civil->date = timegm(&parts);
	civil->has_date = true;
	return year >= FIRST_YEAR && parts.tm_mon == month - 1 && parts.tm_mday == day;
}

static bool read_fraction(const char **at, uint64_t *nanoseconds)
{
	const char *start = *at;

	for (uint64_t unit = OP_SECOND / 10; isdigit((unsigned char)**at); unit /= 10)
		*nanoseconds += unit * (*(*at)++ - '0');
	return *at > start;
}

static bool read_clock(const char **at, bool basic, struct civil *civil)
{
	int hour, minute, second = 0;

	if (!read_number(at, 1, 2, 23, &hour) || !(basic || skip(at, ":")) ||
	    !read_number(at, 2, 2, 59, &minute))
		return false;
	if (basic ? isdigit((unsigned char)**at) : skip(at, ":")) {
		if (!read_number(at, 2, 2, 59, &second))
			return false;
		if (skip(at, ".,") && !read_fraction(at, &civil->fraction))
			return false;
	}
	civil->clock = (time_t)hour * HOUR + (time_t)minute * 60 + second;
	return true;
}

static bool read_zone(const char **at, struct civil *civil)
{
	int hours, minutes = 0;

	if (!**at)
		return true;
	civil->has_zone = true;
	skip(at, " ");
	if (skip(at, "Zz"))
		return true;
	time_t sign = **at == '-' ? -1 : 1;
	if (!skip(at, "+-") || !read_number(at, 2, 2, 23, &hours))
		return false;
	if ((skip(at, ":") || **at) && !read_number(at, 2, 2, 59, &minutes))
		return false;
	civil->zone = sign * (hours * HOUR + minutes * 60);
	return true;
}

static bool read_civil(const char *at, struct civil *civil)
{
	size_t digits = strspn(at, "0123456789");
	bool basic = digits == 8; // ISO 8601 without separators, as in a slice's name

	if (digits <= 2)
		return read_clock(&at, false, civil) && !*at;
	return read_date(&at, basic, civil) && skip(&at, "Tt ") && read_clock(&at, basic, civil) &&
	       read_zone(&at, civil) && !*at;
}

static time_t zone_at(time_t time)
{
	struct tm parts;

	return localtime_r(&time, &parts) ? parts.tm_gmtoff : 0;
}

// mktime() would pick one answer in silence.
static struct occurrences find_local(time_t shown)
{
	time_t before = zone_at(shown - DAY);
	time_t after = zone_at(shown + DAY);
	bool early = zone_at(shown - before) == before;
	bool late = after != before && zone_at(shown - after) == after;

	return (struct occurrences){ early + late, shown - (early ? before : after) };
}

static uint64_t instant(time_t seconds, const struct civil *civil)
{
	// 0 would be an open end.
	return seconds > 0 ? (uint64_t)seconds * OP_SECOND + civil->fraction : 1;
}

// `after` is the start of the range, if this is its end.
static struct occurrences find_clock(const struct civil *civil, uint64_t now, uint64_t after)
{
	time_t seconds = (time_t)(now / OP_SECOND);
	time_t shown = (seconds + zone_at(seconds)) / DAY * DAY + civil->clock;

	if (instant(find_local(shown).first, civil) > now)
		shown -= DAY;
	struct occurrences past = find_local(shown);
	struct occurrences next = find_local(shown + DAY);
	uint64_t end = instant(next.first, civil);
	bool unfinished = instant(past.first, civil) <= after && end > after &&
			  end - after <= LONGEST_UNFINISHED_RANGE;

	return unfinished ? next : past;
}

static struct op_error *refuse(const char *text, const char *why)
{
	return op_error_new("'%s' %s; give " OP_TIME_FORMS, text, why);
}

static struct op_error *parse_time(const char *text, uint64_t now, uint64_t origin, uint64_t after,
				   uint64_t *time)
{
	struct civil civil = { 0 };

	if (*text == '-' || *text == '+') {
		uint64_t span;
		op_auto(op_error) struct op_error *error = op_parse_duration(text + 1, 0, &span);

		if (error)
			return refuse(text, "is not a time");
		*time = *text == '+' ? OP_MAX(origin + span, 1) : span < now ? now - span : 1;
		return NULL;
	}
	if (!read_civil(text, &civil))
		return refuse(text, "is not a time");
	struct occurrences found = { 1, civil.date + civil.clock - civil.zone };
	if (!civil.has_zone)
		found = civil.has_date ? find_local(found.first) : find_clock(&civil, now, after);
	if (!found.count)
		return refuse(text, "does not exist in local time, since the clocks went forward");
	if (found.count > 1)
		return refuse(text, "is ambiguous without a zone, since the clocks went back");
	*time = instant(found.first, &civil);
	return NULL;
}

struct op_error *op_time_range_parse(const char *from, const char *to, uint64_t now,
				     uint64_t origin, struct op_time_range *range)
{
	*range = (struct op_time_range){ 0 };
	tzset();
	if (from)
		OP_TRY(parse_time(from, now, origin, 0, &range->from));
	if (to)
		OP_TRY(parse_time(to, now, origin, range->from, &range->to));
	if (to && range->to <= range->from)
		return op_error_new("the range ends at %s, which is not after its start at %s",
				    op_format_time(range->to).text,
				    op_format_time(range->from).text);
	return NULL;
}

struct op_time_text op_format_time(uint64_t time)
{
	time_t seconds = (time_t)(time / OP_SECOND);
	unsigned milliseconds = time % OP_SECOND / OP_MILLISECOND;
	struct op_time_text out;
	struct tm parts = { 0 };

	localtime_r(&seconds, &parts);
	size_t used = strftime(out.text, sizeof(out.text), "%Y-%m-%d %H:%M:%S", &parts);
	long minutes = labs(parts.tm_gmtoff) / 60;

	if (milliseconds)
		used += snprintf(out.text + used, sizeof(out.text) - used, ".%03u", milliseconds);
	snprintf(out.text + used, sizeof(out.text) - used, "%c%02ld:%02ld",
		 parts.tm_gmtoff < 0 ? '-' : '+', minutes / 60, minutes % 60);
	return out;
}
