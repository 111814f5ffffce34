#include "pp/report/text_table.h"

#include <inttypes.h>
#include <math.h>

#include "libop/base/text.h"
#include "pp/report/amount.h"
#include "pp/report/percent.h"

enum { LABEL_WIDTH = 17 };

// These include the gap before the next field.
static const size_t widths[] = {
	[OP_FIELD_AMOUNT] = 9,	[OP_FIELD_RUNNING_AMOUNT] = 14, [OP_FIELD_ADDRESS] = 9,
	[OP_FIELD_NUMBER] = 9,	[OP_FIELD_PERCENT] = 9,		[OP_FIELD_RUNNING_PERCENT] = 11,
	[OP_FIELD_CHANGE] = 10, [OP_FIELD_TEXT] = 25,		[OP_FIELD_SOURCE] = 28,
	[OP_FIELD_IMAGE] = 25,	[OP_FIELD_APPLICATION] = 25,	[OP_FIELD_SYMBOL] = 0,
	[OP_FIELD_SHARE] = 9,
};

struct listing {
	struct op_buffer *out;
	const struct op_table *table;
	int address_digits;
	const size_t *fitted; // each field's width, or NULL for those of their kinds
};

static struct listing begin_listing(struct op_buffer *out, const struct op_table *table)
{
	uint64_t bits = 0;

	for (size_t i = 0; i < table->fields.count; i++)
		if (table->fields.items[i].kind == OP_FIELD_ADDRESS)
			for (size_t row = 0; row < table->depths.count; row++)
				bits |= op_table_row(table, row)[i].amount;
	return (struct listing){ out, table, bits > UINT32_MAX ? 16 : 8, NULL };
}

static bool starts_character(uint8_t byte)
{
	return (byte & 0xc0) != 0x80;
}

static size_t characters_since(const struct op_buffer *text, size_t start)
{
	size_t count = 0;

	for (size_t at = start; at < text->size; at++)
		count += starts_character(text->data[at]);
	return count;
}

static void add_share(struct op_buffer *out, double percent)
{
	if (!isnan(percent))
		op_buffer_printf(out, "%5.1f%%", percent);
}

static void add_cell(const struct listing *listing, const struct op_field *field,
		     union op_cell cell)
{
	struct op_buffer *out = listing->out;
	enum op_field_kind kind = field->kind;

	if (op_field_holds_text(kind))
		op_append_printable(out, cell.text);
	else if (kind == OP_FIELD_CHANGE)
		op_buffer_text(out, op_format_change(cell.percent).text);
	else if (kind == OP_FIELD_SHARE)
		add_share(out, cell.percent);
	else if (op_field_holds_percent(kind))
		op_buffer_text(out, op_format_percent(cell.percent).text);
	else if (kind == OP_FIELD_OPTIONAL && cell.amount == OP_ABSENT)
		op_buffer_text(out, "-");
	else if (kind == OP_FIELD_ADDRESS)
		op_buffer_printf(out, "%0*" PRIx64, listing->address_digits, cell.amount);
	else
		op_buffer_text(out, op_format_amount(field->unit, cell.amount).text);
}

// With no cells, this gives the titles.
static void add_listing_line(const struct listing *listing, const union op_cell *cells, bool names)
{
	struct op_buffer *out = listing->out;
	const struct op_table *table = listing->table;
	size_t gap = 0;
	size_t end = out->size;

	op_vector_each(field, &table->fields) {
		if (!field->title || (!names && field->kind >= OP_FIELD_IMAGE))
			continue;
		op_buffer_printf(out, "%*s", (int)gap, "");
		size_t start = out->size;
		if (cells)
			add_cell(listing, field, cells[field - table->fields.items]);
		else
			op_buffer_text(out, field->title);
		size_t used = characters_since(out, start);
		end = used ? out->size : end;
		size_t width = listing->fitted ? listing->fitted[field - table->fields.items] :
						 widths[field->kind];
		gap = used < width ? width - used : 1;
	}
	// Empty cells at the end leave no padding.
	out->size = end;
	op_buffer_text(out, "\n");
}

void op_text_fitted(struct op_buffer *out, const struct op_table *table, bool headings)
{
	op_auto_free size_t *fitted = op_alloc(table->fields.count, sizeof(*fitted));
	op_auto(op_buffer) struct op_buffer cell = { 0 };
	struct listing listing = begin_listing(&cell, table);

	for (size_t i = 0; i < table->fields.count; i++) {
		const struct op_field *field = &table->fields.items[i];

		for (size_t row = 0; row < table->depths.count; row++) {
			op_buffer_clear(&cell);
			add_cell(&listing, field, op_table_row(table, row)[i]);
			fitted[i] = OP_MAX(fitted[i], characters_since(&cell, 0));
		}
		fitted[i] = OP_MAX(fitted[i], strlen(field->title ?: "")) + 2;
	}
	listing.out = out;
	listing.fitted = fitted;
	if (headings)
		add_listing_line(&listing, NULL, true);
	for (size_t row = 0; row < table->depths.count; row++)
		add_listing_line(&listing, op_table_row(table, row), true);
}

enum part_style { PARTS_PLAIN, PARTS_INDENTED, PARTS_INDENTED_UNNAMED };

static void add_listing(struct op_buffer *out, const struct op_table *table, bool headings,
			enum part_style style)
{
	struct listing listing = begin_listing(out, table);

	if (headings)
		add_listing_line(&listing, NULL, true);
	for (size_t row = 0; row < table->depths.count; row++) {
		bool part = style != PARTS_PLAIN && table->depths.items[row];

		op_buffer_text(out, part ? "  " : "");
		add_listing_line(&listing, op_table_row(table, row),
				 !part || style == PARTS_INDENTED);
	}
}

void op_text_listing(struct op_buffer *out, const struct op_table *table, bool headings)
{
	add_listing(out, table, headings, PARTS_PLAIN);
}

void op_text_details(struct op_buffer *out, const struct op_table *table, bool headings)
{
	add_listing(out, table, headings, PARTS_INDENTED_UNNAMED);
}

void op_text_outline(struct op_buffer *out, const struct op_table *table, bool headings)
{
	add_listing(out, table, headings, PARTS_INDENTED);
}

void op_text_blocks(struct op_buffer *out, const struct op_table *table, bool headings)
{
	static const char rule[] =
		"-------------------------------------------------------------------------------\n";
	struct listing listing = begin_listing(out, table);
	size_t row = 0;

	if (headings)
		add_listing_line(&listing, NULL, true);
	op_buffer_text(out, rule);
	op_vector_each(end, &table->block_ends) {
		for (; row < *end; row++) {
			op_buffer_text(out, table->depths.items[row] ? "  " : "");
			add_listing_line(&listing, op_table_row(table, row), true);
		}
		op_buffer_text(out, rule);
	}
}

static void add_label(struct op_buffer *out, const char *label)
{
	op_auto(op_buffer) struct op_buffer safe = { 0 };

	op_append_printable(&safe, label);
	size_t length = characters_since(&safe, 0);
	if (length > LABEL_WIDTH) {
		while (length > LABEL_WIDTH - 3)
			length -= starts_character(safe.data[--safe.size]);
		op_buffer_text(&safe, "...");
		length = LABEL_WIDTH;
	}
	op_buffer_printf(out, "%*s%s|", (int)(LABEL_WIDTH - length), "", op_buffer_as_text(&safe));
}

static void add_summary_headings(struct op_buffer *out, const struct op_table *table,
				 const char *indent)
{
	op_buffer_text(out, indent);
	op_vector_each(field, &table->fields)
		if (field->kind == OP_FIELD_AMOUNT)
			add_label(out, field->label);
	op_buffer_printf(out, "\n%s", indent);
	op_vector_each(field, &table->fields)
		if (field->kind == OP_FIELD_AMOUNT)
			op_buffer_printf(out, "%9s|      %%|", field->title);
	op_buffer_printf(out, "\n%s", indent);
	op_vector_each(field, &table->fields)
		if (field->kind == OP_FIELD_AMOUNT)
			op_buffer_text(out, "------------------");
	op_buffer_text(out, "\n");
}

static void add_summary_line(struct op_buffer *out, const struct op_table *table, size_t row)
{
	bool part = table->depths.items[row];
	const union op_cell *cell = op_table_row(table, row);

	op_buffer_text(out, part ? "\t" : "");
	op_vector_each(field, &table->fields) {
		if (field->kind == OP_FIELD_AMOUNT)
			op_buffer_printf(out, "%9s ",
					 op_format_amount(field->unit, cell->amount).text);
		else if (field->kind == OP_FIELD_PERCENT)
			op_buffer_printf(out, "%s ", op_format_percent(cell->percent).text);
		else if (field->kind == (part ? OP_FIELD_IMAGE : OP_FIELD_APPLICATION))
			op_append_printable(out, cell->text);
		cell++;
	}
	op_buffer_text(out, "\n");
}

void op_text_summary(struct op_buffer *out, const struct op_table *table, bool headings)
{
	const uint32_t *depths = table->depths.items;

	if (headings)
		add_summary_headings(out, table, "");
	for (size_t row = 0; row < table->depths.count; row++) {
		if (headings && row && depths[row] > depths[row - 1])
			add_summary_headings(out, table, "\t");
		add_summary_line(out, table, row);
	}
}
