#include "pp/annotate/listing.h"

#include <inttypes.h>

#include "libop/base/text.h"
#include "pp/report/header.h"
#include "pp/report/percent.h"

enum { COUNT_WIDTH = 6, FIGURE_WIDTH = COUNT_WIDTH + 1 + 7 };

void op_listing_prepare(struct op_listing *listing)
{
	const struct op_profile *profile = listing->profile;

	listing->locations.width = listing->columns->list.count;
	op_sums_row(&listing->locations, profile->locations.count);
	op_vector_each(sample, &profile->samples) {
		uint64_t *row = op_sums_row(&listing->locations,
					    profile->nodes.items[sample->node].location);

		op_weight_add(&row[op_sample_column(listing->columns, sample)], sample->weight);
	}
}

void op_listing_cleanup(struct op_listing *listing)
{
	op_sums_cleanup(&listing->locations);
}

double op_listing_heat(const struct op_listing *listing, const uint64_t *weights)
{
	double heat = 0;

	op_vector_each(column, &listing->columns->list)
		heat += op_percent(*weights++, column->weight);
	return heat;
}

void op_listing_text(const struct op_listing *listing, const char *text)
{
	op_auto(op_buffer) struct op_buffer printable = { 0 };

	op_append_printable(&printable, text);
	fputs(op_buffer_as_text(&printable), listing->out);
}

void op_listing_header(const struct op_listing *listing, const char *const *interpretation)
{
	op_auto(op_strings) op_strings lines = { 0 };
	FILE *out = listing->out;

	fputs("/* \n * Command line: ", out);
	for (const char *const *word = listing->command_line; *word; word++) {
		op_listing_text(listing, *word);
		fputc(' ', out);
	}
	fputs("\n * \n * Interpretation of command line:\n", out);
	for (; *interpretation; interpretation++)
		fprintf(out, " * %s\n", *interpretation);
	fputs(" * \n", out);
	op_header_lines(listing->profile, listing->columns, &lines);
	op_vector_each(line, &lines)
		fprintf(out, " * %s\n", *line);
	fputs(" */\n", out);
}

void op_listing_figures(const struct op_listing *listing, const uint64_t *weights)
{
	op_vector_each(column, &listing->columns->list) {
		uint64_t weight = *weights++;

		fprintf(listing->out, "%s%*" PRIu64 " %s",
			column == listing->columns->list.items ? "" : "  ", COUNT_WIDTH,
			op_profile_amount(listing->profile, column->event, weight),
			op_format_percent(op_percent(weight, column->weight)).text);
	}
}

void op_listing_margin(const struct op_listing *listing, const uint64_t *weights)
{
	if (weights)
		op_listing_figures(listing, weights);
	else
		fprintf(listing->out, "%*s",
			(int)listing->columns->list.count * (FIGURE_WIDTH + 2) - 2, "");
	fputs(" :", listing->out);
}

void op_listing_total(const struct op_listing *listing, uint32_t function, const uint64_t *weights)
{
	fputs(" /* ", listing->out);
	if (function) {
		op_auto_free char *name = op_function_name(listing->profile, function);

		op_listing_text(listing, name);
		fputc(' ', listing->out);
	}
	fputs("total: ", listing->out);
	op_listing_figures(listing, weights);
	fputs(" */", listing->out);
}
