#include "pp/model/slice.h"

#include <errno.h>
#include <inttypes.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/base/units.h"
#include "libop/session/layout.h"
#include "pp/model/late_names.h"
#include "pp/model/slice_choice.h"

static struct op_stored_image *stored_image(struct op_slice *slice, uint32_t id)
{
	struct op_stored_image *image = op_map_get_pointer(&slice->images, id);

	if (!image) {
		image = op_new(struct op_stored_image);
		op_map_put_pointer(&slice->images, id, image);
	}
	return image;
}

static bool parse_magnification(const char *text, double *magnification)
{
	double value = strtod(text, NULL);

	if (value > 0 && value < 1e30)
		*magnification = value;
	return value > 0 && value < 1e30;
}

static bool read_property(struct op_slice *slice, struct op_cursor fields)
{
	struct op_property property;

	if (!op_property_get(fields, &property))
		return false;
	if (op_equal(property.key, OP_PROPERTY_DENOMINATOR)) {
		slice->denominator = op_intern_string(&slice->kept, property.value);
		return true;
	}
	if (op_equal(property.key, OP_PROPERTY_MAGNIFICATION))
		return parse_magnification(property.value, &slice->magnification);
	if (op_equal(property.key, OP_PROPERTY_NAMING)) {
		slice->deferred = op_equal(property.value, OP_NAMING_DEFERRED);
		return true;
	}
	if (op_equal(property.key, OP_PROPERTY_BOOT_ID))
		slice->boot_id = op_intern_string(&slice->kept, property.value);
	op_profile_set_property(slice->profile, &property);
	return true;
}

static bool read_anchor(struct op_slice *slice, struct op_cursor fields)
{
	struct op_recording *recording = &slice->profile->recording;
	struct op_clock_anchor anchor;

	if (!op_clock_anchor_get(fields, &anchor))
		return false;
	if (!slice->anchors.count) {
		uint64_t start = op_range_clamp(recording->range, anchor.wall_time);

		slice->end = anchor.time;
		if (!recording->start || start < recording->start)
			recording->start = start;
	}
	op_vector_push(&slice->anchors, anchor);
	return true;
}

static bool read_event(struct op_slice *slice, struct op_cursor fields)
{
	struct op_event_info event;

	if (!op_event_info_get(fields, &event))
		return false;
	if (op_map_get(&slice->events, event.id))
		return true;
	uint64_t kind = op_profile_event_kind(slice->profile, &event);
	uint32_t twin = op_map_get(&slice->event_kinds, kind);
	op_map_put(&slice->event_kinds, kind, twin + 1);
	op_map_put(&slice->events, event.id, op_profile_add_event(slice->profile, &event, twin));
	return true;
}

static bool read_image(struct op_slice *slice, struct op_cursor fields)
{
	struct op_image_info info;

	if (!op_image_info_get(fields, &info))
		return false;
	info.path = op_intern_string(&slice->kept, info.path);
	info.build_id.data = op_intern_get(
		&slice->kept, op_intern_add(&slice->kept, info.build_id.data, info.build_id.size));
	stored_image(slice, info.id)->info = info;
	return true;
}

static bool read_progress(struct op_slice *slice, struct op_cursor fields)
{
	struct op_recording *recording = &slice->profile->recording;
	struct op_progress progress;

	if (!op_progress_get(fields, &progress))
		return false;
	bool follows = (slice->anchors.count || slice->end) && progress.time > slice->end;
	uint64_t span = follows ? progress.time - slice->end : 0;
	uint64_t end = op_slice_wall_time(slice, progress.time);
	uint64_t start = end - OP_MIN(span, end);

	op_weight_add(&recording->elapsed, op_range_share(recording->range, start, end, span));
	op_progress_clip(&progress, recording->range, start, end);
	recording->end = OP_MAX(recording->end, op_range_clamp(recording->range, end));
	slice->end = OP_MAX(slice->end, progress.time);
	recording->measured = true;
	op_weight_add(&recording->cpu_time, progress.cpu_time);
	op_weight_add(&recording->lost_samples, progress.lost_samples);
	op_weight_add(&recording->lost_records, progress.lost_records);
	op_weight_add(&recording->throttles, progress.throttles);
	return true;
}

static bool read_notice(struct op_slice *slice, struct op_cursor fields)
{
	struct op_notice notice;

	if (!op_notice_get(fields, &notice))
		return false;
	op_profile_add_notice(slice->profile, &notice);
	return true;
}

static bool read_segment(struct op_slice *slice, struct op_cursor fields)
{
	struct op_segment_info segment;

	if (!op_segment_info_get(fields, &segment))
		return false;
	struct op_stored_image *image = stored_image(slice, segment.image);
	op_vector_push(&image->segments, segment);
	image->named = true;
	return true;
}

static bool read_symbol(struct op_slice *slice, struct op_cursor fields)
{
	struct op_stored_symbol symbol = { 0 };

	if (!op_symbol_info_get(fields, &symbol.info))
		return false;
	struct op_stored_image *image = stored_image(slice, symbol.info.image);
	symbol.info.name = op_intern_string(&slice->kept, symbol.info.name);
	symbol.info.file = op_intern_string(&slice->kept, symbol.info.file);
	op_vector_push(&image->symbols, symbol);
	image->sorted = false;
	return true;
}

static bool read_place(struct op_slice *slice, struct op_cursor fields)
{
	struct op_place_info place;

	if (!(slice->options->detail & OP_LOAD_LINES))
		return true;
	if (!op_place_info_get(fields, &place))
		return false;
	op_map_put(&stored_image(slice, place.image)->places, place.offset,
		   op_intern_add(&slice->kept, fields.at, fields.left));
	return true;
}

static void read_records(struct op_slice *slice, struct op_chunk_reader *file)
{
	static bool (*const readers[])(struct op_slice *, struct op_cursor) = {
		[OP_RECORD_PROPERTY] = read_property, [OP_RECORD_CLOCK] = read_anchor,
		[OP_RECORD_EVENT] = read_event,	      [OP_RECORD_IMAGE] = read_image,
		[OP_RECORD_PROGRESS] = read_progress, [OP_RECORD_NOTICE] = read_notice,
		[OP_RECORD_SEGMENT] = read_segment,   [OP_RECORD_SYMBOL] = read_symbol,
		[OP_RECORD_PLACE] = read_place,
	};
	struct op_record record;

	while (file->fd >= 0 && op_chunk_reader_record(file, &record))
		if (record.type < OP_LENGTH(readers) && readers[record.type] &&
		    !readers[record.type](slice, record.fields))
			op_chunk_reader_reject(file);
}

// On failure, the reader's descriptor stays -1.
static struct op_error *open_file(struct op_slice *slice, const char *name, enum op_file_kind kind,
				  struct op_chunk_reader *file)
{
	op_auto_close int fd = -1;

	OP_TRY(op_open_regular(slice->dir, name, 0, &fd, NULL));
	struct op_error *error = op_chunk_reader_init(file, fd, name, kind);
	file->fd = error ? -1 : op_take_fd(&fd);
	return error;
}

static struct op_error *share_denominator(struct op_slice *slice)
{
	uint64_t denominator;

	OP_TRY(op_error_context(op_parse_number(slice->denominator, 1, UINT64_MAX, &denominator),
				"bad denominator"));
	return op_profile_share_denominator(slice->profile, denominator, &slice->factor);
}

struct op_error *op_slice_open(struct op_slice *slice)
{
	struct op_profile *profile = slice->profile;

	slice->dir = slice->info.fd = slice->names.fd = -1;
	slice->boot_id = "";
	slice->denominator = "1";
	slice->magnification = 1;
	OP_TRY(op_slice_pin(slice->path, &slice->dir));
	// Without it, generated code still has its names.
	struct op_error *error = open_file(slice, OP_INFO_FILE, OP_FILE_INFO, &slice->info);
	if (error && error->code == EACCES)
		return op_error_context(error, "%s", slice->path);
	op_slice_warn(slice, error);
	read_records(slice, &slice->info);
	profile->recording.magnification =
		OP_MAX(profile->recording.magnification, slice->magnification);
	OP_TRY(op_error_context(share_denominator(slice), "%s", slice->path));

	error = open_file(slice, OP_NAMES_FILE, OP_FILE_NAMES, &slice->names);
	if (error && error->code == ENOENT)
		op_error_free(op_take(&error));
	op_slice_warn(slice, error);
	read_records(slice, &slice->names);
	slice->id = op_vector_push(&profile->slices, (struct op_profile_slice){ op_profile_string(
							     profile, slice->path) });
	return NULL;
}

void op_slice_catch_up(struct op_slice *slice)
{
	read_records(slice, &slice->info);
	read_records(slice, &slice->names);
}

void op_slice_warn(struct op_slice *slice, struct op_error *problem)
{
	// A file that is being written may end anywhere, or not be there yet.
	if (problem && slice->live && (problem->code == ENOENT || problem->code == EAGAIN))
		op_error_free(problem);
	else
		op_profile_warn(slice->profile, op_error_context(problem, "%s", slice->path));
}

void op_slice_finish(struct op_slice *slice)
{
	op_slice_warn(slice, op_chunk_reader_damage(&slice->info, OP_INFO_FILE));
	op_slice_warn(slice, op_chunk_reader_damage(&slice->names, OP_NAMES_FILE));
	if (slice->names.fd < 0 && slice->needs_names && !slice->live && !slice->deferred)
		op_slice_warn(slice, op_error_new("without " OP_NAMES_FILE
						  ", native code is shown by image alone"));
	if (slice->dangling_frames)
		op_slice_warn(
			slice,
			op_error_new("%" PRIu64 " sampled address%s shown as %s: the code or "
				     "image was %s",
				     slice->dangling_frames,
				     slice->dangling_frames == 1 ? " is" : "es are",
				     op_marker_name(OP_MARKER_UNKNOWN),
				     slice->live ? "not stored yet" : "lost or never stored"));
	if (slice->timeless_samples)
		op_slice_warn(
			slice,
			op_error_new(
				"left out %" PRIu64
				" samples that have no times, as in a sum or an import; give a range that holds all of it, or none",
				slice->timeless_samples));
	if (slice->dropped_samples)
		op_slice_warn(slice,
			      op_error_new("left out %" PRIu64 " samples whose event is unknown",
					   slice->dropped_samples));
}

void op_slice_cleanup(struct op_slice *slice)
{
	op_map_each(slot, &slice->images) {
		struct op_stored_image *image = op_map_get_pointer(&slice->images, slot->key);

		op_vector_cleanup(&image->segments);
		op_vector_cleanup(&image->symbols);
		op_map_cleanup(&image->places);
		free(image);
	}
	op_map_cleanup(&slice->images);
	op_map_cleanup(&slice->events);
	op_map_cleanup(&slice->event_kinds);
	op_vector_cleanup(&slice->anchors);
	op_intern_cleanup(&slice->kept);
	op_descriptor_cleanup(&slice->info.fd);
	op_descriptor_cleanup(&slice->names.fd);
	op_descriptor_cleanup(&slice->dir);
	op_chunk_reader_cleanup(&slice->info);
	op_chunk_reader_cleanup(&slice->names);
}

uint32_t op_slice_event(struct op_slice *slice, uint32_t event)
{
	static const struct op_event_info unknown = {
		.name = "unknown",
		.description = "its description was lost",
		.flags = OP_EVENT_SAMPLED,
		.unit_mask_text = "",
	};

	// When a sample has lost its context, a slice with one event leaves no doubt.
	if (!event && slice->events.count == 1 && !slice->info.damaged)
		op_map_each(slot, &slice->events)
			return slot->value;
	if (event && !slice->events.count)
		return op_profile_add_event(slice->profile, &unknown, event);
	return op_map_get(&slice->events, event);
}

struct op_stored_image *op_slice_image(struct op_slice *slice, uint32_t image)
{
	struct op_stored_image *stored = op_map_get_pointer(&slice->images, image);

	if (!stored || !stored->info.id)
		return NULL;
	if (stored->id)
		return stored;
	stored->id = op_profile_add_image(slice->profile, &stored->info);
	const char *file = op_late_module_file(slice, stored);
	if (file) {
		struct op_profile_image *shown = &slice->profile->images.items[stored->id];

		shown->name = op_profile_string(slice->profile, file);
		shown->short_name = op_basename(shown->name);
	}
	return stored;
}

bool op_stored_address(const struct op_stored_image *image, uint64_t offset, uint64_t *address)
{
	op_vector_each(segment, &image->segments) {
		if (offset >= segment->offset && offset - segment->offset < segment->size) {
			*address = segment->address + (offset - segment->offset);
			return true;
		}
	}
	return false;
}

bool op_slice_in_range(const struct op_slice *slice, uint64_t time)
{
	struct op_time_range range = slice->profile->recording.range;
	uint64_t wall_time = op_slice_wall_time(slice, time);

	if (wall_time)
		return op_range_holds(range, wall_time);
	return op_range_holds(range, op_slice_start(slice->path)) &&
	       (!range.to || op_slice_wall_time(slice, slice->end) <= range.to);
}

uint64_t op_slice_wall_time(const struct op_slice *slice, uint64_t time)
{
	if (!time || !slice->anchors.count)
		return 0;
	const struct op_clock_anchor *anchor = &op_vector_last(&slice->anchors);
	while (anchor > slice->anchors.items && anchor->time > time)
		anchor--;
	return anchor->wall_time + (time - anchor->time);
}
