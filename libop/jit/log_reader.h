// Reads a jprof log (doc/jprof-log.md) as a stream of code events, also while it grows.
#pragma once

#include "libop/jit/source.h"

// Whether a file name, without its directory, has the form TGID-STARTTIME-UNIQUE.jprof.
bool op_is_log_name(const char *name);
// Whether two such names are of segments of one log, in this order.
bool op_log_is_continued_by(const char *name, const char *later);

// Takes over `fd`, a regular file open for reading, and closes it on failure too. `name` is for
// messages. The error's code is EAGAIN if the writer has yet to write the header: it announces
// the log only afterwards.
//
// Until the source is freed, the cleaner leaves the log alone. Until its release(), the writer
// waits briefly at exit. A log whose writer was killed ends without OP_CODE_CLOSED.
OP_CHECK struct op_error *op_log_open(int fd, const char *name, struct op_code_source **source);
