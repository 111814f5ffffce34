// The records that describe generated code, in JIT logs and in a slice's code files.
// Conventions are as in info.h. Needs libc alone.
#pragma once

#include "libop/base/format.h"

enum {
	// A position in this method is a line number, not a bytecode index, and `lines` is empty.
	OP_METHOD_POSITIONS_ARE_LINES = 1,
};

// A function in the program's own language. It is written before anything that refers to it.
struct op_method {
	uint64_t id; // from 1, unique in its file
	const char *name; // Java: "Lpkg/Class;run(I)V". "" means the name of the code that uses it.
	const char *file; // Java: "pkg/Class.java". "" if unknown.
	uint32_t flags;
	struct op_bytes lines; // pairs of varints (bytecode index, line), in any order
};

// The line of a position in the method, or 0. A negative position means the method's entry.
uint32_t op_method_line(const struct op_method *method, int64_t position);

enum op_code_kind {
	OP_CODE_METHOD,
	OP_CODE_NATIVE_WRAPPER, // the runtime's bridge to a method written in C
	OP_CODE_STUB,
	OP_CODE_INTERPRETER,
	OP_CODE_TRAMPOLINE, // does nothing but mark an interpreted function's frame on the stack
};

enum {
	OP_CODE_OSR = 1, // entered from the middle of an interpreted activation
	OP_CODE_CONTAINER = 2, // smaller pieces of code inside it have names of their own
	OP_CODE_REPLAYED = 4, // it existed for an unknown while before `time`
	OP_CODE_SAFEPOINTS_ONLY = 8, // its scopes are exact only at calls and polls
	OP_CODE_LATE = 16, // code files: it also owns earlier anonymous frames in its range
	OP_CODE_UNCERTAIN = 32, // its address had another name too, and the times are not exact
};

// The formats of `layout`.
enum { OP_LAYOUT_HOTSPOT = 1, OP_LAYOUT_EH_FRAME = 2 };

enum { OP_CODE_SIZE_LIMIT = 16 << 20 }; // the bytes of larger code are left out

struct op_code {
	uint64_t id; // code files: from 1, unique in the file. Logs: 0.
	uint64_t time; // of its load
	uint64_t address;
	uint32_t size;
	enum op_code_kind kind;
	uint32_t tier; // HotSpot: 1 to 3 are C1, 4 is C2. 0 if unknown.
	uint32_t flags;
	uint64_t compile_id;
	const char *name; // as in struct op_method
	struct op_bytes bytes; // `size` bytes of machine code, or none
	struct op_bytes methods; // varints: the ids of the methods that `scopes` refers to
	struct op_bytes scopes; // lines and inlining: see scopes.h
	struct op_bytes layout; // how to step over its frame: a varint format, then its data
};

void op_method_put(struct op_buffer *out, const struct op_method *method);
bool op_method_get(struct op_cursor fields, struct op_method *method);
void op_code_put(struct op_buffer *out, const struct op_code *code);
bool op_code_get(struct op_cursor fields, struct op_code *code);
