#include "pp/model/memory_load.h"

#include <fcntl.h>

#include "libop/session/layout.h"
#include "libop/session/memory_reader.h"
#include "pp/model/slice_choice.h"

// A slice continues the last one's series if it starts within this many periods.
enum { JOINED_PERIODS = 3 };

// What one slice holds of a series.
struct op_memory_piece {
	size_t track;
	struct op_memory_series series;
};

static size_t add_track(struct op_memory_loader *loader, struct op_slice *slice,
			struct op_memory_owner owner)
{
	struct op_profile *profile = slice->profile;
	uint32_t process = 0;

	if (owner.kind == OP_OWNER_MACHINE)
		owner.name = op_profile_property(profile, OP_PROPERTY_HOST);
	else
		process = op_profile_add_process(profile, slice->boot_id, &owner.process);
	owner.name = op_profile_string(profile, owner.name);
	owner.cgroup = op_profile_string(profile, owner.cgroup);
	owner.executable = op_profile_string(profile, owner.executable);

	const uint64_t key[] = { owner.kind, process ?: (uintptr_t)owner.name, owner.tid,
				 owner.thread_start };
	size_t index = op_intern_add(&loader->owners, key, sizeof(key)) - 1;
	op_vector_extend(&profile->memory.tracks, index + 1);
	profile->memory.tracks.items[index].owner = owner;
	profile->memory.tracks.items[index].process = process;
	return index;
}

static void add_piece(struct op_memory_loader *loader, struct op_slice *slice, size_t track,
		      struct op_stored_series *stored, uint64_t end)
{
	struct op_memory_series series = { stored->measure,
					   op_profile_string(slice->profile, stored->qualifier),
					   stored->points };
	uint64_t latest = 0;

	stored->points = (op_memory_points){ 0 };
	if (op_vector_last(&series.points).value != OP_MEMORY_END)
		op_vector_push(&series.points, (struct op_memory_point){ end, OP_MEMORY_END });
	// The wall clock can be set back.
	op_vector_each(point, &series.points) {
		uint64_t time = op_slice_wall_time(slice, point->time);

		point->time = latest = OP_MAX(time, latest);
	}
	op_vector_push(&loader->pieces, (struct op_memory_piece){ track, series });
}

static struct op_error *add_file(struct op_memory_loader *loader, struct op_slice *slice)
{
	op_auto(op_memory_file) struct op_memory_file file = { 0 };
	op_auto(op_vector) op_u64_vector tracks = { 0 };
	struct op_memory_trace *trace = &slice->profile->memory;

	OP_TRY(op_memory_file_read(&file, slice->dir, OP_MEMORY_FILE));
	if (!slice->anchors.count)
		return op_error_new("left out " OP_MEMORY_FILE
				    ", since the slice's clock was lost");
	struct op_time_range range = slice->profile->recording.range;
	if (op_range_is_set(range)) {
		struct op_time_range kept = op_range_on_clock(range, slice->anchors.items[0]);

		op_memory_file_clip(&file, kept.from, kept.to);
	}
	if (!file.start)
		return op_take(&file.damage);
	uint64_t start = op_slice_wall_time(slice, file.start);
	uint64_t end = op_slice_wall_time(slice, file.end);
	trace->start = trace->start ? OP_MIN(trace->start, start) : start;
	trace->end = OP_MAX(trace->end, OP_MAX(start, end));
	trace->period = OP_MAX(trace->period, file.period);
	// A range leaves out the owners that had gone by then, or had not come.
	op_auto_free bool *present = op_alloc(file.owners.count + 1, sizeof(bool));
	op_vector_each(stored, &file.series)
		present[OP_MIN(stored->owner, file.owners.count)] |= stored->points.count > 0;
	for (size_t i = 0; i < file.owners.count; i++)
		op_vector_push(&tracks, present[i] || !op_range_is_set(range) ?
						add_track(loader, slice, file.owners.items[i]) :
						0);
	op_vector_each(stored, &file.series)
		if (stored->points.count && stored->owner < tracks.count)
			add_piece(loader, slice, tracks.items[stored->owner], stored, file.end);
	return op_take(&file.damage);
}

void op_memory_loader_add(struct op_memory_loader *loader, struct op_slice *slice)
{
	unsigned detail = slice->options->detail;

	if (!(detail & (OP_LOAD_MEMORY | OP_LOAD_FOR_SUM)) ||
	    faccessat(slice->dir, OP_MEMORY_FILE, F_OK, 0))
		return;
	if (detail & OP_LOAD_MEMORY)
		op_slice_warn(slice, add_file(loader, slice));
	else if (!loader->warned)
		op_slice_warn(slice,
			      op_error_new("the memory trace is left out, since a sum has no "
					   "times; 'opreport --memory' reads the original"));
	loader->warned = true;
}

static int compare_series(const struct op_memory_series *a, const struct op_memory_series *b)
{
	return OP_COMPARE(a->measure, b->measure) ?: strcmp(a->qualifier, b->qualifier);
}

static int compare_pieces(const void *left, const void *right)
{
	const struct op_memory_piece *a = left;
	const struct op_memory_piece *b = right;

	return OP_COMPARE(a->track, b->track)		      ?:
		       compare_series(&a->series, &b->series) ?:
		       OP_COMPARE(a->series.points.items->time, b->series.points.items->time);
}

// Where two recordings overlap, the one that started first holds.
static void join(op_memory_points *points, const op_memory_points *later, uint64_t period)
{
	uint64_t end = op_vector_last(points).time;
	uint64_t start = OP_MAX(later->items->time, end);

	if (op_vector_last(later).time < end)
		return;
	if ((start - end) / JOINED_PERIODS <= period)
		points->count--;
	else
		op_vector_last(points).value = OP_MEMORY_GAP;
	op_vector_each(point, later) {
		bool overlapped = point < &op_vector_last(later) && point[1].time < end;

		if (!overlapped && point->value != op_vector_last(points).value)
			op_vector_push(points, (struct op_memory_point){ OP_MAX(point->time, end),
									 point->value });
	}
}

static int compare_tracks(const void *left, const void *right)
{
	const struct op_memory_track *a = left;
	const struct op_memory_track *b = right;

	return OP_COMPARE(a->process, b->process)				?:
		       OP_COMPARE(a->owner.kind, b->owner.kind)			?:
		       OP_COMPARE(a->owner.tid, b->owner.tid)			?:
		       OP_COMPARE(a->owner.thread_start, b->owner.thread_start) ?:
		       strcmp(a->owner.name, b->owner.name);
}

// A process that has no samples is known only from the trace.
static void describe_process(struct op_profile *profile, const struct op_memory_track *track)
{
	const struct op_process_info *known = &profile->processes.items[track->process].info;
	struct op_process_info info = { .comm = *known->comm ? "" : track->owner.name,
					.command = "",
					.cgroup = *known->cgroup ? "" : track->owner.cgroup };

	if (!known->executable && *track->owner.executable)
		info.executable = op_profile_add_image(
			profile, &(struct op_image_info){ .path = track->owner.executable });
	op_profile_describe_process(profile, track->process, &info);
}

void op_memory_loader_finish(struct op_memory_loader *loader, struct op_profile *profile)
{
	struct op_memory_trace *trace = &profile->memory;

	op_vector_sort(&loader->pieces, compare_pieces);
	op_vector_each(piece, &loader->pieces) {
		struct op_memory_track *track = &trace->tracks.items[piece->track];

		if (track->series.count &&
		    !compare_series(&op_vector_last(&track->series), &piece->series)) {
			join(&op_vector_last(&track->series).points, &piece->series.points,
			     trace->period);
		} else {
			op_vector_push(&track->series, piece->series);
			piece->series.points = (op_memory_points){ 0 };
		}
	}
	op_vector_sort(&trace->tracks, compare_tracks);
	op_vector_each(track, &trace->tracks)
		if (track->owner.kind == OP_OWNER_PROCESS)
			describe_process(profile, track);
}

void op_memory_loader_cleanup(struct op_memory_loader *loader)
{
	op_vector_each(piece, &loader->pieces)
		op_vector_cleanup(&piece->series.points);
	op_vector_cleanup(&loader->pieces);
	op_intern_cleanup(&loader->owners);
}
