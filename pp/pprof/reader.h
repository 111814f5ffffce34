// Reads a profile in pprof's format, which is no longer compressed.
#pragma once

#include "libop/base/cursor.h"
#include "libop/base/error.h"
#include "pp/model/profile.h"

// Whether the bytes start with fields of the format. Text never does.
bool op_pprof_recognise(struct op_bytes file);
// Adds an event for each sample type. After an error the profile holds a part of the file.
OP_CHECK struct op_error *op_pprof_read(struct op_profile *profile, struct op_bytes file);
