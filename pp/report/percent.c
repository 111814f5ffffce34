#include "pp/report/percent.h"

#include <math.h>
#include <stdio.h>

#include "libop/base/text.h"

static struct op_quantity format(double percent, bool with_sign)
{
	struct op_quantity out = { "      0" };

	if (isinf(percent))
		snprintf(out.text, sizeof(out.text), "%s", percent > 0 ? "+++" : "---");
	else if (fabs(percent) > 0.001)
		snprintf(out.text, sizeof(out.text), with_sign ? "%+7.4f" : "%7.4f", percent);
	else if (percent != 0)
		snprintf(out.text, sizeof(out.text), with_sign ? "%+7.1e" : "%7.1e", percent);
	if (op_after_prefix(out.text, "100."))
		out.text[7] = 0;
	return out;
}

struct op_quantity op_format_percent(double percent)
{
	return format(percent, false);
}

struct op_quantity op_format_change(double percent)
{
	return format(percent, true);
}

struct op_error *op_parse_threshold(const char *text, double *percent)
{
	char *end;

	*percent = 0;
	if (!text)
		return NULL;
	*percent = strtod(text, &end);
	if (end == text || (*end && !op_equal(end, "%")) || !(*percent >= 0 && *percent <= 100))
		return op_error_new("'%s' is not a threshold; give a percentage from 0 to 100",
				    text);
	return NULL;
}
