#include "libop/proc/cgroup.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/proc/maps.h"
#include "libop/proc/task.h"

enum { MOUNTINFO_LIMIT = 64 << 20, DEPTH_LIMIT = 64 };

static bool lists(const char *list, const char *item)
{
	op_auto_free char *padded = op_format(",%s,", list);
	op_auto_free char *wanted = op_format(",%s,", item);

	return strstr(padded, wanted);
}

// Lower is better. Version 2's line lists no controllers.
static size_t rank_hierarchy(const char *controllers)
{
	static const char *const order[] = { "perf_event", "",	   "name=systemd",
					     "cpu",	   "pids", "memory" };
	size_t rank = 0;

	while (rank < OP_LENGTH(order) && !lists(controllers, order[rank]))
		rank++;
	return rank;
}

// Takes the next line "ID:CONTROLLERS:PATH" apart, in place.
static bool next_hierarchy(char **rest, char **controllers, char **path)
{
	while ((*path = strsep(rest, "\n"))) {
		strsep(path, ":");
		*controllers = strsep(path, ":");
		if (*path && **path == '/')
			return true;
	}
	return false;
}

char *op_cgroup_parse(const char *text)
{
	op_auto_free char *copy = op_strdup(text);
	const char *best = NULL;
	size_t best_rank = SIZE_MAX;

	for (char *rest = copy, *controllers, *path; next_hierarchy(&rest, &controllers, &path);) {
		size_t rank = path[1] ? rank_hierarchy(controllers) : SIZE_MAX - 1;
		if (rank < best_rank) {
			best = path;
			best_rank = rank;
		}
	}
	return best ? op_strip_deleted(best) : NULL;
}

char *op_memory_cgroup_parse(const char *text)
{
	op_auto_free char *copy = op_strdup(text);
	const char *unified = NULL;

	for (char *rest = copy, *controllers, *path; next_hierarchy(&rest, &controllers, &path);) {
		if (lists(controllers, "memory"))
			return op_strdup(path);
		if (!*controllers)
			unified = path;
	}
	return unified ? op_strdup(unified) : NULL;
}

char *op_proc_cgroup(pid_t tid)
{
	op_auto(op_buffer) struct op_buffer text = { 0 };

	return op_cgroup_parse(op_proc_read(tid, "cgroup", &text));
}

// mountinfo writes white space and backslashes as three octal digits.
static char *unescape(const char *field)
{
	char *text = op_strdup(field);
	char *out = text;

	while (*field) {
		bool escaped = *field == '\\' && strspn(field + 1, "01234567") >= 3;

		*out++ =
			escaped ?
				(char)((field[1] & 7) << 6 | (field[2] & 7) << 3 | (field[3] & 7)) :
				*field;
		field += escaped ? 4 : 1;
	}
	*out = 0;
	return text;
}

bool op_cgroup_mount_parse(const char *text, const char *controller, struct op_cgroup_mount *mount)
{
	enum { ROOT = 3, DIRECTORY, FIELDS };
	op_auto_free char *copy = op_strdup(text);
	int best = 0;

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		const char *fields[FIELDS];

		for (int i = 0; i < FIELDS; i++)
			fields[i] = strsep(&line, " ");
		const char *type = line ? strstr(line, " - ") : NULL;
		if (!type)
			continue;
		// Version 2 has the controller only while version 1 does not.
		bool v1 = op_after_prefix(type, " - cgroup ") &&
			  lists(strrchr(type, ' ') + 1, controller);
		if (!v1 && !op_after_prefix(type, " - cgroup2 "))
			continue;
		int merit = 1 + 2 * v1 + op_equal(fields[ROOT], "/");
		if (merit <= best)
			continue;
		best = merit;
		op_cgroup_mount_cleanup(mount);
		*mount = (struct op_cgroup_mount){ unescape(fields[DIRECTORY]),
						   unescape(fields[ROOT]) };
	}
	return best;
}

struct op_error *op_cgroup_mount_find(struct op_cgroup_mount *mount)
{
	op_auto(op_buffer) struct op_buffer text = { 0 };

	OP_TRY(op_read_file(AT_FDCWD, "/proc/self/mountinfo", MOUNTINFO_LIMIT, &text));
	if (op_cgroup_mount_parse(op_buffer_as_text(&text), "perf_event", mount))
		return NULL;
	return op_error_new("neither cgroup2 nor the perf_event controller is mounted; mount one, "
			    "or record with -s and report with cgroup:PATH");
}

void op_cgroup_mount_cleanup(struct op_cgroup_mount *mount)
{
	free(op_take(&mount->directory));
	free(op_take(&mount->root));
}

// What is left of the path below the directory, or NULL.
static const char *below(const char *path, const char *directory)
{
	const char *rest = op_after_prefix(path, directory);

	return rest && (!*rest || *rest == '/') ? rest : NULL;
}

char *op_cgroup_directory(const struct op_cgroup_mount *mount, const char *path)
{
	const char *rest = op_equal(mount->root, "/") ? path : below(path, mount->root);

	// A cgroup outside our namespace is shown above its root.
	return rest && !below(rest, "/..") ? op_format("%s%s", mount->directory, rest) : NULL;
}

struct op_error *op_cgroup_open(const char *name, int *fd)
{
	op_auto(op_cgroup_mount) struct op_cgroup_mount mount = { 0 };
	struct stat top;
	struct stat status;

	OP_TRY(op_cgroup_mount_find(&mount));
	const char *rest = below(name, mount.directory);
	rest = rest ? rest : below(name, mount.root);
	rest = rest ? rest : name;
	op_auto_free char *path = op_format("%s/%s", mount.directory, rest + (*rest == '/'));
	op_auto_close int opened = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (opened < 0 && errno != ENOENT && errno != ENOTDIR)
		return op_error_remedy(op_error_sys(errno, "cannot open %s", path), "run as root");
	if (opened < 0 || fstat(opened, &status) || stat(mount.directory, &top) ||
	    status.st_dev != top.st_dev)
		return op_error_new(
			"there is no cgroup %s in %s; /proc/PID/cgroup shows a process's", name,
			mount.directory);
	*fd = op_take_fd(&opened);
	return NULL;
}

struct walk {
	void (*visit)(void *, uint64_t, const char *);
	void *context;
};

static void descend(const struct walk *walk, int parent, const char *name, const char *path,
		    int depth)
{
	op_auto_close int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);

	if (!directory)
		return;
	op_take_fd(&fd);
	for (const struct dirent *entry; (entry = readdir(directory));) {
		if (op_equal(entry->d_name, ".")) {
			walk->visit(walk->context, entry->d_ino, path);
		} else if (entry->d_type == DT_DIR && !op_equal(entry->d_name, "..") &&
			   depth < DEPTH_LIMIT) {
			op_auto_free char *child =
				op_format("%s/%s", op_equal(path, "/") ? "" : path, entry->d_name);

			descend(walk, dirfd(directory), entry->d_name, child, depth + 1);
		}
	}
	closedir(directory);
}

void op_cgroup_each(const struct op_cgroup_mount *mount,
		    void (*visit)(void *, uint64_t id, const char *path), void *context)
{
	descend(&(struct walk){ visit, context }, AT_FDCWD, mount->directory, mount->root, 0);
}
