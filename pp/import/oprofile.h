// Converts all the recordings in one of OProfile's session directories.
#pragma once

#include "pp/import/import.h"

// Only reads `from`. The new sessions appear together or not at all, in a session directory that
// has none yet.
OP_CHECK struct op_error *op_import_oprofile(struct op_import *import, const char *from);
