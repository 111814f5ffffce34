// Adds up a profile's samples by application and by the code at their leaf, for each column.
#pragma once

#include "pp/model/columns.h"

struct op_view_options {
	double threshold; // in percent: a row is shown if it reaches this in any column
	bool full_paths;
	bool merge_libraries; // each image is an application of its own
	bool inlined; // charge the innermost inlined function; this needs OP_LOAD_LINES
};

enum op_grouping { OP_BY_APPLICATION, OP_BY_IMAGE, OP_BY_FUNCTION };

struct op_tally_row {
	uint32_t application; // the same in every tally of one profile
	uint32_t executable; // the application's image, or 0
	uint32_t image; // 0 if the grouping is coarser
	uint32_t function; // likewise
	const char *application_name;
	const char *image_name;
	char *function_name; // demangled
	uint64_t *weights; // for each column
};

// The rows are sorted by the first column, heaviest first, then by image, application and symbol.
struct op_tally {
	OP_VECTOR(struct op_tally_row) rows;
};

// Fills a zeroed tally. It applies no threshold.
void op_tally_count(struct op_tally *tally, const struct op_profile *profile,
		    const struct op_columns *columns, enum op_grouping grouping,
		    const struct op_view_options *options);
void op_tally_cleanup(struct op_tally *tally);
