#include "pp/annotate/source_listing.h"

#include <errno.h>
#include <fnmatch.h>

#include "libop/base/file.h"
#include "pp/annotate/source_index.h"
#include "pp/annotate/sources.h"

struct view {
	struct op_listing *listing;
	const struct op_source_listing_options *options;
	struct op_source_index index;
	struct op_sources *sources;
};

// The marks of a file that are still to be printed.
struct marks {
	const struct op_source_mark *next;
	const struct op_source_mark *end;
};

static void view_cleanup(struct view *view)
{
	op_source_index_cleanup(&view->index);
	op_sources_cleanup(&view->sources);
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

static void print_line(struct view *view, struct marks *marks, uint32_t line, struct op_bytes text)
{
	op_listing_margin(view->listing, take_own_samples(view, marks, line));
	op_listing_source(view->listing, text);
	print_totals(view, marks, line);
	op_listing_end_line(view->listing);
}

static struct marks marks_of(const struct op_source_file *file)
{
	return (struct marks){ file->marks.items, file->marks.items + file->marks.count };
}

static void print_header(const struct view *view)
{
	double threshold = view->listing->threshold;
	op_auto_free char *choice =
		threshold > 0 ?
			op_format("Output files where samples count reach %g%% of the samples",
				  threshold) :
			op_strdup("Output all files");
	const char *interpretation[] = { "Output annotated source file with samples", choice,
					 NULL };

	op_listing_header(view->listing, interpretation);
}

static void print_summary(struct view *view, const struct op_source_file *file)
{
	struct marks marks = marks_of(file);
	const uint64_t *lineless = take_own_samples(view, &marks, 0);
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
	op_listing_end_line(view->listing);
}

// Lines that the text lacks are shown by their numbers, so that no sample goes missing.
static void print_lines(struct view *view, const struct op_source_file *file,
			const struct op_source *source)
{
	struct marks marks = marks_of(file);

	take_own_samples(view, &marks, 0);
	for (uint32_t i = 0; i < source->lines.count; i++)
		print_line(view, &marks, i + 1, source->lines.items[i]);
	while (marks.next < marks.end) {
		op_auto_free char *number = op_format("/* line %u */", marks.next->line);

		print_line(view, &marks, marks.next->line,
			   (struct op_bytes){ (const uint8_t *)number, strlen(number) });
	}
}

static bool is_same_file(const char *first, const char *second)
{
	struct stat a;
	struct stat b;

	return !stat(first, &a) && !stat(second, &b) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

// Where a file's listing goes: below the output directory, and never over the file itself.
static struct op_error *choose_path(const struct view *view, const struct op_source_file *file,
				    const struct op_source_text *text, char **path)
{
	op_auto_free char *own =
		text->archived ? op_format("/%s", file->name) : realpath(text->path, NULL);

	if (!own)
		return op_error_sys(errno, "cannot resolve %s", text->path);
	if (strstr(own, "/../"))
		return op_error_new("%s would lie outside the output directory", file->name);
	*path = op_format("%s%s", view->options->output_dir, own);
	if (is_same_file(*path, text->path))
		return op_error_new("%s is the source itself; choose another --output-dir", *path);

	op_auto_free char *directory = op_strndup(*path, op_basename(*path) - *path - 1);

	return op_make_directories(directory, 0777);
}

// The comments come last, so that every line keeps its number.
static struct op_error *write_file(struct view *view, const struct op_source_file *file,
				   const struct op_source *source)
{
	struct op_listing *listing = view->listing;
	op_auto_free char *path = NULL;
	op_auto_free char *contents = NULL;
	size_t size = 0;

	OP_TRY(choose_path(view, file, &source->text, &path));

	struct op_listing copy = *listing;

	copy.colour = false;
	copy.out = open_memstream(&contents, &size);
	if (!copy.out)
		op_out_of_memory();
	view->listing = &copy;
	print_lines(view, file, source);
	print_summary(view, file);
	print_header(view);
	view->listing = listing;
	if (fclose(copy.out))
		op_out_of_memory();
	return op_replace_file(AT_FDCWD, path, 0666,
			       (struct op_bytes){ (uint8_t *)contents, size });
}

static bool matches_any(const op_strings *globs, const char *name)
{
	op_auto_free char *components = op_strdup(name);
	char *rest = components;

	for (const char *part = name; part; part = strsep(&rest, "/")) {
		op_vector_each(glob, globs) {
			if (!fnmatch(*glob, part, 0))
				return true;
		}
	}
	return false;
}

static bool is_wanted(struct view *view, const struct op_source_file *file)
{
	const struct op_source_listing_options *options = view->options;

	return op_annotation_peak(view->listing->annotation,
				  op_sums_row(&view->index.sums, file->row)) >=
		       view->listing->threshold &&
	       (!options->included.count || matches_any(&options->included, file->name)) &&
	       !matches_any(&options->excluded, file->name);
}

struct op_error *op_list_source(struct op_listing *listing,
				const struct op_source_listing_options *options)
{
	op_auto(view) struct view view = {
		.listing = listing,
		.options = options,
		.sources = op_sources_new(listing->annotation, &listing->places),
	};
	size_t wanted = 0;
	size_t shown = 0;

	op_source_index_build(&view.index, listing->annotation);
	if (!view.index.files.count)
		return op_error_new(
			"no sample has a source line; compile with -g and record again, "
			"or use --assembly");
	op_vector_each(file, &view.index.files) {
		if (!is_wanted(&view, file))
			continue;

		struct op_source_request request = { file->name, file->images.items,
						     file->images.count,
						     op_vector_last(&file->marks).line };
		const struct op_source *source = op_sources_get(view.sources, &request);

		wanted++;
		if (!options->output_dir) {
			if (!shown++)
				print_header(&view);
			print_summary(&view, file);
			print_lines(&view, file, source);
		} else if (source->lines.count) {
			OP_TRY(write_file(&view, file, source));
			shown++;
		}
	}
	op_sources_warn_of_missing(view.sources);
	if (!wanted)
		return op_error_new(
			"no file passes --threshold, --include-file and --exclude-file; "
			"the hottest is %s",
			view.index.files.items[0].name);
	return shown ? NULL : op_error_new("no source could be annotated, so nothing was written");
}
