#include "daemon/collector/jit_discovery.h"

#include "daemon/collector/jit.h"
#include "libop/base/file.h"
#include "libop/jit/log_reader.h"

// Anyone can put a file in the jprof directory, so a log must be its process's own.
static struct op_error *check_owner(const struct op_process *process, const char *path,
				    const struct stat *file)
{
	struct op_task_status status;

	if (!file->st_uid || !op_proc_status((pid_t)process->running_tid, &status) ||
	    status.uid == file->st_uid || !status.uid)
		return NULL;
	return op_error_new("%s belongs to user %u, but its process to user %u", path, file->st_uid,
			    status.uid);
}

static struct op_error *follow_log(struct op_collector_context *context, struct op_process *process,
				   const struct op_mapping *mapping, const char *path)
{
	struct op_mapped_file_search search = { .tid = (pid_t)process->running_tid,
						.relative = (pid_t)process->parent,
						.mapping = mapping };
	op_auto_close int fd = -1;
	struct op_code_source *source;
	struct stat file;

	if (process->jit && op_jit_has_source(process->jit, mapping->inode))
		return NULL;
	OP_TRY(op_proc_open_mapped(&search, &fd, &file));
	OP_TRY(check_owner(process, path, &file));
	OP_TRY(op_log_open(op_take_fd(&fd), path, &source));
	op_jit_add_source(op_jit_of(context, process), source, mapping->inode, op_basename(path));
	op_slice_trace(&context->slice, "convert", "process %u logs its code to %s",
		       process->id.tgid, path);
	return NULL;
}

bool op_jit_discover_mapping(struct op_collector_context *context, struct op_process *process,
			     const struct op_mapping *mapping)
{
	op_auto_free char *path = op_mapping_path(mapping);

	if (!op_is_log_name(op_basename(path)))
		return false;
	op_slice_notice(&context->slice, process->id.tgid, "jit-log",
			op_error_context(follow_log(context, process, mapping, path),
					 "ignoring a JIT log of process %u", process->id.tgid));
	return true;
}

struct descriptor_search {
	struct op_collector_context *context;
	struct op_process *process;
};

static bool try_descriptor(void *argument, const char *link, const char *target)
{
	const struct descriptor_search *search = argument;
	struct op_mapping mapping = { .path = target };
	op_auto_free char *path = op_mapping_path(&mapping);
	struct stat descriptor;
	struct stat file;

	// Only a log's writer has it open for writing.
	if (op_is_log_name(op_basename(path)) && !lstat(link, &descriptor) &&
	    descriptor.st_mode & S_IWUSR && !stat(link, &file) && file.st_size) {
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
