#include "pp/report/amount.h"

#include <inttypes.h>
#include <stdio.h>

enum op_unit op_display_unit(const struct op_event_info *event)
{
	// Traced times are exact, and stand beside exact counts.
	return event->flags & (OP_EVENT_SAMPLED | OP_EVENT_TRACED) ? OP_UNIT_COUNT : event->unit;
}

struct op_quantity op_format_amount(enum op_unit unit, uint64_t amount)
{
	static const char *const times[] = { "ns", "us", "ms", "s", NULL };
	static const char *const sizes[] = { "B", "KiB", "MiB", "GiB", "TiB", NULL };
	const char *const *names = unit == OP_UNIT_BYTES ? sizes : times;
	double base = unit == OP_UNIT_BYTES ? 1024 : 1000;
	double value = (double)amount;
	struct op_quantity out;
	size_t power = 0;

	for (; value >= base && names[power + 1]; power++)
		value /= base;
	int places = !power || value >= 999.95 ? 0 : value >= 99.995 ? 1 : 2;
	if (unit == OP_UNIT_COUNT || !amount)
		snprintf(out.text, sizeof(out.text), "%" PRIu64, amount);
	else
		snprintf(out.text, sizeof(out.text), "%.*f%s", places, value, names[power]);
	return out;
}
