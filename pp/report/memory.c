#include "pp/report/memory.h"

#include <inttypes.h>
#include <math.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/base/units.h"

enum { FIGURES = 4 }; // start, end, average and peak
enum { TEXTS = 5 }; // the fields that follow them in a table for people
enum { MOST_FILES = 5 }; // of one process, in a table for people

// The machine or a process, and the tracks of its threads, which follow its own.
struct group {
	const struct op_memory_track *track;
	size_t count;
	const struct op_memory_series *main; // or NULL
	struct op_memory_statistics statistics;
};

struct report {
	struct op_table *table;
	const struct op_profile *profile;
	const struct op_memory_view *view;
};

static void add_fields(const struct report *report)
{
	static const char *const figures[FIGURES] = { "start", "end", "average", "peak" };
	static const char *const texts[TEXTS] = { "peak at", "growth", "pid", "name", "measure" };
	struct op_table *table = report->table;

	for (size_t i = 0; i < FIGURES; i++)
		op_table_add_field(table,
				   report->view->for_people ? OP_FIELD_TEXT : OP_FIELD_NUMBER,
				   figures[i], figures[i]);
	if (report->view->for_people) {
		for (size_t i = 0; i < OP_LENGTH(texts); i++)
			op_table_add_field(table, OP_FIELD_TEXT, texts[i], NULL);
		return;
	}
	op_table_add_field(table, OP_FIELD_NUMBER, NULL, "peak_at_ns");
	op_table_add_field(table, OP_FIELD_CHANGE, NULL, "growth_per_second");
	op_table_add_field(table, OP_FIELD_NUMBER, NULL, "covered_ns");
	op_table_add_field(table, OP_FIELD_OPTIONAL, NULL, "tgid");
	op_table_add_field(table, OP_FIELD_OPTIONAL, NULL, "tid");
	static const char *const keys[] = { "owner",   "name",	    "cgroup",
					    "measure", "qualifier", "unit" };
	for (size_t i = 0; i < OP_LENGTH(keys); i++)
		op_table_add_field(table, OP_FIELD_TEXT, NULL, keys[i]);
}

static const char *kept(const struct report *report, char *owned)
{
	const char *copy = op_table_string(report->table, owned);

	free(owned);
	return copy;
}

static char *format_amount(enum op_unit unit, uint64_t amount)
{
	if (unit == OP_UNIT_COUNT)
		return op_format("%" PRIu64, amount);
	return op_strdup(unit == OP_UNIT_BYTES ? op_format_size(amount).text :
						 op_format_duration(amount).text);
}

static char *format_growth(enum op_unit unit, double growth)
{
	if (isnan(growth))
		return op_strdup("-");
	if (unit == OP_UNIT_COUNT)
		return op_format("%+.2f/s", growth);
	uint64_t amount = (uint64_t)fmin(fabs(growth) + 0.5, 0x1p63);
	op_auto_free char *text = format_amount(unit, amount);
	return op_format("%s%s/s", !amount ? "" : growth < 0 ? "-" : "+", text);
}

static uint64_t since_start(const struct report *report, uint64_t time)
{
	return time - OP_MIN(time, report->profile->memory.start);
}

static void fill_for_people(const struct report *report, union op_cell *cell, uint32_t depth,
			    const struct op_memory_owner *owner,
			    const struct op_memory_series *series,
			    const struct op_memory_statistics *statistics)
{
	const char *name = owner->kind == OP_OWNER_MACHINE ? "(machine)" : owner->name;
	bool is_path = *series->qualifier == '/' && !report->view->full_paths;
	uint32_t id = owner->tid ?: owner->process.tgid;
	bool repeated = depth == 1;

	cell++->text = op_table_string(
		report->table, op_format_duration(since_start(report, statistics->peak_time)).text);
	cell++->text =
		kept(report, format_growth(op_measure_unit(series->measure), statistics->growth));
	cell++->text = id && !repeated ? kept(report, op_format("%" PRIu32, id)) : "";
	cell++->text = repeated ? "" : kept(report, op_format("%s%s", depth ? "  " : "", name));
	cell->text = kept(report,
			  op_format("%s%s%s%s", depth ? "  " : "", op_measure_name(series->measure),
				    *series->qualifier ? " " : "",
				    is_path ? op_basename(series->qualifier) : series->qualifier));
}

static void fill_for_programs(const struct report *report, union op_cell *cell,
			      const struct op_memory_owner *owner,
			      const struct op_memory_series *series,
			      const struct op_memory_statistics *statistics)
{
	static const char *const units[] = { [OP_UNIT_COUNT] = "count",
					     [OP_UNIT_NANOSECONDS] = "nanoseconds",
					     [OP_UNIT_BYTES] = "bytes" };

	cell++->amount = since_start(report, statistics->peak_time);
	cell++->percent = statistics->growth;
	cell++->amount = statistics->covered;
	cell++->amount = owner->process.tgid ?: OP_ABSENT;
	cell++->amount = owner->tid ?: OP_ABSENT;
	cell++->text = op_memory_owner_kind_name(owner->kind);
	cell++->text = owner->name;
	cell++->text = owner->cgroup;
	cell++->text = op_measure_name(series->measure);
	cell++->text = series->qualifier;
	cell->text = units[op_measure_unit(series->measure)];
}

static void add_row(const struct report *report, uint32_t depth,
		    const struct op_memory_owner *owner, const struct op_memory_series *series,
		    const struct op_memory_statistics *statistics)
{
	const uint64_t figures[FIGURES] = { statistics->start, statistics->end, statistics->average,
					    statistics->peak };
	union op_cell *cells = op_table_add_row(report->table, !!depth);

	for (size_t i = 0; i < FIGURES; i++) {
		if (report->view->for_people)
			cells[i].text = kept(report, format_amount(op_measure_unit(series->measure),
								   figures[i]));
		else
			cells[i].amount = figures[i];
	}
	if (report->view->for_people)
		fill_for_people(report, cells + FIGURES, depth, owner, series, statistics);
	else
		fill_for_programs(report, cells + FIGURES, owner, series, statistics);
}

// The kernel's mark catches a spike between two readings. But it may date from before the trace,
// unless it rose during it or the process started with it.
static void take_kernels_peak(const struct op_profile *profile, struct group *group)
{
	const struct op_memory_series *series = op_memory_find(group->track, OP_MEASURE_PEAK);

	if (!series)
		return;
	struct op_memory_statistics mark = op_memory_summarize(series);
	bool within = mark.peak > mark.start ||
		      op_equal(op_profile_property(profile, OP_PROPERTY_SCOPE), "command");
	if (within && mark.peak > group->statistics.peak) {
		group->statistics.peak = mark.peak;
		group->statistics.peak_time = mark.peak_time;
	}
}

static struct group make_group(const struct op_profile *profile,
			       const struct op_memory_track *track)
{
	struct group group = { .track = track,
			       .main = op_memory_find(track, track->process ? OP_MEASURE_RESIDENT :
									      OP_MEASURE_USED) };

	// Of a process that ended before its first reading, only the peak is known.
	if (!group.main)
		group.main = op_memory_find(track, OP_MEASURE_PEAK);
	if (group.main) {
		group.statistics = op_memory_summarize(group.main);
		take_kernels_peak(profile, &group);
	}
	return group;
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = left;
	const struct group *b = right;

	return OP_COMPARE(!!a->track->process, !!b->track->process)	  ?:
		       OP_COMPARE(b->statistics.peak, a->statistics.peak) ?:
		       OP_COMPARE(a->track, b->track);
}

static bool is_file(const struct op_memory_series *series)
{
	return series->measure == OP_MEASURE_REGION && *series->qualifier == '/';
}

struct sized_file {
	const struct op_memory_series *series;
	struct op_memory_statistics statistics;
};

static int compare_files(const void *left, const void *right)
{
	const struct sized_file *a = left;
	const struct sized_file *b = right;

	return OP_COMPARE(b->statistics.peak, a->statistics.peak) ?:
								    OP_COMPARE(a->series, b->series);
}

// A process may map hundreds of files, most of them small.
static void add_largest_files(const struct report *report, const struct op_memory_track *track)
{
	op_auto(op_vector) OP_VECTOR(struct sized_file) files = { 0 };

	op_vector_each(series, &track->series)
		if (is_file(series))
			op_vector_push(&files,
				       (struct sized_file){ series, op_memory_summarize(series) });
	op_vector_sort(&files, compare_files);
	// A note in place of one file would save nothing.
	size_t shown = files.count > MOST_FILES + 1 ? MOST_FILES : files.count;
	for (size_t i = 0; i < shown; i++)
		add_row(report, 1, &track->owner, files.items[i].series,
			&files.items[i].statistics);
	if (shown == files.count)
		return;
	union op_cell *cells = op_table_add_row(report->table, 1);
	for (size_t i = 0; i < FIGURES + TEXTS; i++)
		cells[i].text = "";
	cells[FIGURES + TEXTS - 1].text =
		kept(report, op_format("  and %zu smaller files", files.count - shown));
}

static void add_group(const struct report *report, const struct group *group)
{
	bool headed = group->main;

	if (headed)
		add_row(report, 0, &group->track->owner, group->main, &group->statistics);
	for (const struct op_memory_track *track = group->track;
	     track < group->track + group->count; track++) {
		bool files_added = false;

		op_vector_each(series, &track->series) {
			if (series == group->main ||
			    (!report->view->details && series->measure != OP_MEASURE_HEAP_USED))
				continue;
			if (report->view->for_people && is_file(series)) {
				if (!files_added)
					add_largest_files(report, track);
				files_added = true;
				continue;
			}
			struct op_memory_statistics statistics = op_memory_summarize(series);
			// A thread's rows, at 2, keep their own name.
			uint32_t depth = track->owner.kind == OP_OWNER_THREAD ? 2 : 1;

			add_row(report, headed ? depth : 0, &track->owner, series, &statistics);
			headed = true;
		}
	}
}

void op_memory_table(struct op_table *table, const struct op_profile *profile,
		     const struct op_memory_view *view)
{
	op_auto(op_vector) OP_VECTOR(struct group) groups = { 0 };
	const struct report report = { table, profile, view };

	add_fields(&report);
	op_vector_each(track, &profile->memory.tracks) {
		if (!groups.count || track->owner.kind != OP_OWNER_THREAD ||
		    track->process != op_vector_last(&groups).track->process)
			op_vector_push(&groups, make_group(profile, track));
		op_vector_last(&groups).count++;
	}
	op_vector_sort(&groups, compare_groups);
	op_vector_each(group, &groups)
		add_group(&report, group);
}
