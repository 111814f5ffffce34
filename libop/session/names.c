#include "libop/session/names.h"

void op_segment_info_put(struct op_buffer *out, const struct op_segment_info *segment)
{
	size_t record = op_record_begin(out, OP_RECORD_SEGMENT);

	op_buffer_varint(out, segment->image);
	op_buffer_varint(out, segment->offset);
	op_buffer_varint(out, segment->size);
	op_buffer_varint(out, segment->address);
	op_record_end(out, record);
}

bool op_segment_info_get(struct op_cursor fields, struct op_segment_info *segment)
{
	segment->image = op_cursor_varint32(&fields);
	segment->offset = op_cursor_varint(&fields);
	segment->size = op_cursor_bounded(&fields, UINT64_MAX - segment->offset);
	segment->address = op_cursor_varint(&fields);
	return !fields.failed && segment->size;
}

void op_symbol_info_put(struct op_buffer *out, const struct op_symbol_info *symbol)
{
	size_t record = op_record_begin(out, OP_RECORD_SYMBOL);

	op_buffer_varint(out, symbol->image);
	op_buffer_varint(out, symbol->offset);
	op_buffer_varint(out, symbol->size);
	op_buffer_string(out, symbol->name);
	op_buffer_string(out, symbol->file);
	op_buffer_varint(out, symbol->line);
	op_buffer_varint(out, symbol->kind);
	if (symbol->code_kind || symbol->naming) {
		op_buffer_varint(out, symbol->code_kind);
		op_buffer_varint(out, symbol->naming);
	}
	op_record_end(out, record);
}

bool op_symbol_info_get(struct op_cursor fields, struct op_symbol_info *symbol)
{
	symbol->image = op_cursor_varint32(&fields);
	symbol->offset = op_cursor_varint(&fields);
	symbol->size = op_cursor_bounded(&fields, UINT64_MAX - symbol->offset);
	symbol->name = op_cursor_string(&fields);
	symbol->file = op_cursor_string(&fields);
	symbol->line = op_cursor_varint32(&fields);
	symbol->kind = op_cursor_bounded(&fields, OP_SYMBOL_PLACEHOLDER);
	symbol->code_kind = fields.left ? op_cursor_varint32(&fields) : 0;
	symbol->naming = fields.left ? op_cursor_varint32(&fields) : 0;
	return !fields.failed && symbol->size;
}

void op_place_info_put(struct op_buffer *out, const struct op_place_info *place)
{
	size_t record = op_record_begin(out, OP_RECORD_PLACE);

	op_buffer_varint(out, place->image);
	op_buffer_varint(out, place->offset);
	op_buffer_varint(out, place->depth);
	for (uint32_t i = 0; i < place->depth; i++) {
		op_buffer_string(out, place->positions[i].function);
		op_buffer_string(out, place->positions[i].file);
		op_buffer_varint(out, place->positions[i].line);
		op_buffer_varint(out, place->positions[i].function_line);
		op_buffer_varint(out, place->positions[i].discriminator);
	}
	op_record_end(out, record);
}

bool op_place_info_get(struct op_cursor fields, struct op_place_info *place)
{
	place->image = op_cursor_varint32(&fields);
	place->offset = op_cursor_varint(&fields);
	place->depth = op_cursor_bounded(&fields, OP_INLINE_LIMIT);
	for (uint32_t i = 0; i < place->depth; i++) {
		place->positions[i].function = op_cursor_string(&fields);
		place->positions[i].file = op_cursor_string(&fields);
		place->positions[i].line = op_cursor_varint32(&fields);
		place->positions[i].function_line = op_cursor_varint32(&fields);
		place->positions[i].discriminator = op_cursor_varint32(&fields);
	}
	return !fields.failed && place->depth;
}
