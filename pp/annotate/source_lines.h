// Splits a source file into lines, numbered as its compiler numbers them.
#pragma once

#include "libop/base/buffer.h"
#include "libop/base/vector.h"

typedef OP_VECTOR(struct op_bytes) op_source_lines;

// Appends the lines, without their endings or a byte order mark. They point into `contents`, and
// keep its encoding. `name` tells the language.
void op_source_split(struct op_bytes contents, const char *name, op_source_lines *lines);
// Makes UTF-8 of text that begins with UTF-16's byte order mark, and leaves other text alone.
void op_source_decode(struct op_buffer *contents);
