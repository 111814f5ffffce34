#include "pp/annotate/listing.h"

#include "libop/base/text.h"
#include "pp/report/amount.h"
#include "pp/report/header.h"
#include "pp/report/percent.h"

enum { COUNT_WIDTH = 6, QUANTITY_WIDTH = 8, PERCENT_WIDTH = 7, GAP = 2 };

// Shares of a column, in percent, from which a line is marked.
static const double HOT = 5;
static const double WARM = 0.5;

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
	op_header_lines(listing->annotation->profile, listing->annotation->columns, &lines);
	op_vector_each(line, &lines)
		fprintf(out, " * %s\n", *line);
	fputs(" */\n", out);
}

static enum op_unit unit_of(const struct op_annotation *annotation, size_t column)
{
	uint32_t event = annotation->columns->list.items[column].event;

	return op_display_unit(&annotation->profile->events.items[event].info);
}

static int amount_width(const struct op_annotation *annotation, size_t column)
{
	return unit_of(annotation, column) == OP_UNIT_COUNT ? COUNT_WIDTH : QUANTITY_WIDTH;
}

static void print_blank_figures(const struct op_listing *listing)
{
	for (size_t i = 0; i < listing->annotation->columns->list.count; i++)
		fprintf(listing->out, "%*s",
			(i ? GAP : 0) + amount_width(listing->annotation, i) + 1 + PERCENT_WIDTH,
			"");
}

void op_listing_figures(const struct op_listing *listing, const uint64_t *weights)
{
	const struct op_annotation *annotation = listing->annotation;

	for (size_t i = 0; i < annotation->columns->list.count; i++) {
		uint64_t amount = op_profile_amount(
			annotation->profile, annotation->columns->list.items[i].event, weights[i]);

		fprintf(listing->out, "%*s%*s %s", i ? GAP : 0, "", amount_width(annotation, i),
			op_format_amount(unit_of(annotation, i), amount).text,
			op_format_percent(op_annotation_share(annotation, weights, i)).text);
	}
}

void op_listing_source(const struct op_listing *listing, struct op_bytes text)
{
	for (size_t i = 0; i < text.size; i++) {
		uint8_t byte = text.data[i];

		putc_unlocked((byte < ' ' && byte != '\t' && byte != '\f') ? '?' : byte,
			      listing->out);
	}
}

void op_listing_end_line(struct op_listing *listing)
{
	fputs(listing->in_colour ? "\033[m\n" : "\n", listing->out);
	listing->in_colour = false;
}

void op_listing_margin(struct op_listing *listing, const uint64_t *weights)
{
	double share =
		weights && listing->colour ? op_annotation_peak(listing->annotation, weights) : 0;

	listing->in_colour = share >= WARM;
	if (listing->in_colour)
		fputs(share >= HOT ? "\033[1;31m" : "\033[33m", listing->out);
	if (weights)
		op_listing_figures(listing, weights);
	else
		print_blank_figures(listing);
	fputs(" :", listing->out);
}

void op_listing_total(const struct op_listing *listing, uint32_t function, const uint64_t *weights)
{
	fputs(" /* ", listing->out);
	if (function) {
		op_auto_free char *name = op_function_name(listing->annotation->profile, function);

		op_listing_text(listing, name);
		fputc(' ', listing->out);
	}
	fputs("total: ", listing->out);
	op_listing_figures(listing, weights);
	fputs(" */", listing->out);
}
