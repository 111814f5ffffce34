#include "utils/ocount/table.h"

#include <inttypes.h>
#include <stdio.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/base/units.h"

enum { COLUMN_WIDTH = 25, ID_WIDTH = 12, GAP = 2, WHOLE = 10000 };

#define TENTH (OP_SECOND / 10)

void ocount_row_add(struct ocount_row *row, struct ocount_reading before,
		    struct ocount_reading after)
{
	uint64_t count = after.count - before.count;
	uint64_t enabled = after.enabled - before.enabled;
	uint64_t running = OP_MIN(after.running - before.running, enabled);

	if (running && running < enabled)
		count = ((unsigned __int128)count * enabled + running / 2) / running;
	row->total.count += count;
	row->total.enabled += enabled;
	row->total.running += running;
}

// Rounded down, so that only an exact count shows 100.00.
static void append_share(struct op_buffer *out, const struct ocount_reading *total)
{
	unsigned share =
		total->enabled ? (unsigned __int128)total->running * WHOLE / total->enabled : WHOLE;

	op_buffer_printf(out, "%u.%02u\n", share / 100, share % 100);
}

static struct op_quantity with_commas(uint64_t number)
{
	struct op_quantity result = { 0 };
	char digits[sizeof(result.text)];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, number);
	char *next = result.text;

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*next++ = ',';
		*next++ = digits[i];
	}
	return result;
}

static void append_seconds(struct op_buffer *out, uint64_t time)
{
	uint64_t tenths = (time + TENTH / 2) / TENTH;

	op_buffer_printf(out, "%" PRIu64 ".%" PRIu64, tenths / 10, tenths % 10);
}

static void render_brief(const struct ocount_table *table, struct op_buffer *out)
{
	op_vector_each(row, &table->rows) {
		if (table->id_heading)
			op_buffer_printf(out, "%u,", row->id);
		op_buffer_printf(out, "%s,%" PRIu64 ",", row->event, row->total.count);
		append_share(out, &row->total);
	}
}

static void render_duration(uint64_t duration, struct op_buffer *out)
{
	uint64_t seconds = duration / OP_SECOND;

	op_buffer_text(out, "Events were actively counted for ");
	if (!seconds) {
		op_buffer_printf(out, "%" PRIu64 " nanoseconds.\n", duration);
		return;
	}
	if (seconds < 60)
		append_seconds(out, duration);
	else
		op_buffer_printf(out, " %" PRIu64 " minute%s and %" PRIu64, seconds / 60,
				 seconds < 120 ? "" : "s", seconds % 60);
	op_buffer_text(out, " seconds.\n");
}

static void render_title(const struct ocount_table *table, struct op_buffer *out)
{
	bool scaled = false;

	op_vector_each(row, &table->rows)
		scaled |= row->total.running < row->total.enabled;
	if (!table->timestamp)
		render_duration(table->duration, out);
	op_buffer_printf(out, "Event counts (%s) for ", scaled ? "scaled" : "actual");
	op_append_printable(out, table->subject);
	op_buffer_text(out, ":\n");
}

static void render_columns(const struct ocount_table *table, struct op_buffer *out)
{
	int width = COLUMN_WIDTH;

	op_vector_each(row, &table->rows)
		width = OP_MAX(width, (int)strlen(row->event) + GAP);
	op_buffer_printf(out, "\t%-*s", width, "Event");
	if (table->id_heading)
		op_buffer_printf(out, "%-*s", ID_WIDTH, table->id_heading);
	op_buffer_printf(out, "%-*s%% time counted\n", COLUMN_WIDTH, "Count");
	op_vector_each(row, &table->rows) {
		op_buffer_printf(out, "\t%-*s", width, row->event);
		if (table->id_heading)
			op_buffer_printf(out, "%-*u", ID_WIDTH, row->id);
		op_buffer_printf(out, "%-*s ", COLUMN_WIDTH - 1,
				 with_commas(row->total.count).text);
		append_share(out, &row->total);
	}
}

void ocount_table_render(const struct ocount_table *table, bool brief, struct op_buffer *out)
{
	op_buffer_text(out, "\n");
	if (table->timestamp) {
		op_buffer_text(out, brief ? "timestamp," : "Current time (seconds since epoch): ");
		if (table->whole_seconds)
			op_buffer_printf(out, "%" PRIu64, table->timestamp / OP_SECOND);
		else
			append_seconds(out, table->timestamp);
		op_buffer_text(out, "\n");
	}
	if (brief) {
		render_brief(table, out);
		return;
	}
	render_title(table, out);
	render_columns(table, out);
}
