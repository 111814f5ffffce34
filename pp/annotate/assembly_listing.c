#include "pp/annotate/assembly_listing.h"

#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/image/demangle.h"
#include "pp/annotate/assembly.h"
#include "pp/annotate/sources.h"

enum {
	CONTEXT_LINES = 5, // how many lines without code may precede one with code
	CALLEES_SHOWN = 3,
	RAW_BYTES_WIDTH = 7 * 3,
};

struct view {
	struct op_listing *listing;
	const struct op_profile *profile;
	const struct op_objdump_params *params;
	struct op_code_index index;
	struct op_sources *sources; // or NULL
	struct op_assembly assembly;

	// Of the image.
	uint32_t image;
	char *section; // the last that was announced, or NULL before any output

	// Of the symbol.
	bool generated;
	uint32_t position; // of the previous instruction
	const char *file; // that the symbol begins in
	uint32_t furthest_line; // shown of that file
};

static void view_cleanup(struct view *view)
{
	op_code_index_cleanup(&view->index);
	op_sources_cleanup(&view->sources);
	op_assembly_cleanup(&view->assembly);
	free(view->section);
}

static OP_PRINTF(2, 3) void print_note(struct view *view, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	op_auto_free char *text = op_vformat(format, args);
	va_end(args);
	op_listing_margin(view->listing, NULL);
	op_listing_text(view->listing, text);
	op_listing_end_line(view->listing);
}

static void print_blank(struct view *view)
{
	print_note(view, "%s", "");
}

static void begin_image(struct view *view)
{
	static const char *const interpretation[] = {
		"Output annotated assembly listing with samples", NULL
	};

	op_listing_header(view->listing, interpretation);
	print_blank(view);
	print_note(view, "%s:     file format %s", view->profile->images.items[view->image].name,
		   view->assembly.format);
	print_blank(view);
}

static void describe_compilation(struct view *view, const struct op_profile_symbol *symbol)
{
	static const char *const tiers[] = { "", " (C1)", " (C1 with counters)",
					     " (C1 with profiling)", " (C2 or JVMCI)" };
	op_auto(op_buffer) struct op_buffer text = { 0 };

	if (view->assembly.compile_id)
		op_buffer_printf(&text, "compilation %" PRIu64 ", ", view->assembly.compile_id);
	if (symbol->tier)
		op_buffer_printf(&text, "tier %u%s, ", symbol->tier,
				 symbol->tier < OP_LENGTH(tiers) ? tiers[symbol->tier] : "");
	if (symbol->code_kind == OP_CODE_NATIVE_WRAPPER)
		op_buffer_text(&text, "native wrapper, ");
	if (symbol->code_flags & OP_CODE_OSR)
		op_buffer_text(&text, "on-stack replacement, ");
	if (symbol->code_flags & OP_CODE_SAFEPOINTS_ONLY)
		op_buffer_text(&text, "lines exact only at safepoints, ");
	print_note(view, "/* %s%" PRIu64 " bytes */", op_buffer_as_text(&text), symbol->size);
}

// Prints all that comes before the first instruction.
static void begin_symbol(struct view *view, const struct op_hot_symbol *hot)
{
	struct op_listing *listing = view->listing;
	const struct op_assembly *assembly = &view->assembly;
	const struct op_profile_symbol *symbol = &view->profile->symbols.items[hot->symbol];
	op_auto_free char *label =
		op_demangle(view->profile->functions.items[symbol->function].name,
			    view->params->demangle ? OP_DEMANGLE_NORMAL : OP_DEMANGLE_NONE);

	if (!view->section)
		begin_image(view);
	print_blank(view);
	if (!view->section || !op_equal(view->section, assembly->section)) {
		free(view->section);
		view->section = op_strdup(assembly->section);
		print_note(view, "Disassembly of section %s:", view->section);
		print_blank(view);
	}
	fprintf(listing->out, "%0*" PRIx64 " <", assembly->address_digits, assembly->address);
	op_listing_text(listing, label);
	fputs(">:", listing->out);
	op_listing_total(listing, symbol->function, op_sums_row(&view->index.sums, hot->symbol));
	op_listing_end_line(listing);
	view->generated = symbol->origin == OP_ORIGIN_JIT;
	view->position = 0;
	view->file = symbol->file;
	view->furthest_line = symbol->line > 2 ? symbol->line - 2 : 0;
	if (view->generated)
		describe_compilation(view, symbol);
}

static void print_source(struct view *view, const struct op_source *source,
			 const struct op_code_position *position)
{
	uint32_t first = position->line;

	// As objdump does, show the lines that lead up to one that is reached for the first time.
	if (!view->generated && !position->caller && first > view->furthest_line &&
	    op_equal(position->file, view->file)) {
		first -= OP_MIN(first - view->furthest_line - 1, CONTEXT_LINES);
		view->furthest_line = position->line;
	}
	for (uint32_t line = first; line <= position->line; line++) {
		op_listing_margin(view->listing, NULL);
		op_listing_source(view->listing, source->lines.items[line - 1]);
		op_listing_end_line(view->listing);
	}
}

static void print_position(struct view *view, const struct op_code_position *position, int depth)
{
	struct op_source_request request = { position->file, &view->image, 1, position->line };
	const struct op_source *source = view->sources && *position->file && position->line ?
						 op_sources_get(view->sources, &request) :
						 NULL;
	bool has_text = source && position->line <= source->lines.count;

	if (view->generated || view->params->line_numbers || depth || !has_text) {
		op_auto_free char *name =
			op_demangle_short(position->function, view->profile->demangling);

		print_note(view, "/* %*s%s%s at %s:%u */", depth * 2, "", depth ? "inlined " : "",
			   name, *position->file ? position->file : "?", position->line);
	}
	if (has_text)
		print_source(view, source, position);
}

static bool is_within(const struct op_assembly *assembly, uint32_t inner, uint32_t outer)
{
	while (inner && inner != outer)
		inner = op_assembly_position(assembly, inner)->caller;
	return inner;
}

// Prints a chain from the outside in, without the callers that the previous chain shares, and
// gives its length. The recursion is at most OP_INLINE_LIMIT deep.
static int print_chain(struct view *view, uint32_t id, bool innermost)
{
	if (!id)
		return 0;

	const struct op_code_position *position = op_assembly_position(&view->assembly, id);
	int depth = print_chain(view, position->caller, false);

	if (innermost || !is_within(&view->assembly, view->position, id))
		print_position(view, position, depth);
	return depth + 1;
}

// objdump drops leading zeros four at a time, and keeps at least one as a space.
static int address_width(const struct op_assembly *assembly)
{
	int digits = (64 - __builtin_clzll(assembly->end | 1) + 3) / 4;

	return OP_MIN(digits / 4 * 4 + 4, assembly->address_digits);
}

static void print_callees(struct view *view, const struct op_instruction *instruction)
{
	FILE *out = view->listing->out;

	for (size_t i = 0; i < OP_MIN(instruction->callee_count, CALLEES_SHOWN); i++) {
		op_auto_free char *name =
			op_function_name(view->profile, instruction->callees[i].callee);

		fputs(i ? "; " : "        # calls ", out);
		op_listing_text(view->listing, name);
	}
	if (instruction->callee_count > CALLEES_SHOWN)
		fprintf(out, "; and %zu more", instruction->callee_count - CALLEES_SHOWN);
}

static void print_instruction(struct view *view, const struct op_instruction *instruction)
{
	FILE *out = view->listing->out;

	if (instruction->position != view->position &&
	    !print_chain(view, instruction->position, true))
		print_note(view, "/* no source line */");
	view->position = instruction->position;
	op_listing_margin(view->listing, instruction->weights);
	fprintf(out, "%*" PRIx64 ":\t", address_width(&view->assembly), instruction->address);
	if (view->params->raw_bytes) {
		int width = 0;

		for (size_t i = 0; i < instruction->bytes.size; i++)
			width += fprintf(out, "%02x ", instruction->bytes.data[i]);
		fprintf(out, "%*s\t", OP_MAX(RAW_BYTES_WIDTH - width, 0), "");
	}
	fputs(instruction->text, out);
	print_callees(view, instruction);
	op_listing_end_line(view->listing);
}

// Lists the symbols from `first` to `end`, which share an image. False if nothing was printed.
static bool list_image(struct view *view, size_t first, size_t end)
{
	struct op_annotation *annotation = view->listing->annotation;
	const struct op_objdump_params *params = view->params;
	struct op_assembly_options options = { params->syntax, params->demangle,
					       params->source || params->line_numbers };
	op_auto(op_code_store) struct op_code_store *store = NULL;
	bool lacked_bytes = false;

	view->image = view->index.symbols.items[first].image;
	free(op_take(&view->section));

	const struct op_profile_image *image = &view->profile->images.items[view->image];
	struct op_error *error = op_code_store_open(annotation, view->image, &store);

	for (size_t i = first; store && i < end; i++) {
		const struct op_hot_symbol *hot = &view->index.symbols.items[i];
		op_auto(op_error) struct op_error *failure =
			op_assembly_gather(&view->assembly, annotation, store, hot, &options);

		if (failure) {
			error = error ?: op_take(&failure);
			continue;
		}
		begin_symbol(view, hot);
		op_vector_each(instruction, &view->assembly.instructions)
			print_instruction(view, instruction);
		lacked_bytes |= view->assembly.lacks_bytes;
	}
	if (error)
		annotation->warn(op_error_context(error, "cannot disassemble %s%s",
						  view->section ? "all of " : "", image->name));
	if (lacked_bytes && image->process)
		annotation->warn(op_error_new("some code in %s was logged without its bytes; "
					      "record without the agent's code=no to see it",
					      image->name));
	return view->section;
}

struct op_error *op_list_assembly(struct op_listing *listing,
				  const struct op_objdump_params *params)
{
	op_auto(view) struct view view = {
		.listing = listing,
		.profile = listing->annotation->profile,
		.params = params,
		.sources = params->source ? op_sources_new(listing->annotation, &listing->places) :
					    NULL,
	};
	const struct op_code_index *index = &view.index;
	bool printed = false;

	op_code_index_build(&view.index, listing->annotation, listing->threshold);
	if (!index->symbols.count && listing->threshold > 0)
		return op_error_new("no machine code has %g%% of the samples; lower --threshold",
				    listing->threshold);
	for (size_t first = 0, end = 0; first < index->symbols.count; first = end) {
		while (end < index->symbols.count &&
		       index->symbols.items[end].image == index->symbols.items[first].image)
			end++;
		printed |= list_image(&view, first, end);
	}
	if (view.sources)
		op_sources_warn_of_missing(view.sources);
	return printed ? NULL :
			 op_error_new("none of the sampled code can be disassembled; "
				      "opreport -l still names it");
}
