// Reads the sources of JVM languages from a source jar or a JDK's src.zip.
#pragma once

#include "pp/annotate/source_search.h"

struct op_source_archive;

OP_CHECK struct op_error *op_source_archive_open(const char *path,
						 struct op_source_archive **archive);
void op_source_archive_free(struct op_source_archive *archive);
OP_DEFINE_AUTO(op_source_archive)

// Finds a name like "pkg/Class.java" in any folder, by its file name and its `package` line.
// `warn` takes over the error for a member that cannot be read.
bool op_source_archive_find(struct op_source_archive *archive, const char *name,
			    void (*warn)(struct op_error *warning), struct op_source_text *text);
