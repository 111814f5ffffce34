// Keeps an export from damaging what it is made from.
#pragma once

#include "libop/base/error.h"
#include "pp/model/profile.h"

// Refuses a path that leads into any slice, into a session that the profile came from, into the
// session directory's own files, or onto an ELF file. Otherwise it gives the path to write, which
// the caller frees: `path` itself, or for a link that leads nowhere yet, where it leads.
OP_CHECK struct op_error *op_export_destination(const char *path, const char *session_dir,
						const struct op_profile *profile, char **target);
