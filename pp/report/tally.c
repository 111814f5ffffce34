#include "pp/report/tally.h"

#include "libop/base/map.h"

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
	row->function_name = op_function_name(profile, row->function);
}

static int compare_rows(const void *left, const void *right)
{
	const struct op_tally_row *a = left;
	const struct op_tally_row *b = right;
	int order = OP_COMPARE(b->weights[0], a->weights[0]);

	order = order ?: strcmp(a->image_name, b->image_name);
	order = order ?: strcmp(a->application_name, b->application_name);
	order = order ?: strcmp(a->function_name, b->function_name);
	order = order ?: OP_COMPARE(a->application, b->application);
	return order ?: OP_COMPARE(op_pair(a->image, a->function), op_pair(b->image, b->function));
}

void op_tally_count(struct op_tally *tally, const struct op_profile *profile,
		    const struct op_columns *columns, enum op_grouping grouping,
		    const struct op_view_options *options)
{
	op_auto(op_vector) op_u32_vector applications = { 0 };
	op_auto(op_map) struct op_map rows = { 0 };

	number_applications(profile, &applications);
	op_vector_each(sample, &profile->samples) {
		uint32_t function = op_sample_function(profile, sample, options->inlined);
		uint32_t image = profile->functions.items[function].image;
		uint32_t process = op_sample_process(profile, sample);
		struct op_tally_row row = {
			.application =
				options->merge_libraries ? image : applications.items[process],
			.image = grouping >= OP_BY_IMAGE ? image : 0,
			.function = grouping == OP_BY_FUNCTION ? function : 0,
		};
		uint64_t key = op_pair(row.application, row.function ?: row.image);
		uint64_t *weights = op_map_get_pointer(&rows, key);

		if (!weights) {
			weights = row.weights = op_alloc(columns->list.count, sizeof(*weights));
			name_row(&row, profile, process, options->full_paths);
			op_vector_push(&tally->rows, row);
			op_map_put_pointer(&rows, key, weights);
		}
		op_weight_add(&weights[op_sample_column(columns, sample)], sample->weight);
	}
	op_vector_sort(&tally->rows, compare_rows);
}

void op_tally_cleanup(struct op_tally *tally)
{
	op_vector_each(row, &tally->rows) {
		free(row->function_name);
		free(row->weights);
	}
	op_vector_cleanup(&tally->rows);
}
