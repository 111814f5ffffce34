// Reads a file of another tool's, in whichever format its contents show.
#pragma once

#include "libop/base/cursor.h"
#include "libop/base/error.h"
#include "pp/model/profile.h"

enum { OP_IMPORT_SIZE_LIMIT = 1 << 30 }; // of a file, and of what it expands to

// One format. Both functions get the contents after gzip, and for text after op_decode_text().
struct op_reader {
	const char *name; // for --format
	bool is_text;
	bool (*recognises)(struct op_bytes contents); // NULL takes whatever is left
	// Fills an empty profile through build.h, with op_profile_warn() for what it doubts.
	// `chosen` says that the user named the format.
	struct op_error *(*read)(struct op_profile *profile, struct op_bytes contents, bool chosen);
};

// Fills an empty profile, which then has samples. `format` is a reader's name, or NULL.
OP_CHECK struct op_error *op_read_foreign(struct op_profile *profile, struct op_bytes contents,
					  const char *format);
