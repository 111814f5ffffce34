// Prints source files with their samples, hottest first.
#pragma once

#include "pp/annotate/listing.h"

// It is an error if no sample has a source file.
OP_CHECK struct op_error *op_list_source(struct op_listing *listing,
					 const op_strings *search_directories);
