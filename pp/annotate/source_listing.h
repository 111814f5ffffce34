// Prints source files with their samples, hottest first.
#pragma once

#include "pp/annotate/listing.h"

struct op_source_listing_options {
	const char *output_dir; // for a file each, or NULL
	op_strings included; // globs; none includes all
	op_strings excluded;
};

// It is an error if there is no file to show.
OP_CHECK struct op_error *op_list_source(struct op_listing *listing,
					 const struct op_source_listing_options *options);
