// The input is the start of a range, and on a second line its end.
#include <string.h>

#include "libop/base/clock.h"
#include "pp/model/time_range.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seeds(void)
{
	fuzz_add_text_seed("03:12\n03:15:30.25");
	fuzz_add_text_seed("2026-10-25 02:30\n2026-12-25T03:12:30+01:00");
	fuzz_add_text_seed("20261225T031200.123456Z\n+10s");
	fuzz_add_text_seed("-15m\n-1.5s");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint64_t now = 1792929600 * OP_SECOND; // the day that these clocks go back
	op_auto_free char *text = op_strndup(size ? (const char *)data : "", size);
	char *to = text;
	const char *from = strsep(&to, "\n");
	struct op_time_range range;

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
	op_auto(op_error) struct op_error *error = op_time_range_parse(from, to, now, now, &range);
	if (error)
		return 0;
	FUZZ_CHECK(range.from && (to ? range.to > range.from : !range.to));
	FUZZ_CHECK(op_range_holds(range, range.from) && *op_format_time(range.from).text);
	return 0;
}
