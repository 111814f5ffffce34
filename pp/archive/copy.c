#include "pp/archive/copy.h"

#include <errno.h>
#include <stdio.h>

#include "libop/base/clock.h"
#include "libop/base/io.h"

enum { BLOCK_SIZE = 256 << 10 };

bool op_archive_is_copy(const char *source, const char *target)
{
	struct stat a;
	struct stat b;

	return !stat(source, &a) && !stat(target, &b) && a.st_size == b.st_size &&
	       op_from_timespec(a.st_mtim) == op_from_timespec(b.st_mtim);
}

static struct op_error *make_parent(const char *target, char **parent)
{
	*parent = op_strndup(target, op_basename(target) - target - 1);
	return op_make_directories(*parent, 0777);
}

// A file that grows meanwhile is copied as far as it went when it was opened.
static struct op_error *transfer(int from, const char *source, const struct stat *status, int to,
				 const char *target)
{
	op_auto_free void *block = op_alloc(BLOCK_SIZE, 1);

	for (off_t done = 0; done < status->st_size;) {
		ssize_t size =
			op_read_at(from, block, OP_MIN(status->st_size - done, BLOCK_SIZE), done);

		if (size < 0)
			return op_error_sys(errno, "cannot read %s", source);
		if (!size)
			return op_error_new("%s shrank while it was being copied; try again",
					    source);
		if (!op_write_all(to, block, size))
			return op_error_sys(errno, "cannot write %s", target);
		done += size;
	}
	if (fchmod(to, status->st_mode & 0755) ||
	    futimens(to, (struct timespec[]){ status->st_atim, status->st_mtim }))
		return op_error_sys(errno, "cannot set the mode and time of %s", target);
	return NULL;
}

struct op_error *op_archive_copy(const char *source, const char *target)
{
	op_auto_free char *parent = NULL;
	op_auto_close int from = -1;
	struct stat status;

	if (op_archive_is_copy(source, target))
		return NULL;
	OP_TRY(op_open_regular(AT_FDCWD, source, 0, &from, &status));
	OP_TRY(make_parent(target, &parent));
	op_auto_free char *temporary = op_format("%s/.oparchive-XXXXXX", parent);
	int to = mkostemp(temporary, O_CLOEXEC);

	if (to < 0)
		return op_error_sys(errno, "cannot write %s", target);
	struct op_error *error = transfer(from, source, &status, to, target);
	bool closed = !close(to);

	if (!error && (!closed || rename(temporary, target)))
		error = op_error_sys(errno, "cannot write %s", target);
	if (error)
		unlink(temporary);
	return error;
}

struct op_error *op_archive_store(struct op_bytes contents, const char *target)
{
	op_auto_free char *parent = NULL;

	OP_TRY(make_parent(target, &parent));
	return op_replace_file(AT_FDCWD, target, 0644, contents);
}
