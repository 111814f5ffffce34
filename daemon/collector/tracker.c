#include "daemon/collector/tracker.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "daemon/collector/backlog.h"
#include "daemon/collector/budget.h"
#include "daemon/collector/cgroups.h"
#include "daemon/collector/jit_discovery.h"
#include "daemon/collector/jvm.h"
#include "daemon/collector/jvm_events.h"
#include "daemon/collector/mappings.h"
#include "daemon/collector/memory_news.h"
#include "daemon/collector/sites.h"
#include "daemon/collector/wall_time.h"
#include "libop/base/clock.h"
#include "libop/base/text.h"

// Tearing down a large process takes a while after its exit is reported, and is sampled.
#define KEEP_ENDED OP_SECOND
#define RESCAN_INTERVAL OP_SECOND
#define CENSUS_INTERVAL (10 * OP_SECOND)

enum { CHECK_INTERVAL = 1024 };

struct op_tracker {
	struct op_collector_context *context;
	struct op_map processes; // by tgid
	struct op_map waiting; // the tgids that need op_tracker_attend()
	struct op_cgroups cgroups;
	uint64_t next_census;
	size_t growth; // roughly, the mappings, tasks and samples since the limits were checked
};

static struct op_process *find(const struct op_tracker *tracker, uint32_t tgid)
{
	return op_map_get_pointer(&tracker->processes, tgid);
}

struct op_tracker *op_tracker_new(struct op_collector_context *context)
{
	struct op_tracker *tracker = op_new(struct op_tracker);

	tracker->context = context;
	return tracker;
}

static void leave_slice(struct op_collector_context *context, struct op_process *process)
{
	op_backlog_retry(context, process, true);
	op_wall_time_flush(process);
	if (process->jit && (process->output || op_jvm_events_are_expected(context, process)))
		op_jit_attend(process->jit, op_now());
	op_jvm_events_check(context, process);
	op_output_close(&context->outputs, process);
	op_jvm_forget(process->jvm);
	op_sites_forget(process);
	memset(process->thread_base, 0, sizeof(process->thread_base));
}

static void destroy(struct op_collector_context *context, struct op_process *process)
{
	leave_slice(context, process);
	op_news_of_end(&context->slice, process, context->horizon);
	op_jit_free(process->jit);
	op_jvm_free(process->jvm);
	op_wall_time_free(process);
	op_process_free(process);
}

void op_tracker_free(struct op_tracker *tracker)
{
	if (!tracker)
		return;
	op_map_each(slot, &tracker->processes)
		destroy(tracker->context, find(tracker, slot->key));
	op_map_cleanup(&tracker->processes);
	op_map_cleanup(&tracker->waiting);
	op_cgroups_cleanup(&tracker->cgroups);
	free(tracker);
}

// Puts a process in place of any that had its tgid.
static struct op_process *install(struct op_tracker *tracker, struct op_process *process)
{
	struct op_process *old = find(tracker, process->id.tgid);

	if (old)
		destroy(tracker->context, old);
	if (tracker->context->options->tgids)
		op_map_put(tracker->context->options->tgids, process->id.tgid, 1);
	op_map_put_pointer(&tracker->processes, process->id.tgid, process);
	return process;
}

static void account(struct op_tracker *tracker, const struct op_process *process,
		    struct op_mapping_tally tally)
{
	tracker->growth += tally.count;
	// An agent maps its log again to wake us when its process is about to exit.
	if (tally.has_log)
		op_map_put(&tracker->waiting, process->id.tgid, 1);
}

static struct op_process *adopt(struct op_tracker *tracker, struct op_process_id id)
{
	struct op_task_stat stat = { .comm = "[unknown]", .start = id.start };
	op_auto(op_vector) op_u32_vector tids = { 0 };

	if (id.tgid && op_proc_stat((pid_t)id.tgid, &stat))
		op_proc_threads((pid_t)id.tgid, &tids);
	id.start = id.execs ? id.start : stat.start;
	struct op_process *process = install(tracker, op_process_new(id, stat.parent, stat.comm));
	op_vector_each(tid, &tids)
		if (*tid != id.tgid || stat.state != 'Z')
			op_process_add_thread(process, *tid, 0, "");
	if (process->running_threads)
		account(tracker, process, op_mappings_scan(tracker->context, process));
	else if (id.tgid)
		process->ended = op_now();
	op_news_of_whole_process(&tracker->context->slice, process);
	return process;
}

static struct op_process *find_or_adopt(struct op_tracker *tracker, uint32_t tgid, uint64_t time)
{
	struct op_process *process = find(tracker, tgid);

	return process ? process : adopt(tracker, (struct op_process_id){ time, tgid, 0 });
}

void op_tracker_adopt(struct op_tracker *tracker, uint32_t tgid)
{
	find_or_adopt(tracker, tgid, op_now());
}

static void update_cgroup(struct op_tracker *tracker, struct op_process *process, uint64_t id,
			  uint64_t time)
{
	if (op_cgroups_update(&tracker->cgroups, process, id, time))
		op_output_rename(&tracker->context->outputs, process, NULL);
}

static void handle_fork(struct op_tracker *tracker, const struct op_trace *trace)
{
	struct op_process *process = find_or_adopt(tracker, trace->fork.parent_tgid, trace->time);
	const struct op_thread *creator = op_process_thread(process, trace->fork.parent_tid);
	const char *comm = creator ? creator->comm : "";

	if (trace->tgid != trace->fork.parent_tgid) {
		struct op_process *child =
			op_process_new((struct op_process_id){ trace->time, trace->tgid, 0 },
				       process->id.tgid, *comm ? comm : process->comm);

		update_cgroup(tracker, process, 0, trace->time);
		op_process_inherit(child, process);
		tracker->growth += child->mappings.count;
		child->generates_since = process->generates_since ? op_now() : 0;
		op_jit_discover_fixed(tracker->context, process);
		op_jit_inherit_place(child, process);
		if (process->jit)
			op_jit_inherit(child, process->jit);
		comm = child->comm;
		process = install(tracker, child);
	}
	op_news_of_process(&tracker->context->slice, process,
			   op_process_add_thread(process, trace->tid, trace->time, comm));
}

static void handle_exec(struct op_tracker *tracker, const struct op_trace *trace)
{
	const struct op_process *old = find(tracker, trace->tgid);
	struct op_process_id id = { old ? old->id.start : trace->time, trace->tgid,
				    old ? old->id.execs + 1 : 0 };
	struct op_process *process = op_process_new(id, old ? old->parent : 0, trace->comm);

	if (old)
		op_process_inherit_cgroup(process, old);
	install(tracker, process);
	op_process_add_thread(process, trace->tid, trace->time, trace->comm);
	// The recorded command is first seen at its exec, and its files may be found after its
	// exit.
	if (!old && tracker->context->options->scope == OP_SCOPE_COMMAND)
		process->parent = getpid();
}

static void handle_comm(struct op_tracker *tracker, const struct op_trace *trace)
{
	struct op_process *process = find_or_adopt(tracker, trace->tgid, trace->time);
	struct op_thread *thread = op_process_thread(process, trace->tid);

	if (!thread)
		return;
	snprintf(thread->comm, sizeof(thread->comm), "%s", trace->comm);
	if (trace->tid == trace->tgid)
		memcpy(process->comm, thread->comm, sizeof(process->comm));
	op_output_rename(&tracker->context->outputs, process, thread);
}

static void handle_exit(struct op_tracker *tracker, const struct op_trace *trace)
{
	struct op_process *process = find(tracker, trace->tgid);

	if (!process)
		return;
	// Some runtimes write their map only as they exit.
	if (process->running_threads == 1 && process->jit)
		op_jit_discover_fixed(tracker->context, process);
	op_process_end_thread(process, trace->tid, trace->time);
	op_news_of_exit(&tracker->context->slice, process, trace);
	if (process->running_threads)
		return;
	process->ended = trace->time;
	op_descriptor_cleanup(&process->log_place.tmp);
	process->log_place.inner_tgid = 0;
}

// After lost records, or for a sample in no mapping: /proc says what we missed.
static struct op_process *repair(struct op_tracker *tracker, struct op_process *process)
{
	op_auto_free char *link = op_mappings_executable(process);

	if (!link) {
		process->scanned = op_now();
		return process;
	}
	op_auto_free char *path = op_strip_deleted(link);
	if (process->stale && process->executable &&
	    !op_equal(path, process->executable->info.path))
		return adopt(tracker, (struct op_process_id){ process->id.start, process->id.tgid,
							      process->id.execs + 1 });
	account(tracker, process, op_mappings_scan(tracker->context, process));
	return process;
}

// Now and then, a process that runs code we know nothing of gets another look.
static struct op_process *look_again(struct op_tracker *tracker, struct op_process *process,
				     const struct op_trace *trace)
{
	// No user code runs after an exit, so we missed the start of whatever has the tgid now.
	if (process->stale && process->ended && process->ended < trace->time &&
	    !trace->sample.in_kernel)
		return adopt(tracker, (struct op_process_id){ trace->time, trace->tgid,
							      process->id.execs + 1 });
	if (process->ended || process->scanned > trace->time)
		return process;
	if (process->stale) {
		op_process_follow_thread(process, trace->tid);
		return repair(tracker, process);
	}
	if (trace->sample.in_kernel || trace->time - process->scanned < RESCAN_INTERVAL)
		return process;
	const struct op_range *range = op_ranges_find(&process->mappings, trace->sample.ip);
	if (!range)
		return repair(tracker, process);
	if (op_mapped_of(range)->image->info.kind == OP_IMAGE_ANONYMOUS) {
		process->scanned = trace->time;
		op_jit_discover_quiet_logs(tracker->context, process);
	}
	return process;
}

static void handle_sample(struct op_tracker *tracker, const struct op_trace *trace)
{
	struct op_collector_context *context = tracker->context;

	if (!context->slice.path)
		return;
	struct op_process *process =
		look_again(tracker, find_or_adopt(tracker, trace->tgid, trace->time), trace);
	if (!op_process_is_wanted(process, context->options->only_images))
		return;
	op_news_of_sample(&context->slice, process, trace);
	op_jit_discover_when_due(context, process, trace->time);
	update_cgroup(tracker, process, trace->sample.cgroup, trace->time);
	op_backlog_submit(context, process, trace);
	if (process->backlog)
		op_map_put(&tracker->waiting, trace->tgid, 1);
}

static void handle_mapping(struct op_tracker *tracker, const struct op_trace *trace)
{
	op_slice_trace(&tracker->context->slice, "record", "process %u maps %s at %#llx",
		       trace->tgid, trace->mapping.path, (unsigned long long)trace->mapping.start);
	struct op_process *process = find_or_adopt(tracker, trace->tgid, trace->time);

	account(tracker, process, op_mappings_add(tracker->context, process, &trace->mapping));
}

static void evict(void *argument, struct op_process *process)
{
	struct op_tracker *tracker = argument;

	op_map_put(&tracker->processes, process->id.tgid, 0);
	destroy(tracker->context, process);
}

static void enforce_limits(struct op_tracker *tracker)
{
	tracker->growth = 0;
	op_budget_enforce(tracker->context, &tracker->processes, evict, tracker);
}

void op_tracker_handle(struct op_tracker *tracker, const struct op_trace *trace)
{
	static void (*const about_a_process[])(struct op_tracker *, const struct op_trace *) = {
		[OP_TRACE_MAPPING] = handle_mapping, [OP_TRACE_FORK] = handle_fork,
		[OP_TRACE_COMM] = handle_comm,	     [OP_TRACE_EXEC] = handle_exec,
		[OP_TRACE_EXIT] = handle_exit,
	};
	struct op_progress *progress = &tracker->context->slice.progress;

	// A flood must not have until the next flush. A check costs a look at every process.
	if (tracker->growth++ > tracker->processes.count + CHECK_INTERVAL)
		enforce_limits(tracker);
	switch (trace->type) {
	case OP_TRACE_SAMPLE:
		handle_sample(tracker, trace);
		break;
	case OP_TRACE_KERNEL_SYMBOL:
		op_kernel_frames_update(tracker->context->kernel, &trace->kernel_symbol);
		break;
	case OP_TRACE_CGROUP:
		op_cgroups_announce(&tracker->cgroups, trace->cgroup.id, trace->cgroup.path);
		break;
	case OP_TRACE_LOST_SAMPLES:
		progress->lost_samples += trace->lost;
		break;
	case OP_TRACE_LOST_RECORDS:
		progress->lost_records += trace->lost;
		op_map_each(slot, &tracker->processes)
			find(tracker, slot->key)->stale = true;
		break;
	case OP_TRACE_THROTTLE:
		progress->throttles++;
		break;
	default:
		if (trace->tgid)
			about_a_process[trace->type](tracker, trace);
	}
}

uint64_t op_tracker_attend(struct op_tracker *tracker, bool *waiting)
{
	struct op_collector_context *context = tracker->context;
	op_auto(op_map) struct op_map waited = tracker->waiting;
	uint64_t handled = context->horizon;

	tracker->waiting = (struct op_map){ 0 };
	op_map_each(slot, &waited) {
		struct op_process *process = find(tracker, slot->key);

		if (!process || !process->jit)
			continue;
		op_backlog_retry(context, process, false);
		uint64_t own = op_backlog_handled(context, process);
		handled = OP_MIN(handled, own);
		if (op_jit_attend(process->jit, own) || process->backlog)
			op_map_put(&tracker->waiting, slot->key, 1);
	}
	*waiting = tracker->waiting.count;
	return handled;
}

// False once the process can be forgotten.
static bool flush_process(struct op_tracker *tracker, struct op_process *process, bool census)
{
	struct op_collector_context *context = tracker->context;
	uint64_t handled = op_backlog_handled(context, process);

	// Its exit record may have been lost.
	if (census && !process->ended && process->id.tgid && kill((pid_t)process->id.tgid, 0) &&
	    errno == ESRCH)
		process->ended = op_now();
	if (process->ended && process->ended + KEEP_ENDED < handled)
		return false;
	if (process->jit && op_jit_attend(process->jit, handled))
		op_map_put(&tracker->waiting, process->id.tgid, 1);
	if (process->jit && process->ended && !process->backlog) {
		// Only the kernel runs for it now, so its logs are free for the cleaner.
		op_sites_forget(process);
		op_jit_free(op_take(&process->jit));
	}
	if (process->jit && op_jit_wants_to_forget(process->jit)) {
		op_sites_forget(process);
		op_jit_forget(process->jit, false);
	}
	op_process_forget_threads(process, handled - OP_MIN(handled, KEEP_ENDED));
	op_output_flush(&context->outputs, process);
	return true;
}

void op_tracker_flush(struct op_tracker *tracker)
{
	op_auto(op_vector) op_u32_vector gone = { 0 };
	bool census = tracker->context->horizon >= tracker->next_census;

	enforce_limits(tracker);
	if (census)
		tracker->next_census = tracker->context->horizon + CENSUS_INTERVAL;
	op_map_each(slot, &tracker->processes)
		if (!flush_process(tracker, find(tracker, slot->key), census))
			op_vector_push(&gone, slot->key);
	op_vector_each(tgid, &gone) {
		destroy(tracker->context, find(tracker, *tgid));
		op_map_put(&tracker->processes, *tgid, 0);
	}
}

void op_tracker_begin_slice(struct op_tracker *tracker)
{
	op_map_each(slot, &tracker->processes)
		op_news_of_whole_process(&tracker->context->slice, find(tracker, slot->key));
}

void op_tracker_end_slice(struct op_tracker *tracker)
{
	op_map_each(slot, &tracker->processes) {
		struct op_process *process = find(tracker, slot->key);

		leave_slice(tracker->context, process);
		if (process->jit)
			op_jit_forget(process->jit, true);
	}
}
