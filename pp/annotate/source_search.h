// Finds source files from the names that a recording has for them.
#pragma once

#include "libop/base/buffer.h"
#include "libop/base/error.h"
#include "libop/base/vector.h"

enum { OP_SOURCE_SIZE_LIMIT = 256 << 20 };

struct op_source_text {
	char *path; // "ARCHIVE!/MEMBER" if it is archived
	bool archived;
	struct op_buffer contents;
	uint64_t modified; // nanoseconds since 1970
	char *doubt; // why it might be the wrong file, for the user, or NULL
};

void op_source_text_cleanup(struct op_source_text *text);

struct op_source_places {
	const char *system_root; // may hold the recorded paths, as --root does; or NULL
	op_strings roots; // directories and zip archives
	op_strings bases; // prefixes that recorded paths lose before they are tried below a root
};

struct op_source_search;

// Borrows the places. The current directory is searched after them. `warn` takes over warnings
// about places that cannot be read.
struct op_source_search *op_source_search_new(const struct op_source_places *places,
					      void (*warn)(struct op_error *warning));
void op_source_search_free(struct op_source_search *search);
OP_DEFINE_AUTO(op_source_search)

// Fills a zeroed `text`, which the caller cleans up either way. `jdk_sources` is the src.zip of the
// JDK that ran the code, or "".
bool op_source_find(struct op_source_search *search, const char *name, const char *jdk_sources,
		    struct op_source_text *text);
