#include "pp/annotate/assembly_listing.h"

#include <inttypes.h>

#include "libop/base/text.h"
#include "pp/annotate/code_index.h"
#include "pp/annotate/code_store.h"

// The listing of one image.
struct view {
	struct op_listing *listing;
	struct op_code_index *index;
	const struct op_profile_image *image;
	struct op_code_store *store;
	struct op_disassembler *disassembler;
	struct op_machine_code code;
	struct op_buffer text;
	const char *section; // the last that was announced, or NULL before any output
	bool lacked_bytes;
};

static void view_cleanup(struct view *view)
{
	op_code_store_cleanup(&view->store);
	op_disassembler_cleanup(&view->disassembler);
	op_buffer_cleanup(&view->code.bytes);
	op_buffer_cleanup(&view->text);
}

static void print_blank(const struct view *view)
{
	op_listing_margin(view->listing, NULL);
	fputc('\n', view->listing->out);
}

static struct op_error *begin_image(struct view *view)
{
	static const char *const interpretation[] = {
		"Output annotated assembly listing with samples", NULL
	};

	OP_TRY(op_disassembler_new(view->code.machine, &view->disassembler));
	op_listing_header(view->listing, interpretation);
	print_blank(view);
	op_listing_margin(view->listing, NULL);
	op_listing_text(view->listing, view->image->name);
	fprintf(view->listing->out, ":     file format %s\n",
		op_disassembler_format(view->disassembler));
	print_blank(view);
	return NULL;
}

// Prints all that comes before the first instruction of the code that was just read.
static struct op_error *begin_symbol(struct view *view, const struct op_hot_symbol *hot)
{
	const struct op_listing *listing = view->listing;
	uint32_t function = listing->profile->symbols.items[hot->symbol].function;

	if (!view->disassembler)
		OP_TRY(begin_image(view));
	print_blank(view);
	if (!view->section || !op_equal(view->section, view->code.section)) {
		view->section = view->code.section;
		op_listing_margin(listing, NULL);
		fputs("Disassembly of section ", listing->out);
		op_listing_text(listing, view->section);
		fputs(":\n", listing->out);
		print_blank(view);
	}
	fprintf(listing->out, "%0*" PRIx64 " <", op_disassembler_address_digits(view->disassembler),
		view->code.address);
	op_listing_text(listing, listing->profile->functions.items[function].name);
	fputs(">:", listing->out);
	op_listing_total(listing, function, op_sums_row(&view->index->sums, hot->symbol));
	fputc('\n', listing->out);
	return NULL;
}

// objdump drops leading zeros four at a time, and keeps at least one as a space.
static int address_width(const struct view *view)
{
	uint64_t end = view->code.address + view->code.bytes.size;
	int digits = (64 - __builtin_clzll(end | 1) + 3) / 4;

	return OP_MIN(digits / 4 * 4 + 4, op_disassembler_address_digits(view->disassembler));
}

static void print_line(struct view *view, uint64_t offset, const struct op_hot_spot *spot,
		       const char *text)
{
	struct op_listing *listing = view->listing;

	op_listing_margin(listing, spot ? op_sums_row(&listing->locations, spot->location) : NULL);
	fprintf(listing->out, "%*" PRIx64 ":\t%s\n", address_width(view),
		view->code.address + offset, text);
}

// Prints the instruction at `offset`, which must end by `limit`, and gives its size.
static size_t print_instruction(struct view *view, size_t offset, size_t limit,
				const struct op_hot_spot *spot)
{
	struct op_bytes bytes = { view->code.bytes.data + offset, limit - offset };
	size_t size = op_disassemble(view->disassembler, bytes, view->code.address + offset,
				     view->code.namer, &view->text);

	print_line(view, offset, spot, op_buffer_as_text(&view->text));
	return size;
}

// A sampled address starts an instruction, so decoding begins afresh at each one. That brings it
// back in step after data in the code.
static void print_code(struct view *view, const struct op_hot_symbol *hot)
{
	const struct op_hot_spot *next = hot->spots.items;
	const struct op_hot_spot *end = next + hot->spots.count;
	size_t size = view->code.bytes.size;

	for (size_t offset = 0; offset < size;) {
		const struct op_hot_spot *spot =
			next < end && next->offset <= offset ? next++ : NULL;
		size_t limit =
			next < end && next->offset > offset ? OP_MIN(next->offset, size) : size;

		offset += print_instruction(view, offset, limit, spot);
	}
	for (; next < end; next++)
		print_line(view, next->offset, next, "(code not recorded)");
	view->lacked_bytes |= !size;
}

// Where a function's bounds are unknown, only the sampled instructions are certain.
static struct op_error *list_spots(struct view *view, const struct op_hot_symbol *hot)
{
	op_vector_each(spot, &hot->spots) {
		OP_TRY(op_code_store_read_at(
			view->store, &view->listing->profile->locations.items[spot->location],
			&view->code));
		if (spot == hot->spots.items)
			OP_TRY(begin_symbol(view, hot));
		if (view->code.bytes.size)
			print_instruction(view, 0, view->code.bytes.size, spot);
	}
	return NULL;
}

static struct op_error *list_symbol(struct view *view, const struct op_hot_symbol *hot)
{
	const struct op_profile_symbol *symbol =
		&view->listing->profile->symbols.items[hot->symbol];

	if (!symbol->size)
		return list_spots(view, hot);
	OP_TRY(op_code_store_read(view->store, symbol, &view->code));
	OP_TRY(begin_symbol(view, hot));
	print_code(view, hot);
	return NULL;
}

// Lists the symbols from `first` to `end`, which share an image. False if nothing was printed.
static bool list_image(struct op_listing *listing, struct op_code_index *index, size_t first,
		       size_t end)
{
	uint32_t image = index->symbols.items[first].image;
	op_auto(view) struct view view = { .listing = listing,
					   .index = index,
					   .image = &listing->profile->images.items[image] };
	struct op_error *error =
		op_code_store_open(listing->profile, image, listing->warn, &view.store);

	for (size_t i = first; view.store && i < end; i++) {
		struct op_error *failure = list_symbol(&view, &index->symbols.items[i]);

		if (error)
			op_error_free(failure);
		else
			error = failure;
	}
	if (error)
		listing->warn(op_error_context(error, "cannot disassemble %s%s",
					       view.section ? "all of " : "", view.image->name));
	if (view.lacked_bytes && view.image->process)
		listing->warn(op_error_new("some code in %s was logged without its bytes; "
					   "record without the agent's code=no to see it",
					   view.image->name));
	return view.section;
}

struct op_error *op_list_assembly(struct op_listing *listing)
{
	op_auto(op_code_index) struct op_code_index index = { 0 };
	bool printed = false;

	op_code_index_build(&index, listing);
	for (size_t first = 0, end = 0; first < index.symbols.count; first = end) {
		while (end < index.symbols.count &&
		       index.symbols.items[end].image == index.symbols.items[first].image)
			end++;
		printed |= list_image(listing, &index, first, end);
	}
	return printed ? NULL :
			 op_error_new("none of the sampled code can be disassembled; "
				      "opreport -l still names it");
}
