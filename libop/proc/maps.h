// A process's memory mappings, and the files behind them.
#pragma once

#include <sys/stat.h>

#include "libop/base/cursor.h"
#include "libop/base/error.h"

struct op_mapping {
	uint64_t start;
	uint64_t size;
	uint64_t offset;
	uint64_t device; // as makedev(). This and `inode` may be 0 when there is a build-id.
	uint64_t inode;
	struct op_bytes build_id;
	const char *path; // as the kernel gives it: "//anon", "[vdso]", "/x/lib.so (deleted)"
};

#define OP_ANONYMOUS_PATH "//anon"
#define OP_DELETED_SUFFIX " (deleted)"

// Parses one line of a maps file, without its newline. The path points into the line.
bool op_mapping_parse(const char *line, struct op_mapping *mapping, bool *executable);

// Calls `visit` for each executable mapping. `tid` is any thread of the process that still runs.
OP_CHECK struct op_error *
op_proc_each_mapping(pid_t tid, void (*visit)(void *, const struct op_mapping *), void *context);

// The path without the kernel's mark for a deleted file. The caller frees it.
char *op_strip_deleted(const char *path);

struct op_mapped_file_search {
	pid_t tid;
	pid_t relative; // a process that probably shares its root, in case it has gone; or 0
	const struct op_mapping *mapping;
	// Says whether an open regular file is the mapped one. NULL compares inode numbers.
	bool (*accept)(const struct op_mapping *mapping, int fd, const struct stat *status);
};

// Opens the very file that was mapped, even if it has been deleted or replaced, or lies in another
// mount namespace. No link is followed out of the process's root.
OP_CHECK struct op_error *op_proc_open_mapped(const struct op_mapped_file_search *search, int *fd,
					      struct stat *status);

// Calls `visit` with each open descriptor of the process: a path that opens it, and the name of
// its file. Stops when `visit` returns false.
void op_proc_each_descriptor(pid_t tid, bool (*visit)(void *, const char *link, const char *target),
			     void *context);
