// Writes DWARF 4 line tables, each with one sequence.
#pragma once

#include "libop/base/buffer.h"

struct op_line_program {
	struct op_buffer *out;
	size_t begin;
	uint32_t offset;
	uint32_t file;
	uint32_t line;
	bool has_rows;
};

// The calls come in this order. Files are numbered from 1, and their names must not be empty.
void op_line_program_begin(struct op_line_program *program, struct op_buffer *out);
void op_line_program_add_file(struct op_line_program *program, const char *name);
void op_line_program_start_rows(struct op_line_program *program, uint64_t address);
// Offsets count from that address, and never go down.
void op_line_program_add_row(struct op_line_program *program, uint32_t offset, uint32_t file,
			     uint32_t line);
void op_line_program_end(struct op_line_program *program, uint32_t size);

// Sets the 32-bit length field at `at` to the number of bytes that follow it.
static inline void op_dwarf_close_length(struct op_buffer *out, size_t at)
{
	uint32_t length = out->size - at - sizeof(length);

	if (!out->failed)
		memcpy(out->data + at, &length, sizeof(length));
}
