// Reads a JIT object.
#pragma once

#include "libop/base/error.h"
#include "pp/jitconv/entry.h"

struct op_jo;

// Keeps a duplicate of `fd`. `name` is for messages.
OP_CHECK struct op_error *op_jo_open(int fd, const char *name, struct op_jo **object);
void op_jo_free(struct op_jo *object);
OP_DEFINE_AUTO(op_jo)

// Whether `fd` is an object made from all of an intact code file of this size. It reads headers
// only.
bool op_jo_covers(int fd, uint64_t code_file_size);

int op_jo_descriptor(const struct op_jo *object); // for reading it as any other ELF file
uint16_t op_jo_machine(const struct op_jo *object); // an EM_ number
const op_jo_entries *op_jo_table(const struct op_jo *object);

// NULL if the id is unknown.
const struct op_jo_entry *op_jo_find_id(const struct op_jo *object, uint64_t id);
// The smallest code that held a run-time address at that time, or NULL. An object has only the
// code that was sampled, so it may not know that other code had taken the place.
const struct op_jo_entry *op_jo_find_address(const struct op_jo *object, uint64_t address,
					     uint64_t time);

// Not demangled.
const char *op_jo_name(const struct op_jo *object, const struct op_jo_entry *entry);
// Replaces the buffer's contents with the entry's machine code. An error if it has none.
OP_CHECK struct op_error *op_jo_read_code(const struct op_jo *object,
					  const struct op_jo_entry *entry, struct op_buffer *code);
