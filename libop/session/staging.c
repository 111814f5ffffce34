#include "libop/session/staging.h"

#include <errno.h>
#include <stdio.h>

#include "libop/base/file.h"
#include "libop/session/layout.h"

static struct op_error *taken(const char *target)
{
	struct op_error *error = op_error_new("%s already exists", target);

	error->code = EEXIST;
	return error;
}

struct op_error *op_staging_check(const char *target)
{
	op_auto(op_strings) op_strings entries = { 0 };
	struct stat status;

	if (lstat(target, &status))
		return errno == ENOENT ? NULL : op_error_sys(errno, "cannot create %s", target);
	if (!S_ISDIR(status.st_mode))
		return taken(target);
	OP_TRY(op_list_directory(AT_FDCWD, target, &entries));
	return entries.count ? taken(target) : NULL;
}

struct op_error *op_staging_begin(struct op_staging *staging, const char *target)
{
	staging->target = op_absolute_path(target);
	OP_TRY(op_staging_check(staging->target));

	op_auto_free char *parent =
		op_strndup(staging->target, op_basename(staging->target) - staging->target);
	OP_TRY(op_make_directories(parent, 0777));
	// Not mkdtemp(), whose mode ignores the umask.
	op_auto_free char *unique = op_slice_name(0);
	op_auto_free char *path = op_format("%s.partial%s", parent, strrchr(unique, '-'));
	if (mkdir(path, 0777))
		return op_error_sys(errno, "cannot create %s", staging->target);
	staging->path = op_take(&path);
	return NULL;
}

static struct op_error *flush_tree(int parent, const char *name)
{
	op_auto(op_strings) op_strings entries = { 0 };
	op_auto_close int fd = openat(parent, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	// Some file systems cannot flush a directory.
	if (fd < 0 || fstat(fd, &status) || (fsync(fd) && errno != EINVAL))
		return op_error_sys(errno, "cannot write %s", name);
	if (S_ISDIR(status.st_mode))
		OP_TRY(op_list_directory(fd, ".", &entries));
	op_vector_each(entry, &entries)
		OP_TRY(flush_tree(fd, *entry));
	return NULL;
}

struct op_error *op_staging_commit(struct op_staging *staging)
{
	OP_TRY(flush_tree(AT_FDCWD, staging->path));
	// A directory can only be renamed over an empty one.
	if (rename(staging->path, staging->target))
		return errno == ENOTEMPTY || errno == EEXIST ?
			       taken(staging->target) :
			       op_error_sys(errno, "cannot create %s", staging->target);
	free(op_take(&staging->path));
	return NULL;
}

void op_staging_cleanup(struct op_staging *staging)
{
	if (staging->path)
		op_error_free(op_remove_tree(AT_FDCWD, staging->path));
	free(op_take(&staging->path));
	free(op_take(&staging->target));
}
