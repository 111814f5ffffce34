#include "libop/session/info.h"

void op_property_put(struct op_buffer *out, const char *key, const char *value)
{
	size_t record = op_record_begin(out, OP_RECORD_PROPERTY);

	op_buffer_string(out, key);
	op_buffer_string(out, value);
	op_record_end(out, record);
}

bool op_property_get(struct op_cursor fields, struct op_property *property)
{
	property->key = op_cursor_string(&fields);
	property->value = op_cursor_string(&fields);
	return !fields.failed;
}

void op_clock_anchor_put(struct op_buffer *out, const struct op_clock_anchor *anchor)
{
	size_t record = op_record_begin(out, OP_RECORD_CLOCK);

	op_buffer_varint(out, anchor->time);
	op_buffer_varint(out, anchor->wall_time);
	op_record_end(out, record);
}

bool op_clock_anchor_get(struct op_cursor fields, struct op_clock_anchor *anchor)
{
	anchor->time = op_cursor_varint(&fields);
	anchor->wall_time = op_cursor_varint(&fields);
	return !fields.failed;
}

void op_event_info_put(struct op_buffer *out, const struct op_event_info *event)
{
	size_t record = op_record_begin(out, OP_RECORD_EVENT);

	op_buffer_varint(out, event->id);
	op_buffer_string(out, event->name);
	op_buffer_string(out, event->description);
	op_buffer_varint(out, event->unit);
	op_buffer_varint(out, event->flags);
	op_buffer_varint(out, event->period);
	op_buffer_varint(out, event->frequency);
	op_buffer_varint(out, event->unit_mask);
	op_buffer_string(out, event->unit_mask_text);
	op_record_end(out, record);
}

bool op_event_info_get(struct op_cursor fields, struct op_event_info *event)
{
	event->id = op_cursor_varint32(&fields);
	event->name = op_cursor_string(&fields);
	event->description = op_cursor_string(&fields);
	event->unit = op_cursor_bounded(&fields, OP_UNIT_BYTES);
	event->flags = op_cursor_varint32(&fields);
	event->period = op_cursor_varint(&fields);
	event->frequency = op_cursor_varint(&fields);
	event->unit_mask = op_cursor_varint(&fields);
	event->unit_mask_text = op_cursor_string(&fields);
	return !fields.failed && event->id;
}

void op_image_info_put(struct op_buffer *out, const struct op_image_info *image)
{
	size_t record = op_record_begin(out, OP_RECORD_IMAGE);

	op_buffer_varint(out, image->id);
	op_buffer_varint(out, image->kind);
	op_buffer_string(out, image->path);
	op_buffer_blob(out, image->build_id);
	op_buffer_varint(out, image->device);
	op_buffer_varint(out, image->inode);
	op_buffer_varint(out, image->size);
	op_buffer_varint(out, image->modified);
	op_buffer_varint(out, image->start);
	op_buffer_varint(out, image->end);
	op_buffer_varint(out, image->tgid);
	op_record_end(out, record);
}

bool op_image_info_get(struct op_cursor fields, struct op_image_info *image)
{
	image->id = op_cursor_varint32(&fields);
	image->kind = op_cursor_bounded(&fields, OP_IMAGE_SYNTHETIC);
	image->path = op_cursor_string(&fields);
	image->build_id = op_cursor_blob(&fields);
	image->device = op_cursor_varint(&fields);
	image->inode = op_cursor_varint(&fields);
	image->size = op_cursor_varint(&fields);
	image->modified = op_cursor_varint(&fields);
	image->start = op_cursor_varint(&fields);
	image->end = op_cursor_varint(&fields);
	image->tgid = op_cursor_varint32(&fields);
	return !fields.failed && image->id && image->build_id.size <= OP_BUILD_ID_LIMIT;
}

void op_progress_put(struct op_buffer *out, const struct op_progress *progress)
{
	size_t record = op_record_begin(out, OP_RECORD_PROGRESS);

	op_buffer_varint(out, progress->time);
	op_buffer_varint(out, progress->cpu_time);
	op_buffer_varint(out, progress->samples);
	op_buffer_varint(out, progress->lost_samples);
	op_buffer_varint(out, progress->lost_records);
	op_buffer_varint(out, progress->throttles);
	op_record_end(out, record);
}

bool op_progress_get(struct op_cursor fields, struct op_progress *progress)
{
	progress->time = op_cursor_varint(&fields);
	progress->cpu_time = op_cursor_varint(&fields);
	progress->samples = op_cursor_varint(&fields);
	progress->lost_samples = op_cursor_varint(&fields);
	progress->lost_records = op_cursor_varint(&fields);
	progress->throttles = op_cursor_varint(&fields);
	return !fields.failed;
}

void op_notice_put(struct op_buffer *out, const struct op_notice *notice)
{
	size_t record = op_record_begin(out, OP_RECORD_NOTICE);

	op_buffer_varint(out, notice->time);
	op_buffer_varint(out, notice->tgid);
	op_buffer_string(out, notice->topic);
	op_buffer_string(out, notice->text);
	op_record_end(out, record);
}

bool op_notice_get(struct op_cursor fields, struct op_notice *notice)
{
	notice->time = op_cursor_varint(&fields);
	notice->tgid = op_cursor_varint32(&fields);
	notice->topic = op_cursor_string(&fields);
	notice->text = op_cursor_string(&fields);
	return !fields.failed;
}
