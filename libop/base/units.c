#include "libop/base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "libop/base/clock.h"

struct op_error *op_parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*text) || *end)
		return op_error_new("'%s' is not a whole number", text);
	if (errno || *value < least || *value > most)
		return op_error_new("%s is out of range; give a number from %" PRIu64
				    " to %" PRIu64,
				    text, least, most);
	return NULL;
}

// Multiplies the decimal number that starts the text, exactly and whatever the locale.
static bool scale_decimal(const char *text, size_t length, uint64_t unit, uint64_t *value)
{
	const char *point = memchr(text, '.', length);
	unsigned __int128 number = 0;
	uint64_t divisor = 1;

	if (!unit || length > 19 || length == (point ? 1U : 0U))
		return false;
	for (const char *at = text; at < text + length; at++) {
		if (at == point)
			continue;
		if (*at == '.')
			return false;
		number = number * 10 + (*at - '0');
		if (point && at > point)
			divisor *= 10;
	}
	number = number * unit / divisor;
	*value = (uint64_t)number;
	return number <= INT64_MAX;
}

struct op_error *op_parse_duration(const char *text, uint64_t bare_unit, uint64_t *duration)
{
	static const struct {
		const char *suffix;
		uint64_t unit;
	} units[] = { { "ns", 1 },
		      { "us", OP_MICROSECOND },
		      { "ms", OP_MILLISECOND },
		      { "s", OP_SECOND },
		      { "m", 60 * OP_SECOND },
		      { "min", 60 * OP_SECOND },
		      { "h", 3600 * OP_SECOND },
		      { "d", 86400 * OP_SECOND } };
	size_t length = strspn(text, "0123456789.");
	uint64_t unit = text[length] ? 0 : bare_unit;

	if (!strcmp(text, "0"))
		unit = 1;
	for (size_t i = 0; i < OP_LENGTH(units); i++)
		if (!strcmp(text + length, units[i].suffix))
			unit = units[i].unit;
	if (scale_decimal(text, length, unit, duration))
		return NULL;
	return op_error_new("'%s' is not a duration; give a number and one of ns, us, ms, s, m, "
			    "h or d, such as 30s",
			    text);
}

struct op_error *op_parse_size(const char *text, uint64_t *size)
{
	static const char prefixes[] = "KMGT";
	size_t length = strspn(text, "0123456789.");
	const char *suffix = text + length;
	const char *prefix = *suffix ? strchr(prefixes, toupper((unsigned char)*suffix)) : NULL;
	uint64_t unit = prefix ? UINT64_C(1024) << 10 * (prefix - prefixes) : 1;

	suffix += prefix != NULL;
	bool known = !*suffix || !strcasecmp(suffix, "B") || (prefix && !strcasecmp(suffix, "iB"));
	if (known && scale_decimal(text, length, unit, size))
		return NULL;
	return op_error_new("'%s' is not a size; give bytes, or a number and one of K, M, G or T, "
			    "such as 512M",
			    text);
}

struct op_quantity op_format_duration(uint64_t duration)
{
	struct op_quantity result;
	uint64_t seconds = duration / OP_SECOND;

	if (duration < OP_SECOND)
		snprintf(result.text, sizeof(result.text), "%.1f ms", (double)duration / 1e6);
	else if (seconds < 3600)
		snprintf(result.text, sizeof(result.text), "%.2f s", (double)duration / 1e9);
	else
		snprintf(result.text, sizeof(result.text), "%" PRIu64 " h %02u min", seconds / 3600,
			 (unsigned)(seconds / 60 % 60));
	return result;
}

struct op_quantity op_format_size(uint64_t size)
{
	static const char *const names[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	struct op_quantity result;
	double value = (double)size;
	size_t unit = 0;

	for (; value >= 1024 && unit + 1 < OP_LENGTH(names); unit++)
		value /= 1024;
	snprintf(result.text, sizeof(result.text), "%.*f %s", unit > 0, value, names[unit]);
	return result;
}

double op_percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}
