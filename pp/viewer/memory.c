#include "pp/viewer/memory.h"

enum { MOST_PROCESSES = 20 };

struct sized_track {
	const struct op_memory_track *track;
	uint64_t peak;
};

static int compare_tracks(const void *left, const void *right)
{
	const struct sized_track *a = left;
	const struct sized_track *b = right;

	return OP_COMPARE(b->peak, a->peak) ?: OP_COMPARE(a->track, b->track);
}

static uint64_t bucket_of(const struct op_page_tables *tables, const struct op_memory_point *point)
{
	return op_page_time(tables, point->time) / tables->step;
}

static void add_bucket(struct op_page_series *series, const struct op_memory_point *first,
		       const struct op_memory_point *end)
{
	const struct op_memory_point *peak = NULL;
	const struct op_memory_point *gap = NULL;

	for (const struct op_memory_point *point = first; point < end; point++) {
		if (!op_memory_is_value(point->value))
			gap = gap ?: point;
		else if (!peak || point->value > peak->value)
			peak = point;
	}
	for (const struct op_memory_point *point = first; point < end; point++)
		if (point == peak || point == gap || point + 1 == end)
			op_vector_push(&series->points, *point);
}

static void add_series(op_page_memory *memory, const struct op_page_tables *tables,
		       struct op_page_series added, const struct op_memory_series *series)
{
	if (!series)
		return;
	const struct op_memory_point *first = series->points.items;
	const struct op_memory_point *end = first + series->points.count;
	op_vector_each(point, &series->points) {
		if (point + 1 < end && bucket_of(tables, point + 1) == bucket_of(tables, point))
			continue;
		add_bucket(&added, first, point + 1);
		first = point + 1;
	}
	op_vector_push(memory, added);
}

void op_page_memory_build(op_page_memory *memory, struct op_page_tables *tables,
			  const struct op_page *page)
{
	const struct op_profile *profile = page->sides[0].profile;
	op_auto(op_vector) OP_VECTOR(struct sized_track) processes = { 0 };

	if (page->side_count > 1 || !tables->step)
		return;
	op_vector_each(track, &profile->memory.tracks) {
		const struct op_memory_series *resident =
			op_memory_find(track, OP_MEASURE_RESIDENT);

		if (track->owner.kind == OP_OWNER_MACHINE)
			add_series(memory, tables, (struct op_page_series){ .name = "used" },
				   op_memory_find(track, OP_MEASURE_USED));
		else if (resident)
			op_vector_push(
				&processes,
				(struct sized_track){ track, op_memory_summarize(resident).peak });
	}
	op_vector_sort(&processes, compare_tracks);
	if (processes.count > MOST_PROCESSES) {
		op_vector_push(&tables->reductions,
			       op_format("memory is shown for the %d largest of %zu processes",
					 MOST_PROCESSES, processes.count));
		processes.count = MOST_PROCESSES;
	}
	op_vector_each(sized, &processes) {
		uint32_t process =
			op_page_add_process(tables, page, profile, sized->track->process);

		add_series(memory, tables,
			   (struct op_page_series){ .process = process, .name = "resident" },
			   op_memory_find(sized->track, OP_MEASURE_RESIDENT));
		add_series(memory, tables,
			   (struct op_page_series){ .process = process, .name = "heap used" },
			   op_memory_find(sized->track, OP_MEASURE_HEAP_USED));
	}
}

void op_page_memory_cleanup(op_page_memory *memory)
{
	op_vector_each(series, memory)
		op_vector_cleanup(&series->points);
	op_vector_cleanup(memory);
}
