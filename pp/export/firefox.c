// The format is defined by src/types/profile.ts of firefox-devtools/profiler, which upgrades older
// versions as it loads them. Each table is an object of equally long columns.
#include "pp/export/firefox.h"

#include "libop/base/clock.h"
#include "libop/base/json.h"
#include "pp/export/timeline.h"
#include "pp/model/function_names.h"

enum {
	PROCESSED_VERSION = 55, // the last in which each thread has its own strings
	GECKO_VERSION = 24,
	RESOURCE_LIBRARY = 1,
};

// Cells that are not numbers.
#define CELL_NULL INT64_MIN
#define CELL_FALSE (INT64_MIN + 1)
#define CELL_TRUE (INT64_MIN + 2)

struct writer {
	const struct op_export *export;
	struct op_json json;
	struct op_timeline timeline;
	struct op_function_names names;
	struct op_function_source *sources;
	op_u32_vector symbols; // for each function
	op_u32_vector path;
};

// A row is an array of int64_t cells, and equal rows are stored once.
struct thread_tables {
	struct op_intern strings;
	struct op_intern resources;
	struct op_intern symbols;
	struct op_intern functions;
	struct op_intern frames;
	struct op_intern stacks;
	struct op_map stack_of_node; // the row, plus 1
};

static void writer_cleanup(struct writer *writer)
{
	op_timeline_cleanup(&writer->timeline);
	op_function_names_cleanup(&writer->names);
	free(writer->sources);
	op_vector_cleanup(&writer->symbols);
	op_vector_cleanup(&writer->path);
}

static void thread_tables_cleanup(struct thread_tables *tables)
{
	op_intern_cleanup(&tables->strings);
	op_intern_cleanup(&tables->resources);
	op_intern_cleanup(&tables->symbols);
	op_intern_cleanup(&tables->functions);
	op_intern_cleanup(&tables->frames);
	op_intern_cleanup(&tables->stacks);
	op_map_cleanup(&tables->stack_of_node);
}

#define add_row(table, ...)                                           \
	((int64_t)op_intern_add(table, (int64_t[]){ __VA_ARGS__ },    \
				sizeof((int64_t[]){ __VA_ARGS__ })) - \
	 1)
#define COLUMNS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static int64_t add_string(struct thread_tables *tables, const char *text)
{
	return text ? (int64_t)op_intern_add(&tables->strings, text, strlen(text)) - 1 : CELL_NULL;
}

static int64_t add_name(struct writer *writer, struct thread_tables *tables, uint32_t function)
{
	return add_string(tables, op_function_names_get(&writer->names, function, OP_NAME_SHORT));
}

static int64_t line_cell(uint32_t line)
{
	return line ? (int64_t)line : CELL_NULL;
}

static int64_t add_function(struct writer *writer, struct thread_tables *tables, uint32_t function)
{
	const struct op_profile *profile = writer->export->profile;
	uint32_t id = profile->functions.items[function].image;
	const struct op_profile_image *image = &profile->images.items[id];
	const struct op_function_source *source = &writer->sources[function];
	int64_t image_name = add_string(tables, image->short_name);
	int64_t resource =
		id ? add_row(&tables->resources, id - 1, image_name, CELL_NULL, RESOURCE_LIBRARY) :
		     -1;
	int64_t name = add_name(writer, tables, function);
	int64_t file = add_string(tables, source->file);

	// The viewer's "JavaScript" filter then shows the program's own language, whichever it is.
	return add_row(&tables->functions, name, image->process ? CELL_TRUE : CELL_FALSE,
		       CELL_FALSE, resource, file, line_cell(source->line), CELL_NULL);
}

// The viewer marks a frame as inlined only if it has the symbol that holds it.
static int64_t add_symbol(struct writer *writer, struct thread_tables *tables, uint32_t function)
{
	const struct op_profile *profile = writer->export->profile;
	const struct op_profile_symbol *symbol =
		&profile->symbols.items[writer->symbols.items[function]];
	uint32_t image = profile->functions.items[function].image;

	if (!image)
		return CELL_NULL;
	bool in_file = profile->images.items[image].info.kind == OP_IMAGE_FILE;
	int64_t name = add_name(writer, tables, function);
	return add_row(&tables->symbols, image - 1, in_file ? (int64_t)symbol->address : 0, name,
		       CELL_NULL);
}

static int64_t add_frame(struct writer *writer, struct thread_tables *tables, uint32_t node)
{
	const struct op_tree_site *site = op_call_tree_site(writer->export->tree, node);
	const struct op_profile_line *line = &writer->export->profile->lines.items[site->line];
	const char *file = writer->sources[site->function].file;
	int64_t function = add_function(writer, tables, site->function);
	int64_t symbol = add_symbol(writer, tables, site->host);
	// The format gives a function one file, so a line of any other would mislead.
	uint32_t number = file && !strcmp(file, line->file) ? line->line : 0;

	return add_row(&tables->frames, -1, site->inline_depth, site->category, 0, function, symbol,
		       0, line_cell(number), CELL_NULL);
}

static int64_t add_stack(struct writer *writer, struct thread_tables *tables, uint32_t leaf)
{
	uint64_t known = op_map_get(&tables->stack_of_node, leaf);
	int64_t stack = CELL_NULL;

	if (known)
		return (int64_t)known - 1;
	op_call_tree_path(writer->export->tree, leaf, &writer->path);
	op_vector_each(node, &writer->path) {
		known = op_map_get(&tables->stack_of_node, *node);
		if (known) {
			stack = (int64_t)known - 1;
			continue;
		}
		int64_t frame = add_frame(writer, tables, *node);
		stack = add_row(&tables->stacks, frame, stack);
		op_map_put(&tables->stack_of_node, *node, stack + 1);
	}
	return stack;
}

static void write_cell(struct op_json *json, int64_t cell)
{
	if (cell == CELL_NULL)
		op_json_null(json);
	else if (cell == CELL_TRUE || cell == CELL_FALSE)
		op_json_bool(json, cell == CELL_TRUE);
	else
		op_json_signed(json, cell);
}

static void write_table(struct op_json *json, const char *key, const struct op_intern *rows,
			const char *const *columns)
{
	op_json_begin_object(op_json_key(json, key));
	op_json_unsigned(op_json_key(json, "length"), op_intern_count(rows));
	for (size_t column = 0; columns[column]; column++) {
		op_json_begin_array(op_json_key(json, columns[column]));
		for (uint32_t id = 1; id <= op_intern_count(rows); id++)
			write_cell(json, ((const int64_t *)op_intern_get(rows, id))[column]);
		op_json_end_array(json);
	}
	op_json_end_object(json);
}

static void write_empty_list(struct op_json *json, const char *key)
{
	op_json_begin_array(op_json_key(json, key));
	op_json_end_array(json);
}

static void write_time(struct op_json *json, uint64_t nanoseconds)
{
	op_json_double(json, (double)nanoseconds / OP_MILLISECOND);
}

static void write_weights(struct writer *writer, const struct op_track *track)
{
	const struct op_export *export = writer->export;
	const struct op_event_info *event = &export->profile->events.items[export->event].info;
	bool sampled = event->flags & OP_EVENT_SAMPLED;
	bool timed = !sampled && event->unit == OP_UNIT_NANOSECONDS;
	const char *type = timed ? "tracing-ms" : "samples";
	struct op_json *json = &writer->json;

	op_json_string(op_json_key(json, "weightType"),
		       !sampled && event->unit == OP_UNIT_BYTES ? "bytes" : type);
	op_json_begin_array(op_json_key(json, "weight"));
	op_vector_each(moment, &track->moments) {
		double amount = sampled ? op_export_samples(export, moment->weight) :
					  op_export_quantity(export, moment->weight);

		op_json_double(json, timed ? amount / OP_MILLISECOND : amount);
	}
	op_json_end_array(json);
}

static void write_samples(struct writer *writer, struct thread_tables *tables,
			  const struct op_track *track)
{
	struct op_json *json = &writer->json;

	op_json_begin_object(op_json_key(json, "samples"));
	op_json_unsigned(op_json_key(json, "length"), track->moments.count);
	op_json_begin_array(op_json_key(json, "stack"));
	op_vector_each(moment, &track->moments)
		write_cell(json, add_stack(writer, tables, moment->node));
	op_json_end_array(json);
	op_json_begin_array(op_json_key(json, "time"));
	op_vector_each(moment, &track->moments)
		write_time(json, moment->time);
	op_json_end_array(json);
	write_weights(writer, track);
	op_json_end_object(json);
}

static void write_tables(struct op_json *json, const struct thread_tables *tables)
{
	write_table(json, "stackTable", &tables->stacks, COLUMNS("frame", "prefix"));
	write_table(json, "frameTable", &tables->frames,
		    COLUMNS("address", "inlineDepth", "category", "subcategory", "func",
			    "nativeSymbol", "innerWindowID", "line", "column"));
	write_table(json, "funcTable", &tables->functions,
		    COLUMNS("name", "isJS", "relevantForJS", "resource", "fileName", "lineNumber",
			    "columnNumber"));
	write_table(json, "resourceTable", &tables->resources,
		    COLUMNS("lib", "name", "host", "type"));
	write_table(json, "nativeSymbols", &tables->symbols,
		    COLUMNS("libIndex", "address", "name", "functionSize"));
	write_table(json, "markers", &(struct op_intern){ 0 },
		    COLUMNS("data", "name", "startTime", "endTime", "phase", "category"));
	op_json_begin_array(op_json_key(json, "stringArray"));
	for (uint32_t id = 1; id <= op_intern_count(&tables->strings); id++)
		op_json_string(json, op_intern_get(&tables->strings, id));
	op_json_end_array(json);
}

// The viewer needs ids to be unique, but the kernel reuses them and exec keeps them. So the second
// owner of 42 is "42.1".
static char *unique_id(struct op_map *uses, uint32_t id)
{
	uint32_t earlier = op_map_get(uses, id);

	op_map_put(uses, id, earlier + 1);
	return earlier ? op_format("%u.%u", id, earlier) : op_format("%u", id);
}

static void write_thread(struct writer *writer, const struct op_track *track, const char *pid,
			 const char *tid, bool is_main)
{
	op_auto(thread_tables) struct thread_tables tables = { 0 };
	struct op_json *json = &writer->json;

	op_json_begin_object(json);
	op_json_string(op_json_key(json, "name"), op_track_name(track));
	op_json_string(op_json_key(json, "processName"), track->process->comm);
	op_json_string(op_json_key(json, "processType"), "default");
	op_json_string(op_json_key(json, "pid"), pid);
	op_json_string(op_json_key(json, "tid"), tid);
	op_json_bool(op_json_key(json, "isMainThread"), is_main);
	op_json_unsigned(op_json_key(json, "processStartupTime"), 0);
	op_json_null(op_json_key(json, "processShutdownTime"));
	op_json_unsigned(op_json_key(json, "registerTime"), 0);
	op_json_null(op_json_key(json, "unregisterTime"));
	write_empty_list(json, "pausedRanges");
	write_samples(writer, &tables, track);
	write_tables(json, &tables);
	op_json_end_object(json);
}

static void write_threads(struct writer *writer)
{
	op_auto(op_map) struct op_map pids = { 0 };
	op_auto(op_map) struct op_map tids = { 0 };
	op_auto_free char *pid = NULL;

	op_json_begin_array(op_json_key(&writer->json, "threads"));
	op_vector_each(track, &writer->timeline.tracks) {
		bool first = !pid || track[-1].process != track->process;
		op_auto_free char *tid = unique_id(&tids, track->thread->info.tid);

		if (first) {
			free(pid);
			pid = unique_id(&pids, track->process->id.tgid);
		}
		write_thread(writer, track, pid, tid, first && op_track_is_main(track));
	}
	op_json_end_array(&writer->json);
}

static void write_library(struct op_json *json, const struct op_profile_image *image)
{
	op_auto(op_buffer) struct op_buffer id = { 0 };

	for (size_t i = 0; i < image->info.build_id.size; i++)
		op_buffer_printf(&id, "%02x", image->info.build_id.data[i]);
	op_json_begin_object(json);
	op_json_string(op_json_key(json, "name"), image->short_name);
	op_json_string(op_json_key(json, "path"), image->name);
	op_json_string(op_json_key(json, "debugName"), image->short_name);
	op_json_string(op_json_key(json, "debugPath"), image->name);
	op_json_string(op_json_key(json, "arch"), "");
	op_json_string(op_json_key(json, "breakpadId"), "");
	op_json_string(op_json_key(json, "codeId"), id.size ? op_buffer_as_text(&id) : NULL);
	op_json_end_object(json);
}

static void write_categories(struct op_json *json)
{
	op_json_begin_array(op_json_key(json, "categories"));
	for (size_t i = 0; i < OP_CATEGORIES; i++) {
		op_json_begin_object(json);
		op_json_string(op_json_key(json, "name"), op_category_styles[i].label);
		op_json_string(op_json_key(json, "color"), op_category_styles[i].hue);
		op_json_begin_array(op_json_key(json, "subcategories"));
		op_json_string(json, "Other");
		op_json_end_array(json);
		op_json_end_object(json);
	}
	op_json_end_array(json);
}

static void write_meta(struct writer *writer)
{
	struct op_json *json = &writer->json;

	op_json_begin_object(op_json_key(json, "meta"));
	op_json_unsigned(op_json_key(json, "version"), GECKO_VERSION);
	op_json_unsigned(op_json_key(json, "preprocessedProfileVersion"), PROCESSED_VERSION);
	op_json_string(op_json_key(json, "product"), op_export_title(writer->export));
	op_json_string(op_json_key(json, "importedFrom"), "opexport " PACKAGE_VERSION);
	write_time(op_json_key(json, "startTime"), writer->timeline.start);
	write_time(op_json_key(json, "interval"), writer->timeline.interval);
	op_json_unsigned(op_json_key(json, "processType"), 0);
	op_json_unsigned(op_json_key(json, "stackwalk"), 1);
	// Otherwise the viewer sends the libraries' names to a symbol server.
	op_json_bool(op_json_key(json, "symbolicated"), true);
	op_json_bool(op_json_key(json, "symbolicationNotSupported"), true);
	op_json_bool(op_json_key(json, "sourceCodeIsNotOnSearchfox"), true);
	write_empty_list(json, "markerSchema");
	write_categories(json);
	op_json_end_object(json);
}

void op_write_firefox(struct op_buffer *out, const struct op_export *export)
{
	const struct op_profile *profile = export->profile;
	op_auto(writer) struct writer writer = { .export = export,
						 .json = { .out = out, .line_depth = 2 },
						 .names.profile = profile,
						 .sources = op_function_sources(profile) };
	struct op_json *json = &writer.json;

	op_first_symbols(profile, &writer.symbols);
	op_timeline_build(&writer.timeline, export);
	op_json_begin_object(json);
	write_meta(&writer);
	op_json_begin_array(op_json_key(json, "libs"));
	op_each_id(id, &profile->images)
		write_library(json, &profile->images.items[id]);
	op_json_end_array(json);
	write_empty_list(json, "pages");
	write_threads(&writer);
	op_json_end_object(json);
}
