// Finds source files from the names that a recording has for them.
#pragma once

#include "libop/base/buffer.h"
#include "libop/base/error.h"
#include "libop/base/vector.h"

struct op_source_text {
	char *path;
	struct op_buffer contents;
	uint64_t modified; // nanoseconds since 1970
	char *doubt; // why it might be the wrong file, for the user, or NULL
};

void op_source_text_cleanup(struct op_source_text *text);

struct op_source_search;

// Borrows the directories. The current directory is searched after them.
struct op_source_search *op_source_search_new(const op_strings *directories);
void op_source_search_free(struct op_source_search *search);
OP_DEFINE_AUTO(op_source_search)

// Fills a zeroed `text`, which the caller cleans up either way.
bool op_source_find(struct op_source_search *search, const char *name, struct op_source_text *text);
