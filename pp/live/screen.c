#include "pp/live/screen.h"

#include <inttypes.h>

#include "libop/base/intern.h"
#include "libop/base/text.h"
#include "libop/base/units.h"
#include "pp/model/idle.h"
#include "pp/model/selection.h"
#include "pp/report/amount.h"
#include "pp/report/figures.h"

enum { OTHER_LINES = 5 }; // the title, and a blank line and a heading for each table

struct row {
	const char *text;
	uint64_t weight;
	uint64_t count;
};

// Rows of different slices meet by their text.
struct ranking {
	struct op_intern texts;
	OP_VECTOR(struct row) rows;
};

static void ranking_cleanup(struct ranking *ranking)
{
	op_intern_cleanup(&ranking->texts);
	op_vector_cleanup(&ranking->rows);
}

static char *describe_function(const struct op_profile *profile, uint32_t id)
{
	op_auto_free char *name = op_function_name(profile, id);

	return op_format("%-24s %s",
			 profile->images.items[profile->functions.items[id].image].short_name,
			 name);
}

static char *describe_process(const struct op_profile *profile, uint32_t id)
{
	return op_format("%-8" PRIu32 " %s", profile->processes.items[id].info.id.tgid,
			 op_application_name(profile, id, false));
}

static uint32_t function_of(const struct op_profile *profile,
			    const struct op_profile_sample *sample)
{
	return op_sample_function(profile, sample, false);
}

// Gives the total.
static struct row rank(struct ranking *ranking, const struct op_window *window, const char *event,
		       uint32_t (*key)(const struct op_profile *, const struct op_profile_sample *),
		       char *(*describe)(const struct op_profile *, uint32_t))
{
	struct row total = { 0 };

	op_vector_each(each, &window->profiles) {
		const struct op_profile *profile = *each;
		op_auto(op_vector) op_u32_vector places = { 0 };
		op_auto(op_idle_threads) struct op_idle_threads idle = { 0 };

		// The window holds only the selected states, so it cannot tell what else a thread
		// did.
		if (key == function_of && !window->idle && !window->spec->states.count &&
		    op_spec_asks_for_wall(window->spec))
			op_idle_threads_find(&idle, profile);
		size_t folded = op_idle_threads_to_fold(&idle, profile);

		op_vector_each(sample, &profile->samples) {
			uint32_t id = folded && op_sample_is_idle(&idle, profile, sample) ?
					      0 :
					      key(profile, sample);
			uint32_t counted = profile->contexts.items[sample->context].event;

			if (!op_equal(profile->events.items[counted].info.name, event))
				continue;
			op_vector_extend(&places, id + 1);
			if (!places.items[id]) {
				op_auto_free char *text = id || !folded ? describe(profile, id) :
									  op_idle_line(folded);

				places.items[id] =
					op_intern_add(&ranking->texts, text, strlen(text));
				op_vector_extend(&ranking->rows, places.items[id]);
			}
			struct row *row = &ranking->rows.items[places.items[id] - 1];
			row->text = op_intern_get(&ranking->texts, places.items[id]);
			op_weight_add(&row->weight, sample->weight);
			op_weight_add(&row->count, sample->count);
			op_weight_add(&total.weight, sample->weight);
			op_weight_add(&total.count, sample->count);
		}
	}
	return total;
}

static int by_weight(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return OP_COMPARE(b->weight, a->weight) ?: strcmp(a->text, b->text);
}

// Frees the text.
static void add_line(op_strings *lines, size_t limit, char *text)
{
	op_auto(op_buffer) struct op_buffer safe = { 0 };

	op_append_printable(&safe, text);
	if (lines->count < limit)
		op_vector_push(lines, op_strdup(op_buffer_as_text(&safe)));
	free(text);
}

static void add_table(op_strings *lines, size_t limit, const char *heading, struct ranking *ranking,
		      uint64_t total, const struct op_event_info *event)
{
	enum op_unit unit = op_display_unit(event);

	op_vector_sort(&ranking->rows, by_weight);
	add_line(lines, limit, op_strdup(""));
	add_line(lines, limit,
		 op_format("%8s       %%  %s",
			   unit == OP_UNIT_COUNT ? "samples" : op_amount_title(event), heading));
	for (const struct row *row = ranking->rows.items;
	     row && row < ranking->rows.items + ranking->rows.count && lines->count < limit; row++)
		add_line(lines, limit,
			 op_format("%8s %7.2f  %s",
				   op_format_amount(unit, unit == OP_UNIT_COUNT ? row->count :
										  row->weight)
					   .text,
				   op_percent(row->weight, total), row->text));
}

static const struct op_event_info *choose_event(const struct op_window *window)
{
	static const struct op_event_info none = { .name = "any event" };

	op_vector_each(profile, &window->profiles)
		if ((*profile)->samples.count)
			return &(*profile)->events.items[op_default_event(*profile)].info;
	return &none;
}

void op_live_screen(const struct op_window *window, size_t rows, op_strings *lines)
{
	op_auto(ranking) struct ranking processes = { 0 };
	op_auto(ranking) struct ranking functions = { 0 };
	const struct op_event_info *event = choose_event(window);
	struct row total = rank(&functions, window, event->name, function_of, describe_function);
	size_t room = rows - OP_MIN(rows, (size_t)OTHER_LINES);
	const size_t date_length = strlen("2026-12-25 ");

	rank(&processes, window, event->name, op_sample_process, describe_process);
	add_line(lines, rows,
		 op_format("%" PRIu64 " samples of %s in the %s up to %.8s; q quits", total.count,
			   event->name, op_format_duration(window->length).text,
			   op_format_time(window->end).text + date_length));
	if (room > 2)
		add_table(lines, 3 + room / 3, "pid      process", &processes, total.weight, event);
	add_table(lines, rows, "image name               symbol name", &functions, total.weight,
		  event);
}
