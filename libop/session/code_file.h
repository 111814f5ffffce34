// A process's code file, in memory: the generated code and the methods that its stacks touched.
#pragma once

#include "libop/base/error.h"
#include "libop/base/map.h"
#include "libop/base/vector.h"
#include "libop/session/code.h"

struct op_code_file {
	OP_VECTOR(struct op_code) code; // in file order
	OP_VECTOR(struct op_method) methods;
	uint64_t length; // of the file, as far as it was whole
	struct op_error *damage; // a warning for the user, or NULL

	struct op_map code_by_id;
	struct op_map method_by_id;
	op_strings chunks;
};

// Fills a zeroed `file`. Call op_code_file_cleanup() either way.
OP_CHECK struct op_error *op_code_file_read(struct op_code_file *file, int dir, const char *name);
void op_code_file_cleanup(struct op_code_file *file);

// NULL if the id is unknown.
const struct op_code *op_code_file_code(const struct op_code_file *file, uint64_t id);
const struct op_method *op_code_file_method(const struct op_code_file *file, uint64_t id);

// The methods that the code's scopes index, replacing the vector's contents. Unknown ones are NULL.
typedef OP_VECTOR(const struct op_method *) op_method_list;
void op_code_file_methods_of(const struct op_code_file *file, const struct op_code *code,
			     op_method_list *methods);
