// Where things are in a session directory:
//
//   SESSION_DIR/samples/SESSION/SLICE/slice.opi, names.opn, shared.ops, PROCESS.{ops,opc,jo}
//   SESSION_DIR/jprof/
#pragma once

#include <sys/types.h>

#include "libop/base/error.h"
#include "libop/base/vector.h"
#include "libop/session/samples.h"

#define OP_LOCAL_SESSION_DIR "oprofile_data"
#define OP_DAEMON_SESSION_DIR "/var/lib/oprofile"
// In an archive: binaries that have no path of their own, which are found by name.
#define OP_ARCHIVE_IMAGE_DIR OP_DAEMON_SESSION_DIR "/images"
#define OP_SESSION_DIR_VARIABLE "OP_SESSION_DIR"
// The path of the session that libopmon and liboptrace add their slices to. operf sets it.
#define OP_RECORD_SESSION_VARIABLE "OP_RECORD_SESSION"
#define OP_CURRENT_SESSION "current"
#define OP_PREVIOUS_SESSION "previous"
#define OP_LOG_DIR "jprof"
#define OP_LOCK_FILE "lock"

#define OP_INFO_FILE "slice.opi"
#define OP_NAMES_FILE "names.opn"
#define OP_MEMORY_FILE "memory.opm"
#define OP_CALLS_FILE "calls.opt"
#define OP_SHARED_SAMPLE_FILE "shared.ops" // for processes with a handful of samples
#define OP_SAMPLE_SUFFIX ".ops"
#define OP_CODE_SUFFIX ".opc"
#define OP_JIT_OBJECT_SUFFIX ".jo"

// Every string returned here is the caller's to free.

// The absolute session directory: the option, else $OP_SESSION_DIR, else `fallback`. With no
// fallback it is ./oprofile_data if that exists, else the daemon's, which is what reports want.
char *op_session_dir(const char *option, const char *fallback);
// A name that starts with "/" or "." is a path already.
char *op_session_path(const char *session_dir, const char *name);
// Refuses what cannot be a new session's name.
OP_CHECK struct op_error *op_session_check_name(const char *name);
// Appends the names of a session directory's sessions, sorted.
OP_CHECK struct op_error *op_session_list(const char *session_dir, op_strings *names);

// True if OProfile recorded into this session. We never delete what it wrote.
bool op_session_is_oprofiles(const char *session_path);
// Where op_session_spare() would move a session, "SESSION_DIR/samples/oprofile-N", or NULL.
char *op_session_refuge(const char *session_dir, const char *name);
// Call before deleting a session. Renames it if it is OProfile's, and otherwise does nothing.
OP_CHECK struct op_error *op_session_spare(const char *session_dir, const char *name);
#define OP_SPARED_NOTICE "OProfile's recording is kept as %s; opimport converts it"

bool op_is_slice_name(const char *name);
// Appends the full paths of a session's slices, oldest first.
OP_CHECK struct op_error *op_session_slices(const char *session_path, op_strings *slices);
// A new slice's name, "20261225T031200.123456Z-1a2b3c": its start in UTC, and a random part.
char *op_slice_name(uint64_t wall_time);
// The start that a slice's name or path gives, in nanoseconds since 1970; 0 if it gives none.
uint64_t op_slice_start(const char *path);

// What a slice's name tells, on the wall clock. The two differ after the clock was set back.
struct op_slice_times {
	uint64_t start;
	uint64_t
		order; // names sort by it, and in a daemon's session no earlier slice ends after it
};

char *op_slice_name_at(struct op_slice_times times);
// Takes a name or a path. Zeros if it is no slice's.
struct op_slice_times op_slice_times(const char *path);

// "TGID-START-EXECS" and the suffix.
char *op_process_file_name(const struct op_process_id *id, const char *suffix);
bool op_is_process_file(const char *name, const char *suffix);
// What a slice keeps under this name, or OP_FILE_ANY if it is no container of ours.
enum op_file_kind op_slice_file_kind(const char *name);
// Whether this entry of a slice's directory is a file that we write. `size` may be NULL, or gets
// the space that it takes.
bool op_slice_owns(int dir, const char *name, uint64_t *size);
// Opens a slice. Retention spares it, and so all later ones, for as long as `*dir` stays open,
// within reason. The error's code is ENOENT if the slice has gone already.
OP_CHECK struct op_error *op_slice_pin(const char *path, int *dir);

struct op_slice_space {
	uint64_t used; // by a slice's directory and its own files
	uint64_t awaited; // an estimate for the JIT objects that it has yet to get
};

struct op_slice_space op_slice_space(const char *path);

// Takes the session directory's lock, which one recorder holds at a time, and writes our pid in
// it. It lasts until `*fd` is closed or the process dies. If it is held, the error's code is EBUSY.
OP_CHECK struct op_error *op_session_lock(const char *session_dir, int *fd);
// The recorder that holds the lock, 0 if none does, or -1 if its pid cannot be told.
pid_t op_session_lock_holder(const char *session_dir);
