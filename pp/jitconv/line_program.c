#include "pp/jitconv/line_program.h"

#include <dwarf.h>

enum { LINE_BASE = -3, LINE_RANGE = 8, OPCODE_BASE = 13, HEADER_LENGTH_AT = 6 };

// The furthest that a special opcode can move the address, whatever it does to the line.
enum { SPECIAL_STEP_LIMIT = (256 - OPCODE_BASE) / LINE_RANGE - 1 };

static void put_byte(struct op_buffer *out, uint8_t byte)
{
	op_buffer_fixed(out, byte, 1);
}

static void put_signed(struct op_buffer *out, int64_t value)
{
	for (; value < -0x40 || value >= 0x40; value >>= 7)
		put_byte(out, value | 0x80);
	put_byte(out, value & 0x7f);
}

static void put_extended(struct op_buffer *out, uint8_t opcode, uint64_t operand, size_t size)
{
	put_byte(out, 0);
	put_byte(out, size + 1);
	put_byte(out, opcode);
	op_buffer_fixed(out, operand, size);
}

void op_line_program_begin(struct op_line_program *program, struct op_buffer *out)
{
	static const uint8_t operand_counts[OPCODE_BASE - 1] = {
		0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1
	};

	*program = (struct op_line_program){ .out = out, .begin = out->size, .file = 1, .line = 1 };
	op_buffer_fixed(out, 0, 4); // the table's length
	op_buffer_fixed(out, 4, 2); // version
	op_buffer_fixed(out, 0, 4); // the header's length
	put_byte(out, 1); // the shortest instruction
	put_byte(out, 1); // operations in an instruction
	put_byte(out, 1); // rows are statements
	put_byte(out, (uint8_t)LINE_BASE);
	put_byte(out, LINE_RANGE);
	put_byte(out, OPCODE_BASE);
	op_buffer_add(out, operand_counts, sizeof(operand_counts));
	put_byte(out, 0); // no directories
}

void op_line_program_add_file(struct op_line_program *program, const char *name)
{
	op_buffer_string(program->out, name);
	op_buffer_fixed(program->out, 0, 3); // no directory, time or size
}

void op_line_program_start_rows(struct op_line_program *program, uint64_t address)
{
	put_byte(program->out, 0);
	op_dwarf_close_length(program->out, program->begin + HEADER_LENGTH_AT);
	put_extended(program->out, DW_LNE_set_address, address, sizeof(address));
}

void op_line_program_add_row(struct op_line_program *program, uint32_t offset, uint32_t file,
			     uint32_t line)
{
	struct op_buffer *out = program->out;
	int64_t lines = (int64_t)line - program->line;
	uint32_t step = offset - program->offset;

	if (program->has_rows && file == program->file && !lines)
		return;
	if (file != program->file) {
		put_byte(out, DW_LNS_set_file);
		op_buffer_varint(out, file);
	}
	if (lines < LINE_BASE || lines >= LINE_BASE + LINE_RANGE) {
		put_byte(out, DW_LNS_advance_line);
		put_signed(out, lines);
		lines = 0;
	}
	if (step > SPECIAL_STEP_LIMIT) {
		put_byte(out, DW_LNS_advance_pc);
		op_buffer_varint(out, step);
		step = 0;
	}
	put_byte(out, OPCODE_BASE + step * LINE_RANGE + (lines - LINE_BASE));
	program->offset = offset;
	program->file = file;
	program->line = line;
	program->has_rows = true;
}

void op_line_program_end(struct op_line_program *program, uint32_t size)
{
	put_byte(program->out, DW_LNS_advance_pc);
	op_buffer_varint(program->out, size - program->offset);
	put_extended(program->out, DW_LNE_end_sequence, 0, 0);
	op_dwarf_close_length(program->out, program->begin);
}
