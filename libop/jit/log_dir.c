#include "libop/jit/log_dir.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/io.h"
#include "libop/jit/log_format.h"
#include "libop/jit/log_reader.h"

// Locked by a running collector. Its modification time is the stamp, which is thus replaced
// atomically and needs no disk space.
#define CLAIM_FILE ".collector"
// File times come from a clock that lags by up to one kernel tick.
#define LONGEST_TICK (10 * OP_MILLISECOND)
#define ANY_TIME UINT64_MAX

struct op_log_dir {
	int fd;
	int claim;
};

static struct op_error *open_shared_directory(const char *path, int *fd)
{
	struct stat status;

	if (mkdir(path, 0700) && errno != EEXIST)
		return op_error_sys(errno, "cannot create %s", path);
	*fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (*fd < 0 && (errno == ENOTDIR || errno == ELOOP))
		return op_error_new("%s is a link or a file, not a directory; remove it", path);
	if (*fd < 0 || fstat(*fd, &status))
		return op_error_sys(errno, "cannot open %s", path);
	// A sticky directory keeps its mode, which may admit only one group. On a file system
	// without modes this fails, and our own processes can still log.
	if (status.st_uid == geteuid() && !(status.st_mode & S_ISVTX))
		fchmod(*fd, S_ISVTX | 0777);
	return NULL;
}

// A directory in the way is moved aside. Emptying it could remove what its maker may not.
static bool take_name(int dir, const char *fresh)
{
	if (!renameat(dir, fresh, dir, CLAIM_FILE))
		return true;
	if (errno != EISDIR || renameat2(dir, fresh, dir, CLAIM_FILE, RENAME_EXCHANGE))
		return false;
	unlinkat(dir, fresh, AT_REMOVEDIR);
	return true;
}

// Any user may have put something under the claim's name, or locked an old claim. So a new file
// is locked while only we can open it, and then takes the name.
static struct op_error *claim(struct op_log_dir *dir, const char *path)
{
	op_auto_free char *fresh = op_format(CLAIM_FILE ".%" PRIx64, op_wall_clock());

	dir->claim = openat(dir->fd, fresh, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (dir->claim < 0)
		return op_error_sys(errno, "cannot create a file in %s", path);
	op_log_dir_stamp(dir, 0);
	bool locked = op_log_lock(dir->claim, OP_LOG_LOCK_READING, F_WRLCK);
	if (locked && take_name(dir->fd, fresh)) {
		fchmod(dir->claim, 0644);
		return NULL;
	}
	struct op_error *error = op_error_sys(errno, "cannot claim %s/" CLAIM_FILE, path);
	unlinkat(dir->fd, fresh, 0);
	return error;
}

struct op_error *op_log_dir_open(const char *path, struct op_log_dir **dir)
{
	op_auto(op_log_dir) struct op_log_dir *opened = op_new(struct op_log_dir);

	*opened = (struct op_log_dir){ .fd = -1, .claim = -1 };
	OP_TRY(open_shared_directory(path, &opened->fd));
	OP_TRY(claim(opened, path));
	*dir = op_take(&opened);
	return NULL;
}

void op_log_dir_stamp(struct op_log_dir *dir, uint64_t wall_time)
{
	struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, op_to_timespec(wall_time) };

	// After a failure the older stamp stands, and the cleaner only spares more.
	futimens(dir->claim, times);
}

int op_log_dir_descriptor(const struct op_log_dir *dir)
{
	return dir->fd;
}

void op_log_dir_free(struct op_log_dir *dir)
{
	op_descriptor_cleanup(&dir->claim);
	op_descriptor_cleanup(&dir->fd);
	free(dir);
}

static bool has_log_header(int fd)
{
	uint8_t header[OP_FILE_HEADER_SIZE];
	unsigned version;
	unsigned kind;

	return op_read_at(fd, header, sizeof(header), 0) == sizeof(header) &&
	       op_file_header_parse(header, &kind, &version) && kind == OP_FILE_LOG;
}

// Whether this is a log that nobody writes, last written before the given time.
static bool is_removable(int dir, const char *name, uint64_t before, bool spare_if_read)
{
	op_auto_close int fd = -1;
	struct stat opened;
	struct stat named;

	if (!op_is_log_name(name))
		return false;
	op_auto(op_error) struct op_error *error =
		op_open_regular(dir, name, O_NOFOLLOW, &fd, &opened);
	// The header comes first: locking a file without one could get in its writer's way.
	if (error || !has_log_header(fd) || flock(fd, LOCK_SH | LOCK_NB) ||
	    (spare_if_read && op_log_is_locked(fd, OP_LOG_LOCK_READING, F_WRLCK)))
		return false;
	// Only now that the writer is known to be gone is the time final.
	return !fstatat(dir, name, &named, AT_SYMLINK_NOFOLLOW) && named.st_dev == opened.st_dev &&
	       named.st_ino == opened.st_ino &&
	       (before == ANY_TIME || op_from_timespec(named.st_mtim) < before);
}

bool op_log_dir_remove_closed(struct op_log_dir *dir, const char *name)
{
	return is_removable(dir->fd, name, ANY_TIME, true) && !unlinkat(dir->fd, name, 0);
}

bool op_log_dir_remove_segment(struct op_log_dir *dir, const char *name)
{
	return is_removable(dir->fd, name, ANY_TIME, false) && !unlinkat(dir->fd, name, 0);
}

bool op_log_dir_has(const struct op_log_dir *dir, const char *name)
{
	struct stat status;

	return !fstatat(dir->fd, name, &status, AT_SYMLINK_NOFOLLOW);
}

// Logs last written before this time are of no use to a collector.
static uint64_t handled_before(int dir)
{
	op_auto_close int fd = -1;
	struct stat directory;
	struct stat status;

	if (fstat(dir, &directory) || fstatat(dir, CLAIM_FILE, &status, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? ANY_TIME : 0;
	// Other users must not be able to stop the cleaning.
	if (!S_ISREG(status.st_mode) || (status.st_uid && status.st_uid != directory.st_uid))
		return ANY_TIME;
	op_auto(op_error) struct op_error *error =
		op_open_regular(dir, CLAIM_FILE, O_NOFOLLOW, &fd, &status);
	if (error)
		return 0;
	if (!op_log_is_locked(fd, OP_LOG_LOCK_READING, F_RDLCK))
		return ANY_TIME;
	uint64_t stamp = op_from_timespec(status.st_mtim);
	return stamp - OP_MIN(stamp, LONGEST_TICK);
}

uint64_t op_log_dir_handled(const char *path)
{
	op_auto_close int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	uint64_t handled = dir < 0 ? 0 : handled_before(dir);

	return handled == ANY_TIME ? 0 : handled;
}

struct op_error *op_log_dir_sweep(const char *path, const struct op_log_sweep *sweep)
{
	op_auto(op_strings) op_strings names = { 0 };
	op_auto_close int dir = -1;
	uint64_t now = op_wall_clock();
	uint64_t old_before = sweep->older_than ? now - OP_MIN(now, sweep->older_than) : ANY_TIME;

	OP_TRY(op_open_directory(AT_FDCWD, path, &dir));
	OP_TRY(op_error_context(op_list_directory(dir, ".", &names), "%s", path));
	// Read after the listing, so that a collector that starts later needs none of these logs.
	uint64_t handled = handled_before(dir);
	op_vector_each(name, &names) {
		op_auto(op_error) struct op_error *failure = NULL;

		if (!is_removable(dir, *name, OP_MIN(old_before, handled), true))
			continue;
		if (!sweep->dry_run && unlinkat(dir, *name, 0) && errno != ENOENT)
			failure = op_error_sys(errno, "cannot remove %s/%s", path, *name);
		sweep->report(sweep->context, *name, failure);
	}
	return NULL;
}
