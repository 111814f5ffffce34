// Files and directories. `dir` is a directory's descriptor or AT_FDCWD, as for openat().
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include "libop/base/buffer.h"
#include "libop/base/error.h"
#include "libop/base/vector.h"

// Opens a regular file for reading. A FIFO, a device or a file of /proc or /sys is refused without
// being opened, so this never blocks. `flags` may add O_NOFOLLOW. `status` may be NULL.
OP_CHECK struct op_error *op_open_regular(int dir, const char *path, int flags, int *fd,
					  struct stat *status);
// The same, for a path that another process chose: `root` is that process's root directory, and
// neither ".." nor a link can lead out of it.
OP_CHECK struct op_error *op_open_regular_in_root(int root, const char *path, int flags, int *fd,
						  struct stat *status);
// An O_PATH descriptor of whatever such a path names, or -1 with errno set.
int op_locate_in_root(int root, const char *path, int flags);
OP_CHECK struct op_error *op_open_directory(int dir, const char *path, int *fd);

// Whether it belongs to root, to us or to the user `also`, and is not writable by all.
bool op_is_trusted_file(const struct stat *status, uid_t also);

// Replaces the buffer's contents with the file's, and refuses more than `limit` bytes.
OP_CHECK struct op_error *op_read_file(int dir, const char *path, size_t limit,
				       struct op_buffer *contents);
// The same for an open file or pipe, from where it stands. `name` is for messages.
OP_CHECK struct op_error *op_read_stream(int fd, const char *name, size_t limit,
					 struct op_buffer *contents);
// Writes a temporary file and renames it, so that `path` is whole or unchanged.
OP_CHECK struct op_error *op_replace_file(int dir, const char *path, mode_t mode,
					  struct op_bytes contents);

// The entries other than "." and "..", sorted bytewise, appended to `names`.
OP_CHECK struct op_error *op_list_directory(int dir, const char *path, op_strings *names);
// Like mkdir -p. Only the last component gets `mode`.
OP_CHECK struct op_error *op_make_directories(const char *path, mode_t mode);
// Like rm -rf. Links are removed, never followed.
OP_CHECK struct op_error *op_remove_tree(int dir, const char *path);

// The path from "/", without resolving links. The caller frees it.
char *op_absolute_path(const char *path);
// What follows the last slash.
const char *op_basename(const char *path);
// What a link holds, or NULL. The caller frees it.
char *op_read_link(int dir, const char *path);
