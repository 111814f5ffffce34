// The records of a slice's names file, which let names outlive their binaries.
// Offsets are as in frames (see enum op_image_kind). Conventions are as in info.h.
#pragma once

#include "libop/base/format.h"

// Turns offsets into the addresses that the image's own symbols and debug data use.
struct op_segment_info {
	uint32_t image;
	uint64_t offset;
	uint64_t size;
	uint64_t address;
};

enum op_symbol_kind {
	OP_SYMBOL_NATIVE, // or kernel code, as its image says
	OP_SYMBOL_JIT,
	OP_SYMBOL_INTERPRETED,
	OP_SYMBOL_KERNEL, // in an image that does not say so
	OP_SYMBOL_PLACEHOLDER, // no code at all
};

// A function that some frame lies in.
struct op_symbol_info {
	uint32_t image;
	uint64_t offset;
	uint64_t size;
	const char *name; // not demangled; "" if only its bounds are known
	const char *file; // where it begins, or ""
	uint32_t line;
	enum op_symbol_kind kind;
	uint32_t code_kind; // of generated code: an enum op_code_kind
	uint32_t naming; // 0, unless the name only stands in for one: an enum op_naming
};

struct op_source_position {
	const char *function; // not demangled
	const char *file; // "" if unknown
	uint32_t line; // 0 if unknown
	uint32_t function_line; // where the function is declared, or 0
	uint32_t discriminator;
};

enum { OP_INLINE_LIMIT = 128 };

// The source behind one offset, innermost first. Each position is inlined into the next, whose
// line is the call's. The last belongs to the symbol itself, and its `function` is "".
struct op_place_info {
	uint32_t image;
	uint64_t offset;
	uint32_t depth;
	struct op_source_position positions[OP_INLINE_LIMIT];
};

void op_segment_info_put(struct op_buffer *out, const struct op_segment_info *segment);
bool op_segment_info_get(struct op_cursor fields, struct op_segment_info *segment);
void op_symbol_info_put(struct op_buffer *out, const struct op_symbol_info *symbol);
bool op_symbol_info_get(struct op_cursor fields, struct op_symbol_info *symbol);
void op_place_info_put(struct op_buffer *out, const struct op_place_info *place);
bool op_place_info_get(struct op_cursor fields, struct op_place_info *place);
