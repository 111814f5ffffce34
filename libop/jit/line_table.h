// Turns a runtime's list of (address, file, line) into the scopes of its code. Needs libc alone.
#pragma once

#include "libop/session/code.h"

// It lasts up to the next entry's address, or to the end of the code.
struct op_line_entry {
	uint64_t address;
	uint32_t line; // 0 if unknown
	uint64_t method; // the id of a method made by op_line_method(), or 0 if unknown
};

// The method that stands for a source file. It takes the name of whatever code uses it.
static inline struct op_method op_line_method(uint64_t id, const char *file)
{
	return (struct op_method){
		.id = id, .name = "", .file = file, .flags = OP_METHOD_POSITIONS_ARE_LINES
	};
}

// Whether lines that were given for `pointer` are those of a load, as libopagent(3) defines it.
static inline bool op_lines_belong(uint64_t pointer, uint64_t load_pointer, uint64_t load_address)
{
	return !load_pointer || pointer == load_pointer || pointer == load_address;
}

// Sorts the entries, and fills the buffers with those two fields of `code`. Entries outside the
// code are ignored. The caller checks the buffers for failure.
void op_line_table_build(const struct op_code *code, struct op_line_entry *entries, size_t count,
			 struct op_buffer *methods, struct op_buffer *scopes);
