#include "daemon/collector/jit_discovery.h"

#include <errno.h>

#include "daemon/collector/budget.h"
#include "daemon/collector/jit.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/jit/jitdump_reader.h"
#include "libop/jit/log_reader.h"
#include "libop/jit/opdump_reader.h"
#include "libop/jit/perf_map_reader.h"
#include "libop/proc/namespaces.h"

#define TMP "/tmp"

// A file that a process may have written.
struct found {
	struct op_process *process;
	const char *path; // as the process sees it
	int fd;
	struct stat status;
};

// A kind of source. Its file is one that the process maps or holds open, or has a fixed place.
struct kind {
	bool (*is_name)(const char *name); // without the directory; or NULL
	const char *before_pid; // with the next, the fixed place, below TMP; or NULL
	const char *after_pid;
	// Takes over the descriptor. The codes EAGAIN and ESTALE are no cause for a warning.
	struct op_error *(*open)(const struct found *found, struct op_code_source **source);
	bool writers_clock; // its times are the process's CLOCK_MONOTONIC
	bool in_log_dir; // the collector may remove the file
};

// When the process began, on CLOCK_MONOTONIC; too early if the machine has slept since.
static uint64_t start_of(const struct op_process *process)
{
	uint64_t now = op_now();
	uint64_t slept = op_clock_read(CLOCK_BOOTTIME) - now;
	struct op_task_stat stat;

	if (!op_proc_stat((pid_t)process->id.tgid, &stat))
		return process->id.start;
	return stat.start - OP_MIN(slept, stat.start);
}

static struct op_error *open_log(const struct found *found, struct op_code_source **source)
{
	return op_log_open(found->fd, found->path, source);
}

static struct op_error *open_opdump(const struct found *found, struct op_code_source **source)
{
	return op_opdump_open(found->fd, found->path, start_of(found->process), source);
}

static struct op_error *open_jitdump(const struct found *found, struct op_code_source **source)
{
	*source = op_jitdump_open(found->fd, found->path);
	return NULL;
}

static struct op_error *open_perf_map(const struct found *found, struct op_code_source **source)
{
	// After an exec, what the earlier program wrote is stale too.
	const struct op_thread *first = op_process_thread(found->process, found->process->id.tgid);
	uint64_t started = first && first->start ? first->start : start_of(found->process);

	*source = op_perf_map_open(found->fd, found->path, started);
	return NULL;
}

static const struct kind kinds[] = {
	{ .is_name = op_is_jitdump_name, .open = open_jitdump, .writers_clock = true },
	{ .is_name = op_is_log_name, .open = open_log, .writers_clock = true, .in_log_dir = true },
	{ .before_pid = OP_OPDUMP_DIR "/", .after_pid = ".dump", .open = open_opdump },
	{ .before_pid = "/tmp/perf-", .after_pid = ".map", .open = open_perf_map },
};

static const struct kind *kind_named(const char *path)
{
	for (size_t i = 0; i < OP_LENGTH(kinds); i++)
		if (kinds[i].is_name && kinds[i].is_name(op_basename(path)))
			return &kinds[i];
	return NULL;
}

static bool is_followed(const struct op_process *process, uint64_t inode)
{
	return process->jit && op_jit_source(process->jit, inode);
}

static struct op_error *check_owner(const struct found *found, uid_t user)
{
	if (!found->status.st_uid || found->status.st_uid == user ||
	    op_proc_is_root_for((pid_t)found->process->running_tid, found->status.st_uid))
		return NULL;
	return op_error_new("%s belongs to user %u, but its process to user %u", found->path,
			    found->status.st_uid, user);
}

// If the process has gone, its parent's children probably share its time namespace.
static int64_t clock_offset_of(const struct op_process *process)
{
	int64_t offset;

	if (op_proc_clock_offset((pid_t)process->running_tid, &offset) ||
	    op_proc_childrens_clock_offset((pid_t)process->parent, &offset))
		return offset - op_own_clock_offset();
	return 0;
}

static struct op_error *follow(struct op_collector_context *context, const struct kind *kind,
			       const struct found *found, uint64_t inode)
{
	struct op_code_source *source;
	struct op_task_status status;

	OP_TRY(kind->open(found, &source));
	// One read can take in a whole log, long before the budget is next checked.
	source->index_limit =
		OP_MIN(source->index_limit, op_budget_limit(context->options, OP_RESOURCE_CODE));
	if (kind->writers_clock)
		source->clock_offset = clock_offset_of(found->process);
	if (op_proc_status((pid_t)found->process->running_tid, &status) && status.nested)
		op_process_learn_inner_tids(found->process);
	op_jit_add_source(op_jit_of(context, found->process), source, inode,
			  kind->in_log_dir ? op_basename(found->path) : NULL);
	op_slice_trace(&context->slice, "convert", "process %u logs its code to %s",
		       found->process->id.tgid, found->path);
	return NULL;
}

static void warn(struct op_collector_context *context, const struct op_process *process,
		 struct op_error *error)
{
	if (error && (error->code == EAGAIN || error->code == ESTALE))
		op_error_free(op_take(&error));
	op_slice_notice(
		&context->slice, process->id.tgid, "jit-log",
		op_error_context(error, "ignoring a JIT log of process %u", process->id.tgid));
}

static struct op_error *follow_mapped(struct op_collector_context *context, const struct kind *kind,
				      struct found found, const struct op_mapping *mapping)
{
	struct op_mapped_file_search search = { .tid = (pid_t)found.process->running_tid,
						.relative = (pid_t)found.process->parent,
						.mapping = mapping };
	op_auto_close int fd = -1;
	struct op_task_status status;

	OP_TRY(op_proc_open_mapped(&search, &fd, &found.status));
	// The process has shown that the file is its own, and root may have been another user then.
	if (op_proc_status(search.tid, &status) && status.uid)
		OP_TRY(check_owner(&found, status.uid));
	found.fd = op_take_fd(&fd);
	return follow(context, kind, &found, mapping->inode);
}

static bool is_same_file(int dir, const char *path, const char *other_path)
{
	struct stat one;
	struct stat other;

	return !fstatat(dir, path, &one, AT_EMPTY_PATH) && !stat(other_path, &other) &&
	       one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

// False, and nothing changes, if the witness has gone.
static bool see_place(pid_t witness, struct op_log_place *place)
{
	op_auto_close int root = open(op_proc_path(witness, "root").text, O_PATH | O_CLOEXEC);
	op_auto_close int tmp = root < 0 ? -1 : op_locate_in_root(root, TMP, O_DIRECTORY);
	struct op_task_status status;
	// In another mount namespace the same directory may have other mounts below it.
	bool shared =
		is_same_file(tmp, "", TMP) &&
		is_same_file(AT_FDCWD, op_proc_path(witness, "ns/mnt").text, "/proc/self/ns/mnt");

	if (tmp < 0 || !op_proc_status(witness, &status) || !status.inner_tgid)
		return false;
	op_descriptor_cleanup(&place->tmp);
	*place = (struct op_log_place){ status.inner_tgid, status.uid,
					shared ? -1 : op_take_fd(&tmp) };
	return true;
}

// The inner tgid of a child that went unseen, or 0: in another pid namespace it cannot be guessed.
static uint32_t guess_inner_tgid(const struct op_process *child, const struct op_log_place *parents)
{
	return parents->inner_tgid && parents->inner_tgid == child->parent ? child->id.tgid : 0;
}

static bool find_place(struct op_process *process)
{
	struct op_log_place *place = &process->log_place;

	if (see_place((pid_t)process->running_tid, place) || place->inner_tgid)
		return true;
	// It went unseen. Its parent probably has the same user and root.
	if (!see_place((pid_t)process->parent, place))
		return false;
	place->inner_tgid = guess_inner_tgid(process, place);
	return place->inner_tgid;
}

void op_jit_inherit_place(struct op_process *child, const struct op_process *parent)
{
	struct op_log_place place = parent->log_place;

	place.inner_tgid = guess_inner_tgid(child, &place);
	if (!place.inner_tgid)
		return;
	if (place.tmp >= 0) {
		place.tmp = fcntl(place.tmp, F_DUPFD_CLOEXEC, 0);
		if (place.tmp < 0)
			return;
	}
	child->log_place = place;
}

// Anyone can put a file at such a place, so its owner must be known to be right.
static struct op_error *follow_fixed(struct op_collector_context *context, const struct kind *kind,
				     struct op_process *process, int tmp)
{
	op_auto_free char *path = op_format("%s%u%s", kind->before_pid,
					    process->log_place.inner_tgid, kind->after_pid);
	op_auto_close int fd = -1;
	struct found found = { .process = process, .path = path };
	op_auto(op_error) struct op_error *error = op_open_regular_in_root(
		tmp, op_after_prefix(path, TMP "/"), O_NOFOLLOW, &fd, &found.status);

	if (error)
		return error->code == ENOENT ? NULL : op_error_context(op_take(&error), "%s", path);
	if (is_followed(process, found.status.st_ino))
		return NULL;
	OP_TRY(check_owner(&found, process->log_place.user));
	if (found.status.st_nlink > 1)
		return op_error_new("%s is a hard link, which anyone may have made", path);
	found.fd = op_take_fd(&fd);
	return follow(context, kind, &found, found.status.st_ino);
}

bool op_jit_discover_mapping(struct op_collector_context *context, struct op_process *process,
			     const struct op_mapping *mapping)
{
	op_auto_free char *path = op_strip_deleted(mapping->path);
	const struct kind *kind = kind_named(path);
	struct found found = { .process = process, .path = path };

	if (kind && !is_followed(process, mapping->inode) && process->barred_until < op_now())
		warn(context, process, follow_mapped(context, kind, found, mapping));
	return kind;
}

struct descriptor_search {
	struct op_collector_context *context;
	struct op_process *process;
};

static bool try_descriptor(void *argument, const char *link, const char *target)
{
	const struct descriptor_search *search = argument;
	struct op_mapping mapping = { .path = target };
	op_auto_free char *path = op_strip_deleted(mapping.path);
	struct stat descriptor;
	struct stat file;

	// Only a log's writer has it open for writing.
	if (kind_named(path) && !lstat(link, &descriptor) && descriptor.st_mode & S_IWUSR &&
	    !stat(link, &file) && file.st_size) {
		mapping.inode = file.st_ino;
		op_jit_discover_mapping(search->context, search->process, &mapping);
	}
	return true;
}

void op_jit_discover_quiet_logs(struct op_collector_context *context, struct op_process *process)
{
	struct descriptor_search search = { context, process };

	if (!process->jit || !op_jit_source_count(process->jit))
		op_proc_each_descriptor((pid_t)process->running_tid, try_descriptor, &search);
}

void op_jit_discover_fixed(struct op_collector_context *context, struct op_process *process)
{
	if (!process->generates_since || process->barred_until > op_now() || !find_place(process))
		return;
	int held = process->log_place.tmp;
	op_auto_close int ours = held < 0 ? open(TMP, O_PATH | O_CLOEXEC) : -1;
	int tmp = held < 0 ? ours : held;

	for (size_t i = 0; tmp >= 0 && i < OP_LENGTH(kinds); i++)
		if (kinds[i].before_pid)
			warn(context, process, follow_fixed(context, &kinds[i], process, tmp));
}

void op_jit_discover_when_due(struct op_collector_context *context, struct op_process *process,
			      uint64_t time)
{
	if (process->jit && op_jit_misses_segment(process->jit, time))
		op_proc_each_descriptor((pid_t)process->running_tid, try_descriptor,
					&(struct descriptor_search){ context, process });
	if (!process->generates_since || process->ended || time < process->next_look)
		return;
	// Samples lag the clock, and this look sees the files as they are now.
	uint64_t now = op_now();
	uint64_t pause = OP_MIN((now - process->generates_since) / 4, OP_SECOND);
	// A late find can name anonymous samples, but cannot take back a parent's name.
	process->next_look =
		process->jit && op_jit_is_all_inherited(process->jit) ? now : now + pause;
	op_jit_discover_fixed(context, process);
}
