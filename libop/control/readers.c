#include "libop/control/readers.h"

#include <errno.h>
#include <grp.h>
#include <sys/socket.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/base/units.h"
#include "libop/control/store.h"
#include "libop/session/layout.h"

enum { SESSION_LEVELS = 2 }; // slices, and their files
// Above what useradd and systemd hand out, and below "nogroup".
enum { FIRST_SPARE_GROUP = 65520, LAST_SPARE_GROUP = 65533 };

struct op_error *op_readers_find(const char *name, gid_t *group)
{
	const struct group *entry = name ? getgrnam(name) : NULL;
	uint64_t number = entry ? entry->gr_gid : 0;

	if (name && !entry) {
		op_auto(op_error) struct op_error *error =
			op_parse_number(name, 0, (gid_t)-2, &number);

		if (error || !getgrgid(number))
			return op_error_new("there is no group '%s'; create it with groupadd, or "
					    "give one that 'getent group' lists",
					    name);
	}
	*group = number;
	return NULL;
}

struct op_error *op_readers_find_unused(gid_t *group)
{
	for (*group = FIRST_SPARE_GROUP; *group <= LAST_SPARE_GROUP; ++*group)
		if (!getgrgid(*group))
			return NULL;
	return op_error_new("--push needs a group to read the slices with, and %d to %d are all "
			    "taken; give --group=NAME",
			    FIRST_SPARE_GROUP, LAST_SPARE_GROUP);
}

// A directory changes after its contents, so that an interrupted change is taken up again.
// NOLINTNEXTLINE(misc-no-recursion): `levels` bounds it
static struct op_error *hand_over(int dir, const char *name, gid_t group, int levels)
{
	op_auto(op_strings) op_strings names = { 0 };
	op_auto_close int fd = openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	op_auto_free char *handle = op_format("/proc/self/fd/%d", fd);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return errno == ENOENT ? NULL : op_error_sys(errno, "%s", name);
	bool is_directory = S_ISDIR(status.st_mode);
	if (status.st_uid || !(is_directory || (S_ISREG(status.st_mode) && status.st_nlink == 1)))
		return NULL;
	if (is_directory && levels)
		OP_TRY(op_error_context(op_list_directory(fd, ".", &names), "%s", name));
	op_vector_each(inner, &names)
		OP_TRY(op_error_context(hand_over(fd, *inner, group, levels - 1), "%s", name));
	if (chmod(handle, is_directory ? OP_DAEMON_SESSION_MODE : OP_DAEMON_FILE_MODE) ||
	    chown(handle, -1, group))
		return op_error_sys(errno, "%s", name);
	return NULL;
}

struct op_error *op_readers_admit(const char *session_dir, gid_t group)
{
	op_auto(op_strings) op_strings names = { 0 };
	op_auto_free char *samples = op_format("%s/samples", session_dir);
	op_auto_close int dir = -1;

	OP_TRY(op_open_directory(AT_FDCWD, samples, &dir));
	OP_TRY(op_list_directory(dir, ".", &names));
	op_vector_each(name, &names) {
		struct stat status;

		if (fstatat(dir, *name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISDIR(status.st_mode) ||
		    status.st_gid == group)
			continue;
		if (op_equal(*name, OP_CURRENT_SESSION) ||
		    (status.st_mode & ACCESSPERMS) == OP_DAEMON_SESSION_MODE)
			OP_TRY(op_error_context(hand_over(dir, *name, group, SESSION_LEVELS),
						"cannot change who reads %s", samples));
	}
	return NULL;
}

bool op_readers_include_peer(gid_t group, int connection)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (!getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.gid == group)
		return true;
	size = 0;
	getsockopt(connection, SOL_SOCKET, SO_PEERGROUPS, NULL, &size); // fails, and gives the size
	op_auto_free gid_t *groups = op_alloc(size / sizeof(gid_t) + 1, sizeof(gid_t));
	if (getsockopt(connection, SOL_SOCKET, SO_PEERGROUPS, groups, &size))
		return false;
	for (size_t i = 0; i < size / sizeof(gid_t); i++)
		if (groups[i] == group)
			return true;
	return false;
}
