#include "pp/inspect/removal.h"

#include <errno.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/session/layout.h"

static struct op_error *foreign(const char *path, const char *name)
{
	return op_error_new("opscope did not write %s/%s, so the session is kept; move that away "
			    "first",
			    path, name);
}

static bool has_type(int dir, const char *name, mode_t type)
{
	struct stat status;

	return !fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) &&
	       (status.st_mode & S_IFMT) == type;
}

// Checks a slice's files, and with `remove` unlinks them.
static struct op_error *visit_slice(int session, const char *path, bool remove)
{
	op_auto_close int dir =
		openat(session, op_basename(path), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	op_auto(op_strings) op_strings names = { 0 };

	if (dir < 0 || faccessat(dir, ".", W_OK | X_OK, AT_EACCESS))
		return op_error_sys(errno, "cannot remove %s", path);
	OP_TRY(op_list_directory(dir, ".", &names));
	op_vector_each(name, &names) {
		if (!op_slice_owns(dir, *name, NULL))
			return foreign(path, *name);
		if (remove && unlinkat(dir, *name, 0))
			return op_error_sys(errno, "cannot remove %s/%s", path, *name);
	}
	if (remove && unlinkat(session, op_basename(path), AT_REMOVEDIR))
		return op_error_sys(errno, "cannot remove %s", path);
	return NULL;
}

static bool is_daemon(pid_t pid)
{
	op_auto_free char *path = op_format("/proc/%d/comm", pid);
	op_auto(op_buffer) struct op_buffer comm = { 0 };
	op_auto(op_error) struct op_error *error = op_read_file(AT_FDCWD, path, 4096, &comm);

	return !error && op_equal(op_buffer_as_text(&comm), "oprofiled\n");
}

// operf may be recording into any session, and the daemon only into the current one.
static struct op_error *keep_recorders_out(const char *session_dir, const char *path, int *lock)
{
	op_auto_free char *lock_file = op_format("%s/" OP_LOCK_FILE, session_dir);

	if (access(lock_file, F_OK) && errno == ENOENT)
		return NULL;
	op_auto(op_error) struct op_error *error = op_session_lock(session_dir, lock);
	if (!error || error->code != EBUSY)
		return op_take(&error);
	pid_t holder = op_session_lock_holder(session_dir);
	if (is_daemon(holder) && !op_equal(op_basename(path), OP_CURRENT_SESSION))
		return NULL;
	return op_error_new("process %d is recording into %s; stop it first", holder, session_dir);
}

struct op_error *op_session_remove(const char *session_dir, const char *path)
{
	op_auto(op_strings) op_strings names = { 0 };
	op_auto(op_strings) op_strings slices = { 0 };
	op_auto_close int lock = -1;

	if (has_type(AT_FDCWD, path, S_IFLNK))
		return op_error_new("%s is a link; give the session's own directory", path);
	op_auto_close int dir = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (dir < 0 || faccessat(dir, "..", W_OK | X_OK, AT_EACCESS))
		return op_error_sys(errno, "cannot remove %s", path);
	OP_TRY(keep_recorders_out(session_dir, path, &lock));
	OP_TRY(op_list_directory(dir, ".", &names));
	op_vector_each(name, &names) {
		// A process that was killed while it wrote its own slice leaves it hidden.
		if (!op_is_slice_name(*name + (**name == '.')) || !has_type(dir, *name, S_IFDIR))
			return foreign(path, *name);
		op_vector_push(&slices, op_format("%s/%s", path, *name));
	}
	op_vector_each(slice, &slices)
		OP_TRY(visit_slice(dir, *slice, false));
	op_vector_each(slice, &slices)
		OP_TRY(visit_slice(dir, *slice, true));
	return rmdir(path) ? op_error_sys(errno, "cannot remove %s", path) : NULL;
}
