// The daemon's session directory. Whoever changes its sessions holds its lock: the daemon if one
// is running, else opcontrol.
#pragma once

#include "libop/base/error.h"

#define OP_DAEMON_LOG "samples/oprofiled.log"

enum { OP_DAEMON_SESSION_MODE = 0750, OP_DAEMON_FILE_MODE = 0640 };

// Creates the directory, if need be, so that other users can reach the socket and jprof in it.
OP_CHECK struct op_error *op_store_create(const char *session_dir);
// Takes away other users' access to a current session that someone else created.
OP_CHECK struct op_error *op_store_protect_current(const char *session_dir);
// Renames the current session. It refuses a name that is taken.
OP_CHECK struct op_error *op_store_save(const char *session_dir, const char *name);
// Deletes the current session, and the JIT logs that nothing needs any more.
OP_CHECK struct op_error *op_store_reset(const char *session_dir);
