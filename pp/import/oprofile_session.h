// Converts one of OProfile's sessions into a slice.
#pragma once

#include "pp/import/import.h"

// Reads the session at `from` and writes the session `to`, unless there is nothing to put in it.
// Adds it to the import's sessions. What cannot be read is skipped, with a warning.
OP_CHECK struct op_error *op_oprofile_convert_session(struct op_import *import, const char *from,
						      const char *to);
