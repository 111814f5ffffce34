#include "pp/annotate/source_listing.h"

#include "libop/image/elf.h"
#include "pp/annotate/source_index.h"
#include "pp/annotate/source_search.h"

enum { MISSING_NAMES_SHOWN = 10 };
enum binary_state { BINARY_UNCHECKED, BINARY_MATCHES, BINARY_DIFFERS };

struct view {
	struct op_listing *listing;
	struct op_source_index index;
	struct op_source_search *search;
	enum binary_state *binaries; // by image
	size_t missing_count;
	struct op_buffer missing_names;
};

// The marks of a file that are still to be printed.
struct marks {
	const struct op_source_mark *next;
	const struct op_source_mark *end;
};

static void view_cleanup(struct view *view)
{
	op_source_index_cleanup(&view->index);
	op_source_search_cleanup(&view->search);
	free(view->binaries);
	op_buffer_cleanup(&view->missing_names);
}

static bool binary_differs(struct view *view, uint32_t image)
{
	const struct op_image_info *info = &view->listing->profile->images.items[image].info;

	if (view->binaries[image] == BINARY_UNCHECKED && info->kind == OP_IMAGE_FILE) {
		op_auto(op_elf) struct op_elf *elf = NULL;
		struct op_error *error = op_elf_open_recorded(info, NULL, &elf);

		view->binaries[image] = error ? BINARY_DIFFERS : BINARY_MATCHES;
		if (error)
			view->listing->warn(op_error_remedy(
				error, "only sources that are older than it was are shown"));
	}
	return view->binaries[image] == BINARY_DIFFERS;
}

// The next line, without its ending.
static struct op_bytes take_line(struct op_cursor *text)
{
	const uint8_t *end = memchr(text->at, '\n', text->left);
	struct op_bytes line = op_cursor_take(text, end ? (size_t)(end - text->at) : text->left);

	op_cursor_take(text, end != NULL);
	if (line.size && line.data[line.size - 1] == '\r')
		line.size--;
	return line;
}

static uint32_t count_lines(const struct op_buffer *contents)
{
	struct op_cursor text = op_cursor_over(contents->data, contents->size);
	uint32_t count = 0;

	for (; text.left; count++)
		take_line(&text);
	return count;
}

// Warns if the text may not be what was compiled, and refuses it if it very likely is not.
static bool is_trusted(struct view *view, const struct op_source_file *file,
		       const struct op_source_text *text)
{
	const struct op_profile *profile = view->listing->profile;
	bool newer = false;
	bool rebuilt = false;

	op_vector_each(image, &file->images) {
		uint64_t built = profile->images.items[*image].info.modified;
		uint64_t limit = built ? built : profile->recording.start;
		bool edited = limit && text->modified > limit;

		newer |= edited;
		rebuilt |= binary_differs(view, *image) && edited;
	}
	if (rebuilt ||
	    (newer && op_vector_last(&file->marks).line > count_lines(&text->contents))) {
		view->listing->warn(op_error_new(
			"%s has changed since it was profiled, so its text is left out; record again",
			text->path));
		return false;
	}
	if (newer)
		view->listing->warn(op_error_new(
			"%s is newer than the code that was profiled, so its lines may have moved",
			text->path));
	if (text->doubt)
		view->listing->warn(op_error_new("using %s, though %s", text->path, text->doubt));
	return true;
}

static const uint64_t *take_own_samples(struct view *view, struct marks *marks, uint32_t line)
{
	if (marks->next == marks->end || marks->next->line != line || marks->next->function)
		return NULL;
	return op_sums_row(&view->index.sums, marks->next++->row);
}

static void print_totals(struct view *view, struct marks *marks, uint32_t line)
{
	op_auto(op_sums) struct op_sums sum = { .width = view->index.sums.width };
	size_t count = 0;

	for (; marks->next < marks->end && marks->next->line == line; marks->next++, count++) {
		const uint64_t *weights = op_sums_row(&view->index.sums, marks->next->row);

		op_listing_total(view->listing, marks->next->function, weights);
		op_sums_add(&sum, 0, weights);
	}
	if (count > 1)
		op_listing_total(view->listing, 0, op_sums_row(&sum, 0));
}

// The text keeps its encoding, but cannot command a terminal.
static void print_line(struct view *view, struct marks *marks, uint32_t line, struct op_bytes text)
{
	FILE *out = view->listing->out;

	op_listing_margin(view->listing, take_own_samples(view, marks, line));
	for (size_t i = 0; i < text.size; i++) {
		uint8_t byte = text.data[i];

		putc_unlocked((byte < ' ' && byte != '\t' && byte != '\f') ? '?' : byte, out);
	}
	print_totals(view, marks, line);
	fputc('\n', out);
}

static void print_summary(struct view *view, const struct op_source_file *file, struct marks *marks)
{
	const uint64_t *lineless = take_own_samples(view, marks, 0);
	FILE *out = view->listing->out;

	fputs("/* \n * Total samples for file : \"", out);
	op_listing_text(view->listing, file->name);
	fputs("\"\n * \n * ", out);
	op_listing_figures(view->listing, op_sums_row(&view->index.sums, file->row));
	fputs("\n */\n\n", out);
	if (lineless) {
		fputs("<credited to line zero> ", out);
		op_listing_margin(view->listing, lineless);
	}
	fputc('\n', out);
}

// Lines that the text lacks are shown by their numbers, so that no sample goes missing.
static void print_file(struct view *view, const struct op_source_file *file, struct op_cursor text)
{
	struct marks marks = { file->marks.items, file->marks.items + file->marks.count };

	print_summary(view, file, &marks);
	if (text.left >= 3 && !memcmp(text.at, "\xef\xbb\xbf", 3))
		op_cursor_take(&text, 3);
	for (uint32_t line = 1; text.left; line++)
		print_line(view, &marks, line, take_line(&text));
	while (marks.next < marks.end) {
		op_auto_free char *number = op_format("/* line %u */", marks.next->line);

		print_line(view, &marks, marks.next->line,
			   (struct op_bytes){ (const uint8_t *)number, strlen(number) });
	}
}

static void list_file(struct view *view, const struct op_source_file *file)
{
	op_auto(op_source_text) struct op_source_text text = { 0 };
	bool found = op_source_find(view->search, file->name, &text);
	bool shown = found && is_trusted(view, file, &text);

	if (!found && view->missing_count++ < MISSING_NAMES_SHOWN)
		op_buffer_printf(&view->missing_names, "%s%s", view->missing_count > 1 ? ", " : "",
				 file->name);
	print_file(view, file, op_cursor_over(text.contents.data, shown ? text.contents.size : 0));
}

static void warn_of_missing(struct view *view)
{
	if (view->missing_count > MISSING_NAMES_SHOWN)
		op_buffer_printf(&view->missing_names, " and %zu more",
				 view->missing_count - MISSING_NAMES_SHOWN);
	if (view->missing_count)
		view->listing->warn(op_error_new(
			"source not found: %s; name the directories that hold it with --search-dirs",
			op_buffer_as_text(&view->missing_names)));
}

struct op_error *op_list_source(struct op_listing *listing, const op_strings *search_directories)
{
	static const char *const interpretation[] = { "Output annotated source file with samples",
						      "Output all files", NULL };
	op_auto(view) struct view view = {
		.listing = listing,
		.search = op_source_search_new(search_directories),
		.binaries = op_alloc(listing->profile->images.count, sizeof(*view.binaries)),
	};

	op_source_index_build(&view.index, listing);
	if (!view.index.files.count)
		return op_error_new(
			"no sample has a source line; compile with -g and record again, "
			"or use --assembly");
	op_listing_header(listing, interpretation);
	op_vector_each(file, &view.index.files)
		list_file(&view, file);
	warn_of_missing(&view);
	return NULL;
}
