#include "libop/session/code.h"

uint32_t op_method_line(const struct op_method *method, int64_t position)
{
	struct op_cursor lines = op_cursor_over(method->lines.data, method->lines.size);
	uint64_t wanted = OP_MAX(position, 0);
	uint64_t nearest = 0;
	uint32_t line = 0;

	if (method->flags & OP_METHOD_POSITIONS_ARE_LINES)
		return wanted <= UINT32_MAX ? wanted : 0;
	while (lines.left) {
		uint64_t index = op_cursor_varint(&lines);
		uint32_t candidate = op_cursor_varint32(&lines);

		if (!lines.failed && index <= wanted && (!line || index > nearest)) {
			nearest = index;
			line = candidate;
		}
	}
	return line;
}

void op_method_put(struct op_buffer *out, const struct op_method *method)
{
	size_t record = op_record_begin(out, OP_RECORD_METHOD);

	op_buffer_varint(out, method->id);
	op_buffer_string(out, method->name);
	op_buffer_string(out, method->file);
	op_buffer_varint(out, method->flags);
	op_buffer_blob(out, method->lines);
	op_record_end(out, record);
}

bool op_method_get(struct op_cursor fields, struct op_method *method)
{
	method->id = op_cursor_varint(&fields);
	method->name = op_cursor_string(&fields);
	method->file = op_cursor_string(&fields);
	method->flags = op_cursor_varint32(&fields);
	method->lines = op_cursor_blob(&fields);
	return !fields.failed && method->id;
}

void op_code_put(struct op_buffer *out, const struct op_code *code)
{
	size_t record = op_record_begin(out, OP_RECORD_CODE);

	op_buffer_varint(out, code->id);
	op_buffer_varint(out, code->time);
	op_buffer_varint(out, code->address);
	op_buffer_varint(out, code->size);
	op_buffer_varint(out, code->kind);
	op_buffer_varint(out, code->tier);
	op_buffer_varint(out, code->flags);
	op_buffer_varint(out, code->compile_id);
	op_buffer_string(out, code->name);
	op_buffer_blob(out,
		       code->size <= OP_CODE_SIZE_LIMIT ? code->bytes : (struct op_bytes){ 0 });
	op_buffer_blob(out, code->methods);
	op_buffer_blob(out, code->scopes);
	op_buffer_blob(out, code->layout);
	op_record_end(out, record);
}

bool op_code_get(struct op_cursor fields, struct op_code *code)
{
	code->id = op_cursor_varint(&fields);
	code->time = op_cursor_varint(&fields);
	code->address = op_cursor_varint(&fields);
	code->size = op_cursor_bounded(&fields, OP_MIN(UINT32_MAX, UINT64_MAX - code->address));
	uint64_t kind = op_cursor_varint(&fields);
	code->kind = kind <= OP_CODE_TRAMPOLINE ? kind : OP_CODE_STUB;
	code->tier = op_cursor_varint32(&fields);
	code->flags = op_cursor_varint32(&fields);
	code->compile_id = op_cursor_varint(&fields);
	code->name = op_cursor_string(&fields);
	code->bytes = op_cursor_blob(&fields);
	code->methods = op_cursor_blob(&fields);
	code->scopes = op_cursor_blob(&fields);
	code->layout = op_cursor_blob(&fields);
	return !fields.failed && (!code->bytes.size || code->bytes.size == code->size);
}
