#include "daemon/operf/destination.h"

#include <errno.h>
#include <stdio.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/cli/cli.h"
#include "libop/session/layout.h"
#include "libop/session/ownership.h"

static char *displaced_path(const struct operf_destination *destination)
{
	return op_format("%s/samples/.displaced", destination->session_dir);
}

static struct op_error *check_writable(const char *path)
{
	if (!faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS))
		return NULL;
	return op_error_sys(errno, "cannot write to %s", path);
}

static struct op_error *claim(const struct operf_destination *destination, int *lock)
{
	op_auto_free char *samples = op_format("%s/samples", destination->session_dir);

	OP_TRY(op_session_check_owners(destination->session_dir));
	OP_TRY(op_make_directories(destination->session_dir, 0777));
	OP_TRY(op_session_lock(destination->session_dir, lock));
	OP_TRY(op_make_directories(samples, 0777));
	OP_TRY(check_writable(samples));
	return operf_destination_tidy(destination); // after a recorder that was killed
}

struct op_error *operf_destination_claim(const struct operf_destination *destination, int *lock)
{
	op_auto_free char *path = op_session_path(destination->session_dir, destination->session);
	struct op_error *error = claim(destination, lock);

	if (error)
		return error->code == EBUSY ? error :
					      op_error_remedy(error, "give another --session-dir");
	if (access(path, F_OK))
		return NULL;
	if (destination->append)
		return check_writable(path);
	if (destination->named)
		return op_error_new("%s exists; give another --name, or --append to add to it",
				    path);
	return NULL;
}

struct op_error *operf_destination_commit(const struct operf_destination *destination)
{
	op_auto_free char *current = op_session_path(destination->session_dir, OP_CURRENT_SESSION);
	op_auto_free char *previous =
		op_session_path(destination->session_dir, OP_PREVIOUS_SESSION);
	op_auto_free char *displaced = displaced_path(destination);

	if (destination->named || destination->append || access(current, F_OK))
		return NULL;
	op_auto_free char *refuge =
		op_session_refuge(destination->session_dir, OP_PREVIOUS_SESSION);
	OP_TRY(op_session_spare(destination->session_dir, OP_PREVIOUS_SESSION));
	if (refuge)
		op_cli_say(OP_SPARED_NOTICE, refuge);
	if (rename(previous, displaced) && errno != ENOENT)
		return op_error_sys(errno, "cannot replace %s", previous);
	if (!rename(current, previous))
		return NULL;
	struct op_error *error = op_error_sys(errno, "cannot rename %s to %s", current, previous);
	rename(displaced, previous);
	return error;
}

struct op_error *operf_destination_revert(const struct operf_destination *destination)
{
	op_auto_free char *current = op_session_path(destination->session_dir, OP_CURRENT_SESSION);
	op_auto_free char *previous =
		op_session_path(destination->session_dir, OP_PREVIOUS_SESSION);
	op_auto_free char *displaced = displaced_path(destination);

	if (rename(previous, current))
		return op_error_sys(errno, "cannot rename %s back to %s", previous, current);
	if (rename(displaced, previous) && errno != ENOENT)
		return op_error_sys(errno, "cannot restore %s", previous);
	return NULL;
}

struct op_error *operf_destination_tidy(const struct operf_destination *destination)
{
	op_auto_free char *displaced = displaced_path(destination);

	return op_remove_tree(AT_FDCWD, displaced);
}

void operf_destination_abandon(const struct operf_destination *destination)
{
	op_auto_close int dir = open(destination->session_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);

	// This fails if another recorder got there first and left a session.
	if (dir < 0 || unlinkat(dir, "samples", AT_REMOVEDIR))
		return;
	// Anyone can write there, so root must not empty a directory that it finds inside.
	op_auto_close int logs =
		openat(dir, OP_LOG_DIR, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	op_auto(op_strings) op_strings names = { 0 };

	op_error_free(op_list_directory(logs, ".", &names));
	op_vector_each(name, &names)
		unlinkat(logs, *name, 0);
	unlinkat(dir, OP_LOG_DIR, AT_REMOVEDIR);
	unlinkat(dir, OP_LOCK_FILE, 0);
	rmdir(destination->session_dir);
}

char *operf_destination_report_command(const struct operf_destination *destination,
				       const char *option)
{
	op_auto_free char *by_default = op_session_dir(NULL, NULL);
	op_auto_free char *directory = op_format("--session-dir=%s", destination->session_dir);
	op_auto_free char *session = op_format("session:%s", destination->session);
	op_auto(op_buffer) struct op_buffer text = { 0 };
	const char *words[5] = { "opreport", option };
	size_t count = 2;

	if (!op_equal(by_default, destination->session_dir))
		words[count++] = directory;
	if (!op_equal(destination->session, OP_CURRENT_SESSION))
		words[count] = session;
	op_append_command(&text, words);
	return op_strdup(op_buffer_as_text(&text));
}
