#include "daemon/memory/subject.h"

#include "daemon/memory/regions.h"
#include "libop/base/clock.h"
#include "libop/hotspot/perf_data.h"
#include "libop/proc/task.h"
#include "libop/proc/usage.h"

#define JVM_START_UP (2 * OP_SECOND)

struct op_subject *op_subject_new(struct op_process_id id)
{
	struct op_subject *subject = op_new(struct op_subject);

	subject->id = id;
	subject->counters = -1;
	return subject;
}

static void free_thread(struct op_subject_thread *thread)
{
	free(thread->name);
	free(thread);
}

void op_subject_free(struct op_subject *subject)
{
	op_map_each(slot, &subject->threads)
		free_thread(op_subject_thread(subject, slot->key));
	op_map_cleanup(&subject->threads);
	op_descriptor_cleanup(&subject->counters);
	free(subject->name);
	free(subject->executable);
	free(subject->cgroup);
	free(subject->memory_cgroup);
	free(subject);
}

uint32_t op_subject_owner(struct op_reading *reading, struct op_subject *subject)
{
	struct op_memory_owner owner = { .kind = OP_OWNER_PROCESS,
					 .process = subject->id,
					 .name = subject->name,
					 .cgroup = subject->cgroup,
					 .executable = subject->executable };

	return subject->owner = op_memory_writer_owner(reading->writer, &owner);
}

uint32_t op_subject_thread_owner(struct op_reading *reading, struct op_subject *subject,
				 struct op_subject_thread *thread)
{
	struct op_memory_owner owner = { .kind = OP_OWNER_THREAD,
					 .process = subject->id,
					 .tid = thread->tid,
					 .thread_start = thread->start,
					 .name = thread->name ? thread->name : subject->name };

	if (!subject->owner)
		op_subject_owner(reading, subject);
	return thread->owner = op_memory_writer_owner(reading->writer, &owner);
}

void op_subject_raise_peak(struct op_reading *reading, struct op_subject *subject, uint64_t peak)
{
	subject->peak = OP_MAX(subject->peak, peak);
	op_memory_writer_set(reading->writer, op_subject_owner(reading, subject), OP_MEASURE_PEAK,
			     NULL, subject->peak);
}

void op_subject_note_stack(struct op_subject_thread *thread, uint64_t stack_pointer)
{
	uint64_t depth = thread->stack_top - stack_pointer;

	thread->stack_pointer = stack_pointer;
	if (!thread->lowest_pointer || stack_pointer < thread->lowest_pointer)
		thread->lowest_pointer = stack_pointer;
	// A signal handler or a coroutine may be on another stack.
	if (depth <= thread->stack_reserved)
		thread->deepest = OP_MAX(thread->deepest, depth);
}

void op_subject_count_faults(struct op_reading *reading, struct op_subject *subject,
			     struct op_subject_thread *thread, uint64_t faults, uint64_t fault_size)
{
	if (faults > thread->faults) {
		thread->touched += (faults - thread->faults) * fault_size;
		thread->faults = faults;
	}
	op_memory_writer_set(reading->writer, op_subject_thread_owner(reading, subject, thread),
			     OP_MEASURE_FIRST_TOUCHED, NULL, thread->touched);
}

// /proc has little to say of a main thread that has exited.
static pid_t running_thread(const struct op_subject *subject)
{
	if (!op_subject_thread(subject, subject->id.tgid))
		op_map_each(slot, &subject->threads)
			return (pid_t)slot->key;
	return (pid_t)subject->id.tgid;
}

static const char *file_of(struct op_reading *reading, const struct op_subject *subject,
			   const char *name)
{
	return op_reading_text(reading, op_proc_path(running_thread(subject), name).text);
}

static void make_gaps(struct op_reading *reading, struct op_subject *subject)
{
	subject->totals_hash = 0;
	if (!subject->readable)
		return;
	subject->readable = false;
	op_memory_writer_set_rest(reading->writer, subject->owner, OP_MEASURE_COUNT, OP_MEMORY_GAP);
	op_map_each(slot, &subject->threads) {
		uint32_t owner = op_subject_thread(subject, slot->key)->owner;

		if (owner)
			op_memory_writer_set_rest(reading->writer, owner, OP_MEASURE_COUNT,
						  OP_MEMORY_GAP);
	}
}

static void read_status(struct op_reading *reading, struct op_subject *subject)
{
	static const char *const keys[] = { [OP_MEASURE_RESIDENT] = "VmRSS",
					    [OP_MEASURE_ANONYMOUS] = "RssAnon",
					    [OP_MEASURE_FILE] = "RssFile",
					    [OP_MEASURE_SHARED] = "RssShmem",
					    [OP_MEASURE_SWAP] = "VmSwap" };
	const char *text = file_of(reading, subject, "status");
	uint64_t peak;

	if (!op_size_field_parse(text, "VmHWM", &peak) ||
	    !op_size_field_parse(text, "VmRSS", &subject->resident)) {
		subject->left_out = *text && !subject->executable && !subject->owner;
		make_gaps(reading, subject);
		return;
	}
	subject->readable = true;
	op_subject_raise_peak(reading, subject, peak);
	for (enum op_measure measure = OP_MEASURE_RESIDENT; measure < OP_LENGTH(keys); measure++)
		op_memory_writer_set(reading->writer, subject->owner, measure, NULL,
				     op_reading_field(text, keys[measure]));
}

static void find_memory_cgroup(struct op_reading *reading, struct op_subject *subject)
{
	free(subject->memory_cgroup);
	subject->memory_cgroup = op_memory_cgroup_parse(file_of(reading, subject, "cgroup"));
}

static void open_counters(struct op_reading *reading, struct op_subject *subject)
{
	op_auto(op_error) struct op_error *error =
		op_perf_data_open(running_thread(subject), &subject->counters);

	if (!subject->jvm_since)
		subject->jvm_since = reading->time;
	if (!error)
		op_perf_data_record(subject->counters, reading->writer, subject->owner);
	else if (reading->time - subject->jvm_since > JVM_START_UP)
		op_vector_push(&reading->notices, op_take(&error));
}

// Once, and once more when the JVM has had time to start, so that the user hears of a failure.
static bool search_is_due(const struct op_reading *reading, const struct op_subject *subject)
{
	return !subject->counter_searches ||
	       (subject->counter_searches == 1 && subject->jvm_since &&
		reading->time - subject->jvm_since > JVM_START_UP);
}

void op_subject_read(struct op_reading *reading, struct op_subject *subject)
{
	// statm costs a fraction of status, and changes when that does.
	const char *totals = file_of(reading, subject, "statm");
	uint64_t hash = op_hash(totals, strlen(totals));
	bool was_readable = subject->readable;

	if (hash != subject->totals_hash) {
		subject->totals_hash = hash;
		subject->changed = true;
		read_status(reading, subject);
	}
	if (!subject->readable)
		return;
	if (!was_readable)
		find_memory_cgroup(reading, subject);
	op_reading_cgroup(reading, subject->owner, subject->memory_cgroup);
	// A JVM's turn for the costly parts may be minutes away. It has made its counters by the
	// time it has a code cache.
	if (subject->generates_code && subject->counters < 0 && search_is_due(reading, subject)) {
		if (subject->counter_searches++)
			open_counters(reading, subject);
		else
			op_error_free(
				op_perf_data_open(running_thread(subject), &subject->counters));
	}
	if (subject->counters >= 0)
		op_perf_data_record(subject->counters, reading->writer, subject->owner);
}

static uint64_t cpu_time(const struct op_subject *subject)
{
	clockid_t clock;

	return clock_getcpuclockid((pid_t)subject->id.tgid, &clock) ? 0 : op_clock_read(clock);
}

bool op_subject_is_stale(const struct op_subject *subject)
{
	return subject->changed || cpu_time(subject) != subject->cpu_time;
}

// One fault may bring in a huge page, or the file pages around it. So if the process grew by more
// than a page for each fault, that growth is shared among the faults.
static uint64_t measure_fault_size(struct op_reading *reading, struct op_subject *subject)
{
	uint64_t growth = subject->resident - OP_MIN(subject->resident, subject->detailed_resident);
	uint64_t page = getpagesize();
	struct op_task_stat stat;

	if (!op_task_stat_parse(file_of(reading, subject, "stat"), &stat))
		return page;
	// A child starts with its parent's pages, which it never faulted in.
	uint64_t faults = subject->detailed ? stat.faults - subject->faults : 0;
	subject->faults = stat.faults;
	subject->detailed_resident = subject->resident;
	return faults ? OP_MAX(page, growth / faults) : page;
}

static void read_threads(struct op_reading *reading, struct op_subject *subject)
{
	uint64_t fault_size = measure_fault_size(reading, subject);

	op_map_each(slot, &subject->threads) {
		struct op_subject_thread *thread = op_subject_thread(subject, slot->key);
		pid_t tid = (pid_t)thread->tid;
		struct op_task_stat stat;
		uint64_t stack_pointer;

		if (!op_proc_stat(tid, &stat))
			continue;
		if (!thread->name)
			thread->name = op_strdup(stat.comm);
		op_subject_count_faults(reading, subject, thread, stat.faults, fault_size);
		if (!thread->stack_top && stat.state != 'R' &&
		    op_blocked_stack_parse(
			    op_reading_text(reading, op_proc_path(tid, "syscall").text),
			    &stack_pointer, &(uint64_t){ 0 }))
			op_subject_note_stack(thread, stack_pointer);
	}
}

void op_subject_read_details(struct op_reading *reading, struct op_subject *subject)
{
	subject->cpu_time = cpu_time(subject);
	subject->changed = false;
	read_status(reading, subject);
	if (!subject->readable)
		return;
	if (subject->detailed)
		find_memory_cgroup(reading, subject);
	read_threads(reading, subject);
	subject->detailed = reading->time;
	if (op_regions_read(reading, subject, running_thread(subject)) && subject->counters < 0)
		open_counters(reading, subject);
}

void op_subject_end_thread(struct op_reading *reading, struct op_subject *subject,
			   struct op_subject_thread *thread)
{
	if (thread->owner)
		op_memory_writer_end(reading->writer, thread->owner);
	op_map_put(&subject->threads, thread->tid, 0);
	free_thread(thread);
}

void op_subject_end(struct op_reading *reading, struct op_subject *subject)
{
	op_map_each(slot, &subject->threads) {
		uint32_t owner = op_subject_thread(subject, slot->key)->owner;

		if (owner)
			op_memory_writer_end(reading->writer, owner);
	}
	if (subject->owner)
		op_memory_writer_end(reading->writer, subject->owner);
	op_subject_free(subject);
}
