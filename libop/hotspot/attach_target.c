// Decides whether a process may be attached to, and whether it may be signalled for that.
#include <errno.h>
#include <poll.h>
#include <signal.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/hotspot/attach.h"
#include "libop/hotspot/attach_terms.h"
#include "libop/hotspot/flags.h"
#include "libop/image/elf.h"
#include "libop/jit/log_reader.h"
#include "libop/proc/maps.h"
#include "libop/proc/memory.h"
#include "libop/proc/task.h"

#define AT_START "start it with the agent instead (see libjprof(7))"
#define STARTING "it is still starting, or runs with -Xrs; try again, or " AT_START
#define CAPABILITIES "sun.rt.jvmCapabilities"

enum { FILE_LIMIT = 4 << 20 };

struct survey {
	pid_t pid;
	bool has_libjvm, has_glibc, has_agent, has_own_log;
	struct op_elf *libjvm;
	uint64_t bias;
	struct op_memory_cache memory;
};

static void survey_cleanup(struct survey *survey)
{
	op_elf_cleanup(&survey->libjvm);
	op_memory_cache_cleanup(&survey->memory);
}

static struct op_error *open_libjvm(struct survey *survey, const struct op_mapping *mapping)
{
	struct op_mapped_file_search search = { .tid = survey->pid, .mapping = mapping };
	uint64_t middle = mapping->size / 2; // the first page may belong to another segment too
	op_auto_close int fd = -1;
	struct stat status;
	uint64_t address;

	OP_TRY(op_proc_open_mapped(&search, &fd, &status));
	OP_TRY(op_elf_open_fd(op_take_fd(&fd), mapping->path, &survey->libjvm));
	if (op_elf_offset_to_address(survey->libjvm, mapping->offset + middle, &address))
		survey->bias = mapping->start + middle - address;
	return NULL;
}

static void note_mapping(void *context, const struct op_mapping *mapping)
{
	struct survey *survey = context;
	op_auto_free char *path = op_strip_deleted(mapping->path);
	const char *name = op_basename(path);

	survey->has_agent |= op_equal(name, OP_ATTACH_AGENT);
	survey->has_glibc |= op_equal(name, "libc.so.6") || op_after_prefix(name, "libc-2.");
	if (op_equal(name, "libjvm.so") && !survey->libjvm) {
		op_error_free(open_libjvm(survey, mapping));
		survey->has_libjvm = true;
	}
}

static bool note_descriptor(void *context, const char *link, const char *file)
{
	struct survey *survey = context;

	(void)link;
	survey->has_own_log =
		op_is_log_name(op_basename(file)) && !strstr(file, OP_ATTACH_DIR_PREFIX);
	return !survey->has_own_log;
}

static uint64_t find_export(void *context, const char *name)
{
	const struct survey *survey = context;
	uint64_t address;

	return op_elf_find_export(survey->libjvm, name, &address) ? address + survey->bias : 0;
}

static bool read_memory(void *context, uint64_t address, void *data, size_t size)
{
	struct survey *survey = context;

	return op_memory_cache_read(&survey->memory, survey->pid, address, data, size);
}

static bool catches_quit(pid_t pid)
{
	op_auto(op_buffer) struct op_buffer text = { 0 };
	const char *line = strstr(op_proc_read(pid, "status", &text), "\nSigCgt:");

	return line && strtoull(line + strlen("\nSigCgt:"), NULL, 16) >> (SIGQUIT - 1) & 1;
}

static bool has_thread(pid_t pid, const char *name)
{
	op_auto(op_vector) op_u32_vector tids = { 0 };
	struct op_task_stat stat;

	op_proc_threads(pid, &tids);
	op_vector_each(tid, &tids)
		if (op_proc_stat((pid_t)*tid, &stat) && op_equal(stat.comm, name))
			return true;
	return false;
}

// Later JVMs catch the signal long before they act on it. JDK 8 does not, and names no threads.
static bool acts_on_quit(struct survey *survey)
{
	return catches_quit(survey->pid) && (!find_export(survey, "JVM_DefineModule") ||
					     has_thread(survey->pid, "Signal Dispatch"));
}

// The JVM's counters say so too, and need no right to read its memory.
static bool advertises_attach(const struct op_attach_target *target)
{
	static const char enabled[] = CAPABILITIES "\0001";
	op_auto(op_strings) op_strings names = { 0 };

	op_error_free(op_list_directory(target->tmp, ".", &names));
	op_vector_each(name, &names) {
		if (!op_after_prefix(*name, "hsperfdata_"))
			continue;
		op_auto_free char *path = op_format("%s/%u", *name, target->inner_pid);
		op_auto(op_buffer) struct op_buffer data = { 0 };
		op_auto_close int fd = -1;
		struct stat status;
		op_auto(op_error) struct op_error *error =
			op_open_regular_in_root(target->tmp, path, O_NOFOLLOW, &fd, &status);

		if (!error && status.st_uid == target->uid &&
		    !(error = op_read_stream(fd, path, FILE_LIMIT, &data)) && data.size)
			return memmem(data.data, data.size, enabled, sizeof(enabled) - 1);
	}
	return false;
}

static struct op_error *check_options(struct survey *survey, struct op_attach_target *target)
{
	struct op_hotspot_tables tables = { 0 };
	bool readable = op_hotspot_tables_read(
		&tables, (struct op_memory_reader){ read_memory, survey }, find_export, survey);

	if (readable && op_hotspot_flag_is_on(&tables, "DisableAttachMechanism"))
		return op_error_new("it runs with -XX:+DisableAttachMechanism; " AT_START);
	if (readable && op_hotspot_flag_is_on(&tables, "ReduceSignalUsage"))
		target->unsignallable =
			op_error_new("it runs with -Xrs and is not listening; " AT_START);
	else if (!acts_on_quit(survey))
		target->unsignallable = op_error_new(STARTING);
	else if (!readable && !advertises_attach(target))
		target->unsignallable = op_error_new("it may run with -XX:+DisableAttachMechanism, "
						     "and its memory cannot be read to tell; "
						     "profile as root, or " AT_START);
	return NULL;
}

static struct op_error *check_libraries(struct survey *survey)
{
	OP_TRY(op_error_remedy(op_proc_each_mapping(survey->pid, note_mapping, survey),
			       "profile as root or as its user"));
	if (!survey->has_libjvm)
		return op_error_new("it is not a JVM, or has not loaded libjvm.so yet; give the "
				    "JVM's own PID, or try again");
	if (!survey->libjvm)
		return op_error_new("its libjvm.so cannot be read; profile as root, or " AT_START);
	if (!find_export(survey, "gHotSpotVMStructs"))
		return op_error_new("it is not a HotSpot JVM; " AT_START);
	if (!survey->has_glibc)
		return op_error_new("it does not use glibc; start it with an agent that was built "
				    "for its C library");
	op_proc_each_descriptor(survey->pid, note_descriptor, survey);
	if (survey->has_agent && survey->has_own_log)
		return op_error_new("it was started with the agent, which is used as it is");
	return NULL;
}

static struct op_error *open_directories(struct op_attach_target *target)
{
	target->root = open(op_proc_path(target->pid, "root").text, O_PATH | O_CLOEXEC);
	if (target->root >= 0)
		target->tmp = op_locate_in_root(target->root, "tmp", O_DIRECTORY);
	if (target->tmp < 0)
		return op_error_remedy(op_error_sys(errno, "cannot open its /tmp"), AT_START);
	return NULL;
}

struct op_error *op_attach_inspect(pid_t pid, int pidfd, struct op_attach_target *target)
{
	op_auto(survey) struct survey survey = { .pid = pid };
	struct op_task_status status;
	struct op_task_stat stat;

	*target = (struct op_attach_target){ .pid = pid, .pidfd = pidfd, .root = -1, .tmp = -1 };
	if (!op_proc_status(pid, &status) || !op_proc_stat(pid, &stat))
		return op_error_new("it has exited");
	target->uid = status.uid;
	target->gid = status.gid;
	target->inner_pid = status.inner_tgid;
	OP_TRY(check_libraries(&survey));
	target->has_agent = survey.has_agent;
	if (stat.state == 'T' || stat.state == 't')
		return op_error_new(
			"it is stopped; continue it with SIGCONT, or from its debugger");
	OP_TRY(open_directories(target));
	OP_TRY(check_options(&survey, target));
	// While the pidfd's process lives, all of the above was about it and no successor.
	if (poll(&(struct pollfd){ .fd = pidfd, .events = POLLIN }, 1, 0))
		return op_error_new("it has exited");
	return NULL;
}

void op_attach_target_cleanup(struct op_attach_target *target)
{
	op_descriptor_cleanup(&target->root);
	op_descriptor_cleanup(&target->tmp);
	op_error_cleanup(&target->unsignallable);
}
