// The text of a profile's source files, each read once and checked against the code's age.
#pragma once

#include "pp/annotate/annotation.h"
#include "pp/annotate/source_lines.h"
#include "pp/annotate/source_search.h"

struct op_source {
	struct op_source_text text;
	op_source_lines lines; // none if it was not found, or is not what was compiled
};

// What a file is wanted for.
struct op_source_request {
	const char *name; // as recorded
	const uint32_t *images; // that its code is in; at least one
	size_t image_count;
	uint32_t last_line; // the highest that the code is known to have
};

struct op_sources;

// Borrows both.
struct op_sources *op_sources_new(const struct op_annotation *annotation,
				  const struct op_source_places *places);
void op_sources_free(struct op_sources *sources);
OP_DEFINE_AUTO(op_sources)

// Never NULL, and valid as long as `sources`. It warns of a file that may have changed.
const struct op_source *op_sources_get(struct op_sources *sources,
				       const struct op_source_request *request);
// One warning for all the files that were not found, if there are any.
void op_sources_warn_of_missing(struct op_sources *sources);
