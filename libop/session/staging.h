// Makes a directory appear whole or not at all: it is filled under a hidden name, then renamed.
#pragma once

#include "libop/base/error.h"

// All zeros is idle.
struct op_staging {
	char *path; // the directory to fill
	char *target;
};

// `target` must be missing or an empty directory; if not, the error's code is EEXIST.
// Its parents are created.
OP_CHECK struct op_error *op_staging_begin(struct op_staging *staging, const char *target);
// Only the check of `target` that op_staging_begin() makes.
OP_CHECK struct op_error *op_staging_check(const char *target);
// Flushes the contents to the disk and renames them. It never replaces a file.
OP_CHECK struct op_error *op_staging_commit(struct op_staging *staging);
// Removes whatever was not committed.
void op_staging_cleanup(struct op_staging *staging);
