// Adds up a profile's samples by application and by the code at their leaf, for each column.
#pragma once

#include "pp/model/columns.h"

// In the order in which they break ties.
enum op_sort_key {
	OP_SORT_SAMPLE,
	OP_SORT_IMAGE,
	OP_SORT_APPLICATION,
	OP_SORT_SYMBOL,
	OP_SORT_SOURCE,
	OP_SORT_ADDRESS,
	OP_SORT_KEYS
};

// All zeros is the first column's heaviest row first.
struct op_sort_order {
	enum op_sort_key keys[OP_SORT_KEYS];
	size_t count;
	bool reversed;
};

// Appends the key that a word of --sort stands for.
OP_CHECK struct op_error *op_sort_parse(const char *word, struct op_sort_order *order);

struct op_view_options {
	double threshold; // in percent: a row is shown if it reaches this in any column
	bool full_paths;
	bool merge_libraries; // each image is an application of its own
	bool inlined; // charge the innermost inlined function; this needs OP_LOAD_LINES
	bool details; // a row for each address; this needs OP_LOAD_ADDRESSES
	bool addresses;
	bool source_lines; // this needs OP_LOAD_LINES
	bool accumulated;
	bool global_percent; // the parts of a row are shares of the whole column
	struct op_sort_order order;
	const bool *functions; // if not NULL, those that get a block in a call graph
	const uint32_t *group_of_context; // if not NULL, each group has rows of its own
};

struct op_code_place {
	uint64_t address;
	const char *file; // "" if unknown
	uint32_t line;
};

// Where each function begins: in its hottest compilation, if it has several. The caller frees it.
struct op_code_place *op_function_places(const struct op_profile *profile);

// OP_BY_SYMBOL keeps a function's compilations apart.
enum op_grouping { OP_BY_APPLICATION, OP_BY_IMAGE, OP_BY_FUNCTION, OP_BY_SYMBOL, OP_BY_LOCATION };

struct op_tally_row {
	uint32_t group;
	uint32_t application; // the same in every tally of one profile
	uint32_t executable; // the application's image, or 0
	uint32_t image; // 0 if the grouping is coarser
	uint32_t function; // likewise
	uint32_t symbol; // likewise
	uint32_t location; // likewise
	const char *application_name;
	const char *image_name;
	char *function_name; // demangled; "" for a location
	struct op_code_place place;
	uint64_t *weights; // for each column
};

struct op_tally {
	OP_VECTOR(struct op_tally_row) rows;
};

// Fills a zeroed tally, sorted as the options ask. It applies no threshold.
void op_tally_count(struct op_tally *tally, const struct op_profile *profile,
		    const struct op_columns *columns, enum op_grouping grouping,
		    const struct op_view_options *options);
void op_tally_cleanup(struct op_tally *tally);

int op_tally_compare(const struct op_tally_row *a, const struct op_tally_row *b,
		     const struct op_sort_order *order);
