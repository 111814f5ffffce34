#include "libop/hotspot/layout.h"

enum { FRAME_SIZE_LIMIT = 1 << 24 };

void op_hotspot_layout_put(struct op_buffer *out, const struct op_hotspot_layout *layout)
{
	op_buffer_varint(out, OP_LAYOUT_HOTSPOT);
	if (!layout)
		return;
	op_buffer_varint(out, layout->frame_size);
	op_buffer_varint(out, layout->frame_complete);
	op_buffer_varint(out, layout->osr_entry);
	op_buffer_varint(out, layout->stubs);
	op_buffer_varint(out, layout->deopt_handlers[0]);
	op_buffer_varint(out, layout->deopt_handlers[1]);
	op_buffer_varint(out, layout->original_pc);
}

bool op_hotspot_owns(const struct op_code *code)
{
	return code->layout.size && code->layout.data[0] == OP_LAYOUT_HOTSPOT;
}

bool op_hotspot_layout_get(struct op_bytes bytes, struct op_hotspot_layout *layout)
{
	struct op_cursor in = op_cursor_over(bytes.data, bytes.size);
	uint64_t format = op_cursor_varint(&in);

	layout->frame_size = op_cursor_bounded(&in, FRAME_SIZE_LIMIT);
	layout->frame_complete = op_cursor_varint32(&in);
	layout->osr_entry = op_cursor_varint32(&in);
	layout->stubs = op_cursor_varint32(&in);
	layout->deopt_handlers[0] = op_cursor_varint32(&in);
	layout->deopt_handlers[1] = op_cursor_varint32(&in);
	layout->original_pc = op_cursor_bounded(&in, FRAME_SIZE_LIMIT);
	return !in.failed && format == OP_LAYOUT_HOTSPOT;
}
