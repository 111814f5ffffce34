// Decodes machine code through libopcodes, in objdump's syntax.
#pragma once

#include "libop/base/buffer.h"
#include "libop/base/error.h"

// Names an address that an instruction refers to, and says where the named thing starts.
struct op_target_namer {
	const char *(*find)(void *context, uint64_t address, uint64_t *start); // NULL if unknown
	void *context;
};

struct op_disassembler;

// `machine` is an EM_ number. `syntax` is as for objdump -M, or NULL, and is borrowed.
OP_CHECK struct op_error *op_disassembler_new(unsigned machine, const char *syntax, bool demangle,
					      struct op_disassembler **result);
void op_disassembler_free(struct op_disassembler *self);
OP_DEFINE_AUTO(op_disassembler)

const char *op_disassembler_format(const struct op_disassembler *self); // "elf64-x86-64"
int op_disassembler_address_digits(const struct op_disassembler *self);

// Replaces `text` with the first instruction of `code`, which must not be empty, and gives its
// size. Bytes that are not a whole instruction come out as data. The text is safe to print.
size_t op_disassemble(struct op_disassembler *self, struct op_bytes code, uint64_t address,
		      struct op_target_namer namer, struct op_buffer *text);
