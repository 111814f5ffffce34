#include "libop/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "libop/base/io.h"
#include "libop/base/units.h"

// Reading some of these takes data from other readers, or touches hardware.
static bool is_kernel_interface(int handle)
{
	struct statfs mount;

	return !fstatfs(handle, &mount) &&
	       (mount.f_type == PROC_SUPER_MAGIC || mount.f_type == SYSFS_MAGIC ||
		mount.f_type == DEBUGFS_MAGIC || mount.f_type == TRACEFS_MAGIC ||
		mount.f_type == SECURITYFS_MAGIC);
}

// Turns an O_PATH handle into a readable descriptor once we know what kind of file it is.
static struct op_error *reopen_regular(int handle, const char *path, int *fd, struct stat *status)
{
	struct stat ignored;
	char link[32];

	if (!status)
		status = &ignored;
	if (handle < 0 || fstat(handle, status))
		return op_error_sys(errno, "cannot open %s", path);
	if (!S_ISREG(status->st_mode))
		return op_error_new("%s is %s, not a regular file", path,
				    S_ISLNK(status->st_mode)  ? "a symbolic link" :
				    S_ISDIR(status->st_mode)  ? "a directory" :
				    S_ISFIFO(status->st_mode) ? "a FIFO" :
								"a device or socket");
	if (is_kernel_interface(handle))
		return op_error_new("%s is an interface of the kernel, not a regular file", path);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	// O_NONBLOCK, because the file's owner could hold a lease on it.
	*fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return *fd < 0 ? op_error_sys(errno, "cannot open %s", path) : NULL;
}

struct op_error *op_open_regular(int dir, const char *path, int flags, int *fd, struct stat *status)
{
	op_auto_close int handle = openat(dir, path, O_PATH | O_CLOEXEC | flags);

	return reopen_regular(handle, path, fd, status);
}

// For kernels before 5.6, which lack openat2(): follow no link and no "..".
static int walk_below(int root, const char *path)
{
	op_auto_free char *copy = op_strdup(path);
	char *rest = copy;
	int at = fcntl(root, F_DUPFD_CLOEXEC, 0);

	for (char *part; at >= 0 && (part = strsep(&rest, "/"));) {
		if (!*part)
			continue;
		op_auto_close int parent = at;
		errno = EXDEV;
		at = strcmp(part, "..") ? openat(parent, part, O_PATH | O_CLOEXEC | O_NOFOLLOW) :
					  -1;
	}
	return at;
}

int op_locate_in_root(int root, const char *path, int flags)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC | flags,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int handle = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));

	if (handle < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
		return walk_below(root, path);
	return handle;
}

struct op_error *op_open_regular_in_root(int root, const char *path, int flags, int *fd,
					 struct stat *status)
{
	op_auto_close int handle = op_locate_in_root(root, path, flags);

	return reopen_regular(handle, path, fd, status);
}

struct op_error *op_open_directory(int dir, const char *path, int *fd)
{
	*fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return *fd < 0 ? op_error_sys(errno, "cannot open directory %s", path) : NULL;
}

bool op_is_trusted_file(const struct stat *status, uid_t also)
{
	return !(status->st_mode & S_IWOTH) &&
	       (!status->st_uid || status->st_uid == also || status->st_uid == geteuid());
}

static struct op_error *too_large(const char *name, size_t limit)
{
	return op_error_new("%s is larger than the limit of %s", name, op_format_size(limit).text);
}

struct op_error *op_read_stream(int fd, const char *name, size_t limit, struct op_buffer *contents)
{
	struct stat status;

	op_buffer_clear(contents);
	if (!fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_size > (off_t)limit &&
	    status.st_size - lseek(fd, 0, SEEK_CUR) > (off_t)limit)
		return too_large(name, limit);
	for (;;) {
		uint8_t *room = op_buffer_room(contents, 4000);

		if (!room)
			return op_error_sys(ENOMEM, "cannot read %s", name);
		ssize_t got = read(fd, room, contents->capacity - contents->size - 1);
		if (!got)
			return NULL;
		if (got < 0 && errno != EINTR)
			return op_error_sys(errno, "cannot read %s", name);
		contents->size += OP_MAX(got, 0);
		if (contents->size > limit)
			return too_large(name, limit);
	}
}

struct op_error *op_read_file(int dir, const char *path, size_t limit, struct op_buffer *contents)
{
	op_auto_close int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0)
		return op_error_sys(errno, "cannot open %s", path);
	return op_read_stream(fd, path, limit, contents);
}

struct op_error *op_replace_file(int dir, const char *path, mode_t mode, struct op_bytes contents)
{
	op_auto_free char *temporary = op_format("%s.%d.tmp", path, gettid());

	unlinkat(dir, temporary, 0);
	op_auto_close int fd =
		openat(dir, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd >= 0 && op_write_all(fd, contents.data, contents.size) &&
	    !renameat(dir, temporary, dir, path))
		return NULL;
	struct op_error *error = op_error_sys(errno, "cannot write %s", path);
	unlinkat(dir, temporary, 0);
	return error;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

struct op_error *op_list_directory(int dir, const char *path, op_strings *names)
{
	int fd;

	OP_TRY(op_open_directory(dir, path, &fd));
	DIR *stream = fdopendir(fd);
	if (!stream)
		op_out_of_memory();
	for (struct dirent *entry; (entry = readdir(stream));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			op_vector_push(names, op_strdup(entry->d_name));
	closedir(stream);
	op_vector_sort(names, compare_names);
	return NULL;
}

struct op_error *op_make_directories(const char *path, mode_t mode)
{
	op_auto_free char *copy = op_strdup(path);
	struct stat status;

	for (char *slash = copy; *slash && (slash = strchr(slash + 1, '/')) && slash[1];) {
		*slash = 0;
		mkdir(copy, 0777); // a failure here shows in the last step
		*slash = '/';
	}
	if (!mkdir(path, mode))
		return NULL;
	int code = errno;
	if (!stat(path, &status) && S_ISDIR(status.st_mode))
		return NULL;
	return op_error_sys(code, "cannot create directory %s", path);
}

struct op_error *op_remove_tree(int dir, const char *path)
{
	op_auto(op_strings) op_strings names = { 0 };

	if (!unlinkat(dir, path, 0) || errno == ENOENT)
		return NULL;
	if (errno != EISDIR)
		return op_error_sys(errno, "cannot remove %s", path);
	op_auto_close int inner =
		openat(dir, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (inner < 0)
		return op_error_sys(errno, "cannot remove %s", path);
	OP_TRY(op_list_directory(inner, ".", &names));
	op_vector_each(name, &names)
		OP_TRY(op_error_context(op_remove_tree(inner, *name), "in %s", path));
	return unlinkat(dir, path, AT_REMOVEDIR) ? op_error_sys(errno, "cannot remove %s", path) :
						   NULL;
}

char *op_absolute_path(const char *path)
{
	op_auto_free char *current = path[0] == '/' ? NULL : getcwd(NULL, 0);

	if (!current)
		return op_strdup(path);
	while (!strncmp(path, "./", 2))
		path += 1 + strspn(path + 1, "/");
	if (!*path || !strcmp(path, "."))
		return op_take(&current);
	return op_format("%s/%s", current[1] ? current : "", path);
}

const char *op_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

char *op_read_link(int dir, const char *path)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(dir, path, target, sizeof(target));

	return length < 0 ? NULL : op_strndup(target, length);
}
