#include "pp/viewer/listings.h"

#include <inttypes.h>

#include "libop/base/map.h"
#include "libop/base/text.h"
#include "pp/annotate/assembly.h"
#include "pp/annotate/sources.h"
#include "pp/model/function_names.h"

enum {
	MOST_FUNCTIONS = 30,
	MOST_SYMBOLS = 3, // for each function
	MOST_ROWS = 2000, // in a listing
	MOST_COLUMNS = 300, // bytes in a row
	WHOLE_ROWS = 200, // a longer listing has only the rows around those with samples
	CONTEXT_ROWS = 4,
};

struct spot {
	uint32_t id; // of a function, a symbol or a location
	double heat;
};

typedef OP_VECTOR(struct spot) spots;

struct lister {
	struct op_page_listings *listings;
	const struct op_profile *profile;
	struct op_columns columns;
	struct op_annotation annotation;
	struct op_code_index index;
	struct op_sources *sources;
	struct op_function_names names;
	spots locations; // that have samples, hottest first
	struct op_page_place *places; // for each of the profile's locations
	struct op_intern marks;
	struct op_map stores; // by image
	struct op_map unreadable; // images
};

static void lister_cleanup(struct lister *lister)
{
	op_map_each(slot, &lister->stores)
		op_code_store_free(op_map_get_pointer(&lister->stores, slot->key));
	op_map_cleanup(&lister->stores);
	op_map_cleanup(&lister->unreadable);
	op_sources_cleanup(&lister->sources);
	op_code_index_cleanup(&lister->index);
	op_annotation_cleanup(&lister->annotation);
	op_columns_cleanup(&lister->columns);
	op_function_names_cleanup(&lister->names);
	op_vector_cleanup(&lister->locations);
	op_intern_cleanup(&lister->marks);
	free(lister->places);
}

static int compare_spots(const void *left, const void *right)
{
	const struct spot *a = left;
	const struct spot *b = right;

	return OP_COMPARE(b->heat, a->heat) ?: OP_COMPARE(a->id, b->id);
}

static uint32_t running_function(const struct op_profile *profile, uint32_t location)
{
	const struct op_profile_location *at = &profile->locations.items[location];

	return at->line ? profile->lines.items[at->line].function :
			  profile->symbols.items[at->symbol].function;
}

// The hottest functions; or, given one, the symbols that hold most of its samples.
static void find_hottest(const struct lister *lister, uint32_t function, size_t most, spots *found)
{
	const struct op_profile *profile = lister->profile;
	op_auto(op_map) struct op_map seen = { 0 };

	op_vector_each(location, &lister->locations) {
		uint32_t running = running_function(profile, location->id);
		uint32_t id = function ? profile->locations.items[location->id].symbol : running;

		if (function && running != function)
			continue;
		if (!op_map_get(&seen, id))
			op_map_put(&seen, id, op_vector_push(found, (struct spot){ id, 0 }) + 1);
		found->items[op_map_get(&seen, id) - 1].heat += location->heat;
	}
	op_vector_sort(found, compare_spots);
	found->count = OP_MIN(found->count, most);
}

static const char *keep(struct lister *lister, const char *text)
{
	return op_intern_string(&lister->listings->strings, text);
}

static uint32_t add_mark(struct lister *lister, uint32_t function, uint32_t symbol, uint64_t at)
{
	uint64_t key[] = { op_pair(function, symbol), at };

	return op_intern_add(&lister->marks, key, sizeof(key));
}

static void add_row(struct lister *lister, struct op_page_listing *listing, const char *label,
		    struct op_bytes text, uint32_t mark)
{
	op_auto(op_buffer) struct op_buffer cut = { 0 };

	op_buffer_add(&cut, text.data, OP_MIN(text.size, MOST_COLUMNS));
	if (text.size > MOST_COLUMNS)
		op_buffer_text(&cut, "…");
	op_vector_push(&listing->rows,
		       (struct op_page_row){ keep(lister, label),
					     keep(lister, op_buffer_as_text(&cut)), mark });
}

static bool is_near_mark(const struct op_page_listing *listing, size_t row, size_t reach)
{
	for (size_t i = row - OP_MIN(row, reach); i <= row + reach && i < listing->rows.count; i++)
		if (listing->rows.items[i].mark)
			return true;
	return false;
}

// Takes over the rows, and leaves out the cold stretches of a long listing.
static void add_listing(struct lister *lister, struct op_page_listing *whole)
{
	struct op_page_listing shown = { whole->function, whole->kind, whole->title, { 0 } };
	size_t marked = 0;
	bool skipping = false;

	op_vector_each(row, &whole->rows)
		marked += row->mark != 0;
	size_t reach = OP_MIN(CONTEXT_ROWS, MOST_ROWS / 2 / (marked + 1));
	for (size_t i = 0; i < whole->rows.count; i++) {
		bool wanted = whole->rows.count <= WHOLE_ROWS ||
			      (shown.rows.count < MOST_ROWS && is_near_mark(whole, i, reach));

		if (wanted)
			op_vector_push(&shown.rows, whole->rows.items[i]);
		else if (!skipping)
			op_vector_push(&shown.rows, (struct op_page_row){ "", "⋯", 0 });
		skipping = !wanted;
	}
	op_vector_cleanup(&whole->rows);
	op_vector_push(&lister->listings->list, shown);
}

// The function's line at a location, or NULL if it is not the one running there or has none.
static const struct op_profile_line *own_line(const struct op_profile *profile, uint32_t location,
					      uint32_t function)
{
	const struct op_profile_line *line =
		&profile->lines.items[profile->locations.items[location].line];

	return line->function == function && line->line && *line->file ? line : NULL;
}

// Lists the file of the function's hottest line.
static void list_source(struct lister *lister, uint32_t function)
{
	uint32_t image = lister->profile->functions.items[function].image;
	struct op_source_request request = { .images = &image, .image_count = 1 };
	op_auto(op_map) struct op_map marks = { 0 };
	uint32_t first = UINT32_MAX;

	op_vector_each(location, &lister->locations) {
		const struct op_profile_line *line =
			own_line(lister->profile, location->id, function);

		if (!line || (request.name && !op_equal(request.name, line->file)))
			continue;
		request.name = line->file;
		request.last_line = OP_MAX(request.last_line, line->line);
		first = OP_MIN(first, OP_MIN(line->line, line->function_line ?: line->line));
		lister->places[location->id].line = add_mark(lister, function, 0, line->line);
		op_map_put(&marks, line->line, lister->places[location->id].line);
	}
	if (!request.name)
		return;
	const op_source_lines *lines = &op_sources_get(lister->sources, &request)->lines;
	if (lines->count < request.last_line)
		return;
	struct op_page_listing listing = { function, "source", request.name, { 0 } };
	size_t last = OP_MIN((size_t)request.last_line + CONTEXT_ROWS, lines->count);
	for (size_t line = first > CONTEXT_ROWS ? first - CONTEXT_ROWS : 1; line <= last; line++) {
		op_auto_free char *label = op_format("%zu", line);

		add_row(lister, &listing, label, lines->items[line - 1], op_map_get(&marks, line));
	}
	add_listing(lister, &listing);
}

// NULL if the image has no code to read. The page then says that the assembly was not found.
static struct op_code_store *store_of(struct lister *lister, uint32_t image)
{
	struct op_code_store *store = op_map_get_pointer(&lister->stores, image);

	if (store || op_map_get(&lister->unreadable, image))
		return store;
	op_auto(op_error) struct op_error *error =
		op_code_store_open(&lister->annotation, image, &store);
	if (error) {
		op_map_put(&lister->unreadable, image, true);
		return NULL;
	}
	op_map_put_pointer(&lister->stores, image, store);
	return store;
}

static const char *assembly_title(struct lister *lister, uint32_t function, uint32_t id)
{
	const struct op_profile_symbol *symbol = &lister->profile->symbols.items[id];
	op_auto(op_buffer) struct op_buffer title = { 0 };

	op_buffer_printf(&title, "%s%s", symbol->function == function ? "" : "inlined in ",
			 op_function_names_get(&lister->names, symbol->function, OP_NAME_SHORT));
	if (symbol->tier)
		op_buffer_printf(&title, ", tier %u", symbol->tier);
	return keep(lister, op_buffer_as_text(&title));
}

static void add_instruction(struct lister *lister, struct op_page_listing *listing,
			    const struct op_assembly *assembly,
			    const struct op_instruction *instruction, uint32_t mark)
{
	op_auto_free char *label = op_format("%" PRIx64, instruction->address);
	op_auto(op_buffer) struct op_buffer text = { 0 };

	op_buffer_printf(&text, "%-40s", instruction->text);
	if (instruction->position && (instruction == assembly->instructions.items ||
				      instruction->position != instruction[-1].position)) {
		const struct op_code_position *position =
			op_assembly_position(assembly, instruction->position);
		const char *slash = strrchr(position->file, '/');

		if (position->line)
			op_buffer_printf(&text, " ; %s:%u", slash ? slash + 1 : position->file,
					 position->line);
	}
	while (text.size && text.data[text.size - 1] == ' ')
		text.size--;
	add_row(lister, listing, label, op_buffer_bytes(&text), mark);
}

static void list_assembly(struct lister *lister, uint32_t function, const struct op_hot_symbol *hot)
{
	const struct op_assembly_options options = { .demangle = true, .native_positions = true };
	op_auto(op_assembly) struct op_assembly assembly = { 0 };
	struct op_code_store *store = store_of(lister, hot->image);

	if (!store || !lister->profile->symbols.items[hot->symbol].size)
		return;
	op_auto(op_error) struct op_error *error =
		op_assembly_gather(&assembly, &lister->annotation, store, hot, &options);
	if (error || assembly.lacks_bytes)
		return;
	struct op_page_listing listing = {
		function, "assembly", assembly_title(lister, function, hot->symbol), { 0 }
	};
	size_t spot = 0;
	op_vector_each(instruction, &assembly.instructions) {
		uint64_t end = instruction->address + instruction->bytes.size - assembly.address;
		uint32_t mark = 0;

		for (; spot < hot->spots.count && hot->spots.items[spot].offset < end; spot++) {
			mark = add_mark(lister, 0, hot->symbol, instruction->address);
			lister->places[hot->spots.items[spot].location].instruction = mark;
		}
		add_instruction(lister, &listing, &assembly, instruction, mark);
	}
	add_listing(lister, &listing);
}

static void list_function(struct lister *lister, uint32_t function)
{
	op_auto(op_vector) spots symbols = { 0 };

	list_source(lister, function);
	find_hottest(lister, function, MOST_SYMBOLS, &symbols);
	op_vector_each(symbol, &symbols)
		op_vector_each(hot, &lister->index.symbols)
			if (hot->symbol == symbol->id)
				list_assembly(lister, function, hot);
}

static void find_locations(struct lister *lister)
{
	op_each_id(id, &lister->profile->locations) {
		double heat = op_annotation_heat(&lister->annotation,
						 op_sums_row(&lister->annotation.locations, id));

		if (heat > 0)
			op_vector_push(&lister->locations, (struct spot){ id, heat });
	}
	op_vector_sort(&lister->locations, compare_spots);
}

void op_page_listings_build(struct op_page_listings *listings, const struct op_page *page)
{
	const struct op_profile *profile = page->sides[page->side_count - 1].profile;
	const struct op_source_places places = { .system_root = page->search.root };
	op_auto(op_vector) spots functions = { 0 };
	op_auto(lister) struct lister lister = {
		.listings = listings,
		.profile = profile,
		.annotation = { .profile = profile,
				.columns = &lister.columns,
				.search = page->search,
				.warn = page->warn },
		.names.profile = profile,
		.places = op_alloc(profile->locations.count, sizeof(*lister.places)),
	};

	if (!profile->samples.count)
		return;
	struct op_error *error = op_columns_split(&lister.columns, profile,
						  OP_MERGE_CPU | OP_MERGE_TID | OP_MERGE_TGID);
	if (error) {
		page->warn(op_error_context(error, "the page has no source or assembly"));
		return;
	}
	op_annotation_prepare(&lister.annotation);
	op_code_index_build(&lister.index, &lister.annotation, 0);
	lister.sources = op_sources_new(&lister.annotation, &places);
	find_locations(&lister);
	find_hottest(&lister, 0, MOST_FUNCTIONS, &functions);
	op_vector_each(function, &functions)
		list_function(&lister, function->id);

	listings->place_of = op_alloc(profile->locations.count, sizeof(*listings->place_of));
	op_vector_each(location, &lister.locations) {
		const struct op_page_place *place = &lister.places[location->id];

		if (place->line || place->instruction)
			listings->place_of[location->id] =
				op_intern_add(&listings->places, place, sizeof(*place));
	}
}

void op_page_listings_cleanup(struct op_page_listings *listings)
{
	op_vector_each(listing, &listings->list)
		op_vector_cleanup(&listing->rows);
	op_vector_cleanup(&listings->list);
	op_intern_cleanup(&listings->places);
	op_intern_cleanup(&listings->strings);
	free(listings->place_of);
}
