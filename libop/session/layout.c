#include "libop/session/layout.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/random.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/session/ownership.h"

enum { SESSION_NAME_LIMIT = 200, RANDOM_DIGITS = 6, SETBACK_DIGITS = 14 };

static bool is_directory(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISDIR(status.st_mode);
}

char *op_session_dir(const char *option, const char *fallback)
{
	const char *variable = getenv(OP_SESSION_DIR_VARIABLE);

	if (!fallback)
		fallback = is_directory(OP_LOCAL_SESSION_DIR) ? OP_LOCAL_SESSION_DIR :
								OP_DAEMON_SESSION_DIR;
	char *path = op_absolute_path(option		    ? option :
				      variable && *variable ? variable :
							      fallback);
	for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
		path[--length] = 0;
	return path;
}

char *op_session_path(const char *session_dir, const char *name)
{
	if (name[0] == '/' || name[0] == '.')
		return op_absolute_path(name);
	return op_format("%s/samples/%s", session_dir, name);
}

struct op_error *op_session_check_name(const char *name)
{
	bool usable = *name && *name != '.' && strlen(name) <= SESSION_NAME_LIMIT;

	for (const char *at = name; *at; at++)
		usable &= *at != '/' && *at != ',' && (unsigned char)*at >= ' ';
	if (usable)
		return NULL;
	return op_error_new("'%s' cannot name a session; use 1 to %d characters, with no '/' or "
			    "',' and no '.' first",
			    name, SESSION_NAME_LIMIT);
}

struct op_error *op_session_list(const char *session_dir, op_strings *names)
{
	op_auto_free char *samples = op_format("%s/samples", session_dir);
	op_auto(op_strings) op_strings entries = { 0 };

	OP_TRY(op_list_directory(AT_FDCWD, samples, &entries));
	op_vector_each(entry, &entries) {
		op_auto_free char *path = op_format("%s/%s", samples, *entry);

		if (**entry != '.' && is_directory(path))
			op_vector_push(names, op_take(entry));
	}
	return NULL;
}

bool op_session_is_oprofiles(const char *session_path)
{
	op_auto_free char *user = op_format("%s/{root}", session_path);
	op_auto_free char *kernel = op_format("%s/{kern}", session_path);

	return !access(user, F_OK) || !access(kernel, F_OK);
}

char *op_session_refuge(const char *session_dir, const char *name)
{
	op_auto_free char *path = op_session_path(session_dir, name);

	if (!op_session_is_oprofiles(path))
		return NULL;
	for (unsigned number = 1;; number++) {
		op_auto_free char *refuge =
			op_format("%s/samples/oprofile-%u", session_dir, number);

		if (faccessat(AT_FDCWD, refuge, F_OK, AT_SYMLINK_NOFOLLOW))
			return op_take(&refuge);
	}
}

struct op_error *op_session_spare(const char *session_dir, const char *name)
{
	op_auto_free char *path = op_session_path(session_dir, name);
	op_auto_free char *refuge = op_session_refuge(session_dir, name);

	if (refuge && rename(path, refuge))
		return op_error_sys(errno, "cannot rename OProfile's recording %s to %s", path,
				    refuge);
	return NULL;
}

// Slices are told by name alone, so that listing a large session opens none of them.
bool op_is_slice_name(const char *name)
{
	for (const char *shape = "00000000T000000.000000Z-"; *shape; shape++, name++)
		if (*shape == '0' ? *name < '0' || *name > '9' : *name != *shape)
			return false;
	return *name && !name[strspn(name, "0123456789abcdef")];
}

struct op_error *op_session_slices(const char *session_path, op_strings *slices)
{
	op_auto(op_strings) op_strings entries = { 0 };

	OP_TRY(op_list_directory(AT_FDCWD, session_path, &entries));
	op_vector_each(entry, &entries)
		if (op_is_slice_name(*entry))
			op_vector_push(slices, op_format("%s/%s", session_path, *entry));
	return NULL;
}

char *op_slice_name(uint64_t wall_time)
{
	struct timespec time = op_to_timespec(wall_time);
	uint32_t unique;
	struct tm parts;
	char text[32];

	if (getrandom(&unique, sizeof(unique), GRND_NONBLOCK) != sizeof(unique))
		unique = getpid();
	strftime(text, sizeof(text), "%Y%m%dT%H%M%S", gmtime_r(&time.tv_sec, &parts));
	return op_format("%s.%06ldZ-%06x", text, time.tv_nsec / 1000, unique & 0xffffff);
}

char *op_slice_name_at(struct op_slice_times times)
{
	uint64_t setback = times.order / OP_MICROSECOND - times.start / OP_MICROSECOND;
	op_auto_free char *name = op_slice_name(times.order);

	return setback ? op_format("%s%0*" PRIx64, name, SETBACK_DIGITS, setback) : op_take(&name);
}

struct op_slice_times op_slice_times(const char *path)
{
	const char *name = op_basename(path);
	struct tm parts = { 0 };
	const char *rest = op_is_slice_name(name) ? strptime(name, "%Y%m%dT%H%M%S.", &parts) : NULL;
	time_t seconds = rest ? timegm(&parts) : -1;

	if (seconds < 0 || (uint64_t)seconds >= INT64_MAX / OP_SECOND)
		return (struct op_slice_times){ 0 };
	uint64_t order = (uint64_t)seconds * 1000000 + strtoull(rest, NULL, 10);
	const char *digits = strchr(rest, '-') + 1;
	uint64_t setback = strlen(digits) == RANDOM_DIGITS + SETBACK_DIGITS ?
				   strtoull(digits + RANDOM_DIGITS, NULL, 16) :
				   0;
	return (struct op_slice_times){ (order - OP_MIN(order, setback)) * OP_MICROSECOND,
					order * OP_MICROSECOND };
}

uint64_t op_slice_start(const char *path)
{
	return op_slice_times(path).start;
}

char *op_process_file_name(const struct op_process_id *id, const char *suffix)
{
	return op_format("%" PRIu32 "-%" PRIu64 "-%" PRIu32 "%s", id->tgid, id->start, id->execs,
			 suffix);
}

bool op_is_process_file(const char *name, const char *suffix)
{
	for (int part = 0; part < 3; part++) {
		size_t digits = strspn(name, "0123456789");

		if (!digits || (part < 2 && name[digits++] != '-'))
			return false;
		name += digits;
	}
	return op_equal(name, suffix);
}

enum op_file_kind op_slice_file_kind(const char *name)
{
	if (op_equal(name, OP_INFO_FILE))
		return OP_FILE_INFO;
	if (op_equal(name, OP_NAMES_FILE))
		return OP_FILE_NAMES;
	if (op_equal(name, OP_MEMORY_FILE))
		return OP_FILE_MEMORY;
	if (op_equal(name, OP_CALLS_FILE))
		return OP_FILE_CALLS;
	if (op_equal(name, OP_SHARED_SAMPLE_FILE) || op_is_process_file(name, OP_SAMPLE_SUFFIX))
		return OP_FILE_SAMPLES;
	return op_is_process_file(name, OP_CODE_SUFFIX) ? OP_FILE_CODE : OP_FILE_ANY;
}

bool op_slice_owns(int dir, const char *name, uint64_t *size)
{
	bool ours = op_slice_file_kind(name) != OP_FILE_ANY ||
		    op_is_process_file(name, OP_JIT_OBJECT_SUFFIX);
	struct stat status;

	if (!ours || fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
		return false;
	if (size)
		*size = OP_MAX(status.st_blocks * S_BLKSIZE, status.st_size);
	return true;
}

struct op_error *op_slice_pin(const char *path, int *dir)
{
	uint64_t deadline = op_now() + OP_SECOND;

	OP_TRY(op_open_directory(AT_FDCWD, path, dir));
	// Retention holds the lock while it deletes.
	while (flock(*dir, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK && op_now() < deadline)
		op_sleep(OP_MILLISECOND);
	if (!access(path, F_OK) || errno != ENOENT)
		return NULL;
	close(op_take_fd(dir));
	return op_error_sys(ENOENT, "cannot open %s", path);
}

// The room for a code file's JIT object, if that is yet to be written.
static uint64_t awaited_size(int dir, const char *name)
{
	enum { EXPANSION = 3 }; // HotSpot's and V8's objects take up to about this
	op_auto_free char *object = op_format("%.*s" OP_JIT_OBJECT_SUFFIX,
					      (int)(strlen(name) - strlen(OP_CODE_SUFFIX)), name);
	struct stat code;
	struct stat made;

	if (fstatat(dir, name, &code, AT_SYMLINK_NOFOLLOW) ||
	    (!fstatat(dir, object, &made, AT_SYMLINK_NOFOLLOW) &&
	     op_from_timespec(made.st_mtim) >= op_from_timespec(code.st_mtim)))
		return 0;
	return OP_MAX(EXPANSION * code.st_size, code.st_blksize);
}

struct op_slice_space op_slice_space(const char *path)
{
	op_auto_close int dir = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	op_auto(op_strings) op_strings names = { 0 };
	struct stat status;

	if (dir < 0 || fstat(dir, &status))
		return (struct op_slice_space){ 0 };
	struct op_slice_space space = { .used = status.st_blocks * S_BLKSIZE };
	op_error_free(op_list_directory(dir, ".", &names));
	op_vector_each(name, &names) {
		uint64_t size;

		if (!op_slice_owns(dir, *name, &size))
			continue;
		space.used += size;
		if (op_slice_file_kind(*name) == OP_FILE_CODE)
			space.awaited += awaited_size(dir, *name);
	}
	return space;
}

struct op_error *op_session_lock(const char *session_dir, int *fd)
{
	OP_TRY(op_session_check_owners(session_dir));
	op_auto_free char *path = op_format("%s/" OP_LOCK_FILE, session_dir);
	op_auto_close int lock = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	struct flock whole = { .l_type = F_WRLCK };

	if (lock < 0)
		return op_error_sys(errno, "cannot create %s", path);
	if (fcntl(lock, F_OFD_SETLK, &whole)) {
		if (errno != EAGAIN && errno != EACCES)
			return op_error_sys(errno, "cannot lock %s", path);
		struct op_error *error = op_error_new(
			"process %d is recording into %s; stop it, or give another --session-dir",
			op_session_lock_holder(session_dir), session_dir);
		error->code = EBUSY;
		return error;
	}
	if (ftruncate(lock, 0) || dprintf(lock, "%d\n", getpid()) < 0)
		return op_error_sys(errno, "cannot write %s", path);
	*fd = op_take_fd(&lock);
	return NULL;
}

pid_t op_session_lock_holder(const char *session_dir)
{
	op_auto_free char *path = op_format("%s/" OP_LOCK_FILE, session_dir);
	op_auto_close int lock = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct flock whole = { .l_type = F_RDLCK };
	char text[16] = "";

	if (lock < 0)
		return errno == EACCES ? -1 : 0;
	if (fcntl(lock, F_OFD_GETLK, &whole) || whole.l_type == F_UNLCK)
		return 0;
	pid_t pid = read(lock, text, sizeof(text) - 1) > 0 ? (pid_t)strtol(text, NULL, 10) : 0;
	return pid > 0 ? pid : -1;
}
