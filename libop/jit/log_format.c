#include "libop/jit/log_format.h"

#include <fcntl.h>

bool op_log_lock(int fd, enum op_log_lock byte, short type)
{
	struct flock lock = { .l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1 };

	return !fcntl(fd, F_OFD_SETLK, &lock);
}

bool op_log_is_locked(int fd, enum op_log_lock byte, short type)
{
	struct flock lock = { .l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1 };

	return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

void op_log_record_put(struct op_buffer *out, const struct op_log_record *record)
{
	size_t begin = op_record_begin(out, record->type);

	op_buffer_varint(out, record->time);
	switch (record->type) {
	case OP_RECORD_LOG_OPEN:
		op_buffer_varint(out, record->task);
		op_buffer_varint(out, record->start_time);
		op_buffer_varint(out, record->segment);
		op_buffer_string(out, record->text);
		break;
	case OP_RECORD_UNLOAD:
		op_buffer_varint(out, record->address);
		break;
	case OP_RECORD_MOVE:
		op_buffer_varint(out, record->address);
		op_buffer_varint(out, record->new_address);
		break;
	case OP_RECORD_SCOPES:
		op_buffer_varint(out, record->address);
		op_buffer_blob(out, record->methods);
		op_buffer_blob(out, record->data);
		break;
	case OP_RECORD_THREAD_NAME:
		op_buffer_varint(out, record->task);
		op_buffer_string(out, record->text);
		break;
	case OP_RECORD_LOG_CLOSE:
		op_buffer_varint(out, record->reason);
		break;
	case OP_RECORD_SAMPLING:
	case OP_RECORD_SAMPLE:
		op_buffer_varint(out, record->kind);
		op_buffer_varint(out, record->amount);
		op_buffer_varint(out, record->reason);
		if (record->type == OP_RECORD_SAMPLING)
			break;
		op_buffer_varint(out, record->task);
		op_buffer_varint(out, record->age);
		op_buffer_string(out, record->text);
		op_buffer_string(out, record->thread_name);
		op_buffer_blob(out, record->data);
		break;
	case OP_RECORD_DROPPED:
		op_buffer_varint(out, record->amount);
		break;
	default:
		break;
	}
	op_record_end(out, begin);
}

bool op_log_record_get(struct op_record stored, struct op_log_record *record)
{
	struct op_cursor *fields = &stored.fields;

	*record = (struct op_log_record){ .type = stored.type };
	if (stored.type < OP_RECORD_LOG_OPEN || stored.type > OP_RECORD_DROPPED)
		return true;
	record->time = op_cursor_varint(fields);
	switch (stored.type) {
	case OP_RECORD_LOG_OPEN:
		record->task = op_cursor_varint32(fields);
		record->start_time = op_cursor_varint(fields);
		record->segment = op_cursor_varint32(fields);
		record->text = op_cursor_string(fields);
		break;
	case OP_RECORD_UNLOAD:
		record->address = op_cursor_varint(fields);
		break;
	case OP_RECORD_MOVE:
		record->address = op_cursor_varint(fields);
		record->new_address = op_cursor_varint(fields);
		break;
	case OP_RECORD_SCOPES:
		record->address = op_cursor_varint(fields);
		record->methods = op_cursor_blob(fields);
		record->data = op_cursor_blob(fields);
		break;
	case OP_RECORD_THREAD_NAME:
		record->task = op_cursor_varint32(fields);
		record->text = op_cursor_string(fields);
		break;
	case OP_RECORD_LOG_CLOSE:
		record->reason = op_cursor_varint32(fields);
		break;
	case OP_RECORD_SAMPLING:
	case OP_RECORD_SAMPLE:
		record->kind = op_cursor_varint32(fields);
		record->amount = op_cursor_varint(fields);
		record->reason = op_cursor_varint32(fields);
		if (stored.type == OP_RECORD_SAMPLING)
			break;
		record->task = op_cursor_varint32(fields);
		record->age = op_cursor_varint(fields);
		record->text = op_cursor_string(fields);
		record->thread_name = op_cursor_string(fields);
		record->data = op_cursor_blob(fields);
		break;
	case OP_RECORD_DROPPED:
		record->amount = op_cursor_varint(fields);
		break;
	default:
		break;
	}
	return !fields->failed;
}
