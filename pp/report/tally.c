#include "pp/report/tally.h"

#include "libop/base/intern.h"
#include "libop/base/map.h"
#include "libop/base/text.h"

struct op_error *op_sort_parse(const char *word, struct op_sort_order *order)
{
	static const char *const words[OP_SORT_KEYS] = { "sample", "image", "app-name",
							 "symbol", "debug", "vma" };
	enum op_sort_key key = 0;

	while (key < OP_SORT_KEYS && !op_equal(word, words[key]))
		key++;
	if (key == OP_SORT_KEYS)
		return op_error_new(
			"cannot sort by '%s'; use sample, image, app-name, symbol, debug or vma",
			word);
	for (size_t i = 0; i < order->count; i++)
		if (order->keys[i] == key)
			return NULL;
	order->keys[order->count++] = key;
	return NULL;
}

static struct op_code_place symbol_place(const struct op_profile_symbol *symbol)
{
	return (struct op_code_place){ symbol->address, symbol->file, symbol->line };
}

struct op_code_place *op_function_places(const struct op_profile *profile)
{
	struct op_code_place *places = op_alloc(profile->functions.count, sizeof(*places));
	op_auto_free uint64_t *counts = op_alloc(profile->symbols.count, sizeof(*counts));
	op_auto_free uint64_t *most = op_alloc(profile->functions.count, sizeof(*most));

	for (size_t i = 0; i < profile->functions.count; i++)
		places[i].file = "";
	// A function that was only ever inlined has no address.
	op_vector_each(line, &profile->lines) {
		struct op_code_place *place = &places[line->function];
		// Imports may not say where a function begins, so its first sampled line stands in.
		uint32_t first = line->function_line ?: line->line;

		if (!place->line || (first && first < place->line))
			*place = (struct op_code_place){ 0, line->file, first };
	}
	op_vector_each(sample, &profile->samples)
		op_weight_add(&counts[op_sample_leaf(profile, sample)->symbol], sample->count);
	for (size_t id = 1; id < profile->symbols.count; id++) {
		const struct op_profile_symbol *symbol = &profile->symbols.items[id];

		if (counts[id] >= most[symbol->function]) {
			most[symbol->function] = counts[id];
			places[symbol->function].address = symbol->address;
			if (symbol->line || !places[symbol->function].line)
				places[symbol->function] = symbol_place(symbol);
		}
	}
	return places;
}

// Processes are one application if they run one executable or, lacking that, have one comm.
// An application's number is its image, or lies past the images.
static void number_applications(const struct op_profile *profile, op_u32_vector *applications)
{
	op_auto(op_map) struct op_map by_comm = { 0 };

	op_vector_each(process, &profile->processes) {
		// A profile holds one copy of each string.
		uintptr_t comm = *process->info.comm ? (uintptr_t)process->info.comm : 0;

		if (!process->info.executable && !op_map_get(&by_comm, comm))
			op_map_put(&by_comm, comm, profile->images.count + by_comm.count);
		op_vector_push(applications,
			       process->info.executable ?: op_map_get(&by_comm, comm));
	}
}

static const char *image_name(const struct op_profile *profile, uint32_t image, bool full_path)
{
	return full_path ? profile->images.items[image].name :
			   profile->images.items[image].short_name;
}

static void name_row(struct op_tally_row *row, const struct op_profile *profile, uint32_t process,
		     bool full_paths)
{
	row->executable = row->application < profile->images.count ? row->application : 0;
	row->application_name = row->executable ? image_name(profile, row->executable, full_paths) :
						  op_application_name(profile, process, full_paths);
	row->image_name = image_name(profile, row->image, full_paths);
	row->function_name = op_function_name(profile, row->location ? 0 : row->function);
}

static struct op_code_place place_of(const struct op_tally_row *row,
				     const struct op_profile *profile,
				     const struct op_code_place *functions)
{
	const struct op_profile_location *location = &profile->locations.items[row->location];
	const struct op_profile_line *line = &profile->lines.items[location->line];
	const struct op_profile_symbol *symbol = &profile->symbols.items[row->symbol];
	bool interpreted = symbol->origin == OP_ORIGIN_INTERPRETED;

	if (row->location)
		return (struct op_code_place){ interpreted ? location->offset : location->address,
					       line->file, line->line };
	return row->symbol && symbol->function == row->function ? symbol_place(symbol) :
								  functions[row->function];
}

static int compare_by(const struct op_tally_row *a, const struct op_tally_row *b,
		      enum op_sort_key key)
{
	switch (key) {
	case OP_SORT_SAMPLE:
		return OP_COMPARE(b->weights[0], a->weights[0]);
	case OP_SORT_IMAGE:
		return strcmp(a->image_name, b->image_name);
	case OP_SORT_APPLICATION:
		return strcmp(a->application_name, b->application_name);
	case OP_SORT_SYMBOL:
		return strcmp(a->function_name, b->function_name);
	case OP_SORT_SOURCE:
		return strcmp(a->place.file, b->place.file) ?:
			       OP_COMPARE(a->place.line, b->place.line);
	default:
		return OP_COMPARE(a->place.address, b->place.address);
	}
}

int op_tally_compare(const struct op_tally_row *a, const struct op_tally_row *b,
		     const struct op_sort_order *order)
{
	int result = 0;

	for (size_t i = 0; !result && i < order->count; i++)
		result = compare_by(a, b, order->keys[i]);
	for (enum op_sort_key key = 0; !result && key < OP_SORT_KEYS; key++)
		result = compare_by(a, b, key);
	result = result ?:
			  OP_COMPARE(op_pair(a->application, a->image),
				     op_pair(b->application, b->image));
	result = result ?:
			  OP_COMPARE(op_pair(a->function, a->symbol),
				     op_pair(b->function, b->symbol));
	return order->reversed ? -result : result;
}

static int compare_rows(const void *left, const void *right, void *order)
{
	return op_tally_compare(left, right, order);
}

void op_tally_count(struct op_tally *tally, const struct op_profile *profile,
		    const struct op_columns *columns, enum op_grouping grouping,
		    const struct op_view_options *options)
{
	op_auto(op_vector) op_u32_vector applications = { 0 };
	op_auto(op_intern) struct op_intern keys = { 0 };
	op_auto_free struct op_code_place *places = op_function_places(profile);

	number_applications(profile, &applications);
	op_vector_each(sample, &profile->samples) {
		uint32_t function = op_sample_function(profile, sample, options->inlined);
		uint32_t image = profile->functions.items[function].image;
		uint32_t process = op_sample_process(profile, sample);
		uint32_t location = profile->nodes.items[sample->node].location;
		struct op_tally_row row = {
			.group = options->group_of_context ?
					 options->group_of_context[sample->context] :
					 0,
			.application =
				options->merge_libraries ? image : applications.items[process],
			.image = grouping >= OP_BY_IMAGE ? image : 0,
			.function = grouping >= OP_BY_FUNCTION ? function : 0,
			.symbol = grouping >= OP_BY_SYMBOL ?
					  profile->locations.items[location].symbol :
					  0,
			.location = grouping >= OP_BY_LOCATION ? location : 0,
		};
		const uint32_t key[] = { row.group, row.application, row.function ?: row.image,
					 row.location ?: row.symbol };
		uint32_t id = op_intern_add(&keys, key, sizeof(key));

		if (id > tally->rows.count) {
			row.weights = op_alloc(columns->list.count, sizeof(*row.weights));
			row.place = place_of(&row, profile, places);
			name_row(&row, profile, process, options->full_paths);
			op_vector_push(&tally->rows, row);
		}
		op_weight_add(&tally->rows.items[id - 1].weights[op_sample_column(columns, sample)],
			      sample->weight);
	}
	if (tally->rows.count)
		qsort_r(tally->rows.items, tally->rows.count, sizeof(*tally->rows.items),
			compare_rows, (void *)&options->order);
}

void op_tally_cleanup(struct op_tally *tally)
{
	op_vector_each(row, &tally->rows) {
		free(row->function_name);
		free(row->weights);
	}
	op_vector_cleanup(&tally->rows);
}
