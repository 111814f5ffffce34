#include "pp/report/figures.h"

#include "pp/report/header.h"

static const char *unit_title(const struct op_event_info *event)
{
	static const char *const titles[] = {
		[OP_UNIT_COUNT] = "count", [OP_UNIT_NANOSECONDS] = "ns", [OP_UNIT_BYTES] = "bytes"
	};

	return event->flags & OP_EVENT_SAMPLED ? "samples" : titles[event->unit];
}

void op_add_figure_fields(struct op_table *table, const struct op_profile *profile,
			  const struct op_columns *columns, size_t column, const char *title)
{
	op_auto_free char *label = op_column_label(profile, columns, column);
	uint32_t event = columns->list.items[column].event;

	op_table_add_field(table, OP_FIELD_AMOUNT,
			   title ?: unit_title(&profile->events.items[event].info), label);
	op_table_add_field(table, OP_FIELD_PERCENT, "%", label);
}
