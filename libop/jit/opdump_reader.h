// Reads a dump that OProfile's own libopagent writes, also while it grows.
// doc/jit-sources.md has the format, and how its whole seconds become times.
#pragma once

#include "libop/jit/source.h"

#define OP_OPDUMP_DIR "/tmp/.oprofile/jitdump"

// Takes over `fd`, a regular file open for reading, and closes it on failure too. `name` is for
// messages. `started` is when the process began, on CLOCK_MONOTONIC. The error's code is EAGAIN if
// the header is yet to be written, and ESTALE if the dump is older than the process.
OP_CHECK struct op_error *op_opdump_open(int fd, const char *name, uint64_t started,
					 struct op_code_source **source);
