// Reads a dump in perf's jitdump format, also while it grows. See doc/jit-sources.md.
#pragma once

#include "libop/jit/source.h"

// Whether a file's name, without its directory, is "jit-PID.dump" or "jit-PID-MORE.dump".
bool op_is_jitdump_name(const char *name);

// Takes over `fd`, a regular file open for reading, which may still be empty. `name` is for
// messages. A file of another format gives no events, and damage() says so.
struct op_code_source *op_jitdump_open(int fd, const char *name);
