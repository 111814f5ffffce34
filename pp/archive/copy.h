// Puts files into an archive.
#pragma once

#include "libop/base/file.h"

// Whether the two have the same size and modification time.
bool op_archive_is_copy(const char *source, const char *target);

// Both make the directories above `target`, and leave it whole or unchanged. A copy keeps its
// source's permissions, and the modification time that identifies a binary with no build-id.
OP_CHECK struct op_error *op_archive_copy(const char *source, const char *target);
OP_CHECK struct op_error *op_archive_store(struct op_bytes contents, const char *target);
