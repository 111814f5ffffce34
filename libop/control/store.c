#include "libop/control/store.h"

#include <errno.h>
#include <stdio.h>

#include "libop/base/file.h"
#include "libop/jit/log_dir.h"
#include "libop/session/layout.h"
#include "libop/session/ownership.h"

// The settings say who reads the recordings, and where they are sent.
static struct op_error *check_private(const char *session_dir)
{
	struct stat status;

	if (!stat(session_dir, &status) && status.st_mode & S_IWOTH)
		return op_error_new("anyone can write to %s; 'chmod o-w' it, or give another "
				    "--session-dir",
				    session_dir);
	return op_session_check_owners(session_dir);
}

struct op_error *op_store_create(const char *session_dir)
{
	OP_TRY(check_private(session_dir));
	op_auto_free char *samples = op_format("%s/samples", session_dir);
	mode_t mask = umask(022);
	struct op_error *error = op_make_directories(samples, 0755);

	umask(mask);
	return op_error_remedy(error, "give another --session-dir");
}

struct op_error *op_store_protect_current(const char *session_dir)
{
	op_auto_free char *current = op_session_path(session_dir, OP_CURRENT_SESSION);
	op_auto_close int fd = open(current, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (fd < 0 && errno == ENOENT)
		return NULL;
	if (fd < 0 || fstat(fd, &status) || fchmod(fd, status.st_mode & ALLPERMS & ~S_IRWXO))
		return op_error_sys(errno, "cannot make %s private", current);
	return NULL;
}

struct op_error *op_store_save(const char *session_dir, const char *name)
{
	OP_TRY(op_session_check_name(name));
	op_auto_free char *current = op_session_path(session_dir, OP_CURRENT_SESSION);
	op_auto_free char *saved = op_session_path(session_dir, name);
	if (!faccessat(AT_FDCWD, saved, F_OK, AT_SYMLINK_NOFOLLOW))
		return op_error_new("%s exists; give another name, or remove it", saved);
	if (!rename(current, saved))
		return NULL;
	if (errno == ENOENT)
		return op_error_new("there is nothing to save: %s does not exist", current);
	return op_error_sys(errno, "cannot rename %s to %s", current, saved);
}

static void keep_first_failure(void *context, const char *name, const struct op_error *failure)
{
	struct op_error **first = context;

	if (failure && !*first)
		*first = op_error_new("the JIT log %s is left: %s", name, failure->message);
}

struct op_error *op_store_reset(const char *session_dir)
{
	op_auto_free char *current = op_session_path(session_dir, OP_CURRENT_SESSION);
	op_auto_free char *logs = op_format("%s/" OP_LOG_DIR, session_dir);
	op_auto(op_error) struct op_error *failure = NULL;
	struct op_log_sweep sweep = { .report = keep_first_failure, .context = &failure };

	OP_TRY(op_session_spare(session_dir, OP_CURRENT_SESSION));
	OP_TRY(op_remove_tree(AT_FDCWD, current));
	if (!access(logs, F_OK))
		OP_TRY(op_log_dir_sweep(logs, &sweep));
	return op_take(&failure);
}
