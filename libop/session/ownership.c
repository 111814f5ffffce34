#include "libop/session/ownership.h"

#include "libop/base/file.h"
#include "libop/session/layout.h"

static bool is_invoker(uid_t user)
{
	const char *number = getenv("SUDO_UID");

	return !user || (number && strtoul(number, NULL, 10) == user);
}

static struct op_error *check_way(const char *session_dir, const char *below)
{
	op_auto_free char *absolute = op_absolute_path(session_dir);
	op_auto_free char *path = op_format("%s/%s/", absolute, below);
	struct stat parent;
	struct stat part;

	if (stat("/", &parent))
		return NULL;
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = 0;
		if (lstat(path, &part))
			return NULL;
		if (parent.st_mode & S_IWOTH && part.st_uid != parent.st_uid &&
		    !is_invoker(part.st_uid))
			return op_error_new(
				"%s belongs to user %u, and lies where anyone could have "
				"put it; if you trust it, 'chown -h root' it",
				path, part.st_uid);
		if (stat(path, &parent))
			return NULL;
	}
	return NULL;
}

struct op_error *op_session_check_owners(const char *session_dir)
{
	static const char *const parts[] = { "samples", OP_LOG_DIR, OP_LOCK_FILE };

	for (size_t i = 0; !geteuid() && i < OP_LENGTH(parts); i++)
		OP_TRY(check_way(session_dir, parts[i]));
	return NULL;
}
