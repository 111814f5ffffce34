#include "libop/proc/maps.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/proc/task.h"

static bool take_number(const char **at, int base, char separator, uint64_t *value)
{
	char *end;

	if (!isxdigit((unsigned char)**at))
		return false;
	*value = strtoull(*at, &end, base);
	*at = end + (*end == separator);
	return *end == separator || (!*end && separator == ' ');
}

bool op_mapping_parse(const char *line, struct op_mapping *mapping, bool *executable)
{
	uint64_t end;
	uint64_t major;
	uint64_t minor;

	*mapping = (struct op_mapping){ 0 };
	if (!take_number(&line, 16, '-', &mapping->start) || !take_number(&line, 16, ' ', &end) ||
	    end <= mapping->start || strnlen(line, 5) < 5)
		return false;
	*executable = line[2] == 'x';
	line += 5;
	if (!take_number(&line, 16, ' ', &mapping->offset) ||
	    !take_number(&line, 16, ':', &major) || !take_number(&line, 16, ' ', &minor) ||
	    !take_number(&line, 10, ' ', &mapping->inode))
		return false;
	line += strspn(line, " ");
	mapping->size = end - mapping->start;
	mapping->device = makedev(major, minor);
	mapping->path = *line ? line : OP_ANONYMOUS_PATH;
	return true;
}

struct op_error *op_proc_each_mapping(pid_t tid, void (*visit)(void *, const struct op_mapping *),
				      void *context)
{
	struct op_proc_path path = op_proc_path(tid, "maps");
	FILE *file = fopen(path.text, "re");
	op_auto_free char *line = NULL;
	size_t capacity = 0;

	if (!file)
		return op_error_sys(errno, "cannot read %s", path.text);
	while (getline(&line, &capacity, file) > 0) {
		struct op_mapping mapping;
		bool executable;

		line[strcspn(line, "\n")] = 0;
		if (op_mapping_parse(line, &mapping, &executable) && executable)
			visit(context, &mapping);
	}
	fclose(file);
	return NULL;
}

char *op_strip_deleted(const char *path)
{
	size_t length = strlen(path);

	if (op_has_suffix(path, OP_DELETED_SUFFIX))
		length -= strlen(OP_DELETED_SUFFIX);
	return op_strndup(path, length);
}

void op_proc_each_descriptor(pid_t tid, bool (*visit)(void *, const char *link, const char *target),
			     void *context)
{
	struct op_proc_path directory = op_proc_path(tid, "fd");
	op_auto(op_strings) op_strings names = { 0 };

	op_error_free(op_list_directory(AT_FDCWD, directory.text, &names));
	op_vector_each(name, &names) {
		op_auto_free char *link = op_format("%s/%s", directory.text, *name);
		op_auto_free char *target = op_read_link(AT_FDCWD, link);

		if (target && !visit(context, link, target))
			return;
	}
}

struct attempt {
	const struct op_mapped_file_search *search;
	const char *path;
	int fd;
	struct stat status;
	struct op_error *reason; // the first failure is the one that means most to a user
};

static bool judge(struct attempt *attempt, struct op_error *error)
{
	const struct op_mapped_file_search *search = attempt->search;

	if (!error) {
		// Devices are not compared: overlayfs and btrfs give stat() one of their own.
		if (search->accept ?
			    search->accept(search->mapping, attempt->fd, &attempt->status) :
			    attempt->status.st_ino == search->mapping->inode)
			return true;
		close(op_take_fd(&attempt->fd));
		error = op_error_new("%s was replaced after it was mapped", attempt->path);
	}
	if (attempt->reason)
		op_error_free(error);
	else
		attempt->reason = error;
	return false;
}

static bool try_root(struct attempt *attempt, const char *root_path)
{
	op_auto_close int root = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return root >= 0 && judge(attempt, op_open_regular_in_root(root, attempt->path, O_NOFOLLOW,
								   &attempt->fd, &attempt->status));
}

static bool try_link(struct attempt *attempt, const char *link)
{
	return judge(attempt, op_open_regular(AT_FDCWD, link, 0, &attempt->fd, &attempt->status));
}

static bool try_descriptor(void *context, const char *link, const char *target)
{
	struct attempt *attempt = context;

	return !op_after_prefix(target, attempt->path) || !try_link(attempt, link);
}

struct op_error *op_proc_open_mapped(const struct op_mapped_file_search *search, int *fd,
				     struct stat *status)
{
	const struct op_mapping *mapping = search->mapping;
	op_auto_free char *path = op_strip_deleted(mapping->path);
	op_auto_free char *map_file =
		op_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, search->tid, mapping->start,
			  mapping->start + mapping->size);
	struct attempt attempt = { .search = search, .path = path, .fd = -1 };

	if (!try_root(&attempt, op_proc_path(search->tid, "root").text) &&
	    !try_root(&attempt, "/") && !try_link(&attempt, map_file) &&
	    !try_root(&attempt, op_proc_path(search->relative, "root").text) &&
	    !try_link(&attempt, op_proc_path(search->tid, "exe").text))
		op_proc_each_descriptor(search->tid, try_descriptor, &attempt);
	if (attempt.fd < 0)
		return attempt.reason;
	op_error_free(attempt.reason);
	*fd = attempt.fd;
	*status = attempt.status;
	return NULL;
}
