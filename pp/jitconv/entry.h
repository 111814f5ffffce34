// The table of a JIT object, which leads from generated code to its place in the object.
// doc/jit-objects.md is the specification.
#pragma once

#include "libop/base/vector.h"
#include "libop/session/code.h"

#define OP_JO_TABLE_SECTION ".opscope.code"
#define OP_JO_NEVER UINT64_MAX

enum { OP_JO_BLOCK_ADDRESS = 0x1000 }; // the ELF address of offset 0, and its place in the file

// One compilation.
struct op_jo_entry {
	uint64_t id; // in the code file
	uint64_t address; // at run time
	uint64_t time; // of its load
	uint64_t end_time; // when later code overlapped it, or OP_JO_NEVER
	uint64_t offset; // in the block
	uint64_t compile_id;
	uint32_t size;
	uint32_t tier;
	uint32_t kind; // an enum op_code_kind
	uint32_t flags; // as in struct op_code
	uint32_t symbol; // an index into .symtab
	bool has_bytes;
};

typedef OP_VECTOR(struct op_jo_entry) op_jo_entries;

// The part of its code file that an object was made from.
struct op_jo_coverage {
	uint64_t length;
	bool damaged;
};

// The order of the table: by address, then by load time.
int op_jo_entry_compare(const void *left, const void *right);

void op_jo_table_put(struct op_buffer *out, struct op_jo_coverage coverage,
		     const op_jo_entries *entries);
// False if the table is malformed, out of order or of a later version. With NULL for `entries` it
// needs only the first OP_JO_TABLE_HEADER_SIZE bytes.
enum { OP_JO_TABLE_HEADER_SIZE = 32 };
bool op_jo_table_get(struct op_cursor table, struct op_jo_coverage *coverage,
		     op_jo_entries *entries);
