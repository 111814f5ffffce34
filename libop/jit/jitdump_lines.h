// The lines of a jitdump's code, with each writer's habits undone.
#pragma once

#include "libop/base/intern.h"
#include "libop/jit/jitdump_fields.h"
#include "libop/session/code.h"

// All zeros is ready for use.
struct op_jitdump_lines {
	struct op_intern files; // by method id
	struct op_buffer methods;
	struct op_buffer scopes;
};

// Sets the methods and scopes of `code`, which last until the next call. `fields` are those of a
// DEBUG_INFO record, or empty. `from_llvm` says that the load had LLVM's mark.
void op_jitdump_lines_add(struct op_jitdump_lines *lines, struct op_jitdump_writer writer,
			  bool from_llvm, struct op_cursor fields, struct op_code *code);
bool op_jitdump_lines_method(const struct op_jitdump_lines *lines, uint64_t id,
			     struct op_method *method);
void op_jitdump_lines_cleanup(struct op_jitdump_lines *lines);
