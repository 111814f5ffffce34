#include "daemon/memory/roster.h"

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/hotspot/perf_data.h"

#define LARGEST_CREDIT ((int64_t)(20 * OP_MILLISECOND))
// What other processes do changes the proportional size of one that sleeps.
#define REFRESH_INTERVAL (60 * OP_SECOND)

// Thousandths of one CPU: for all the work, and for the costly parts however much the rest takes.
enum { BUDGET = 8, LEAST_FOR_DETAILS = 1 };

static struct op_subject *find(const struct op_roster *roster, uint32_t tgid)
{
	return op_map_get_pointer(&roster->subjects, tgid);
}

static void find_cgroup_directory(struct op_roster *roster)
{
	op_auto_close int fd = -1;

	op_error_free(op_cgroup_mount_find(&roster->mount));
	op_error_free(op_cgroup_open(roster->options.cgroup, &fd));
	op_auto_free char *link = op_format("/proc/self/fd/%d", fd);
	roster->cgroup_directory = op_read_link(AT_FDCWD, link);
}

void op_roster_init(struct op_roster *roster, const struct op_memory_trace_options *options)
{
	roster->options = *options;
	roster->credit = LARGEST_CREDIT;
	roster->credited = op_now();
	op_reading_init(&roster->reading, options->period);
	op_endings_init(&roster->endings);
	roster->own_peak =
		op_reading_field(op_reading_text(&roster->reading, "/proc/self/status"), "VmHWM");
	if (options->cgroup)
		find_cgroup_directory(roster);
}

void op_roster_cleanup(struct op_roster *roster)
{
	op_map_each(slot, &roster->subjects)
		op_subject_free(find(roster, slot->key));
	op_map_cleanup(&roster->subjects);
	op_reading_cleanup(&roster->reading);
	op_endings_cleanup(&roster->endings);
	op_cgroup_mount_cleanup(&roster->mount);
	free(roster->cgroup_directory);
}

static bool is_in_scope(const struct op_roster *roster, const char *cgroup)
{
	if (!roster->cgroup_directory || !roster->mount.directory)
		return true;
	op_auto_free char *directory = cgroup ? op_cgroup_directory(&roster->mount, cgroup) : NULL;
	const char *rest = directory ? op_after_prefix(directory, roster->cgroup_directory) : NULL;
	return rest && (!*rest || *rest == '/');
}

// An end comes just after the last values, so that they hold for a moment.
static void dismiss(struct op_roster *roster, struct op_subject *subject, uint64_t time)
{
	op_map_put(&roster->subjects, subject->id.tgid, 0);
	if (subject->owner)
		op_reading_begin(&roster->reading, time);
	op_subject_end(&roster->reading, subject);
}

static void replace_text(char **text, char **news)
{
	if (!*news)
		return;
	free(*text);
	*text = op_take(news);
}

static void learn_process(struct op_roster *roster, struct op_subject *subject,
			  struct op_news *news)
{
	if (!subject) {
		subject = op_subject_new(news->process);
		op_map_put_pointer(&roster->subjects, news->process.tgid, subject);
	}
	if (!news->cgroup && !subject->cgroup)
		subject->cgroup = op_proc_cgroup((pid_t)news->process.tgid);
	replace_text(&subject->name, &news->name);
	replace_text(&subject->executable, &news->executable);
	replace_text(&subject->cgroup, &news->cgroup);
	roster->command_has_children |= news->parent == (uint64_t)roster->options.command;
	subject->left_out = !subject->owner && !is_in_scope(roster, subject->cgroup);
	subject->generates_code |= news->generates_code;
	subject->totals_hash = 0;
	if (subject->owner)
		op_subject_owner(&roster->reading, subject);
}

static void learn_thread(struct op_roster *roster, struct op_subject *subject, struct op_news *news)
{
	struct op_subject_thread *thread = op_subject_thread(subject, news->tid);

	if (thread && thread->start != news->thread_start)
		op_subject_end_thread(&roster->reading, subject, op_take(&thread));
	if (!thread) {
		thread = op_new(struct op_subject_thread);
		*thread =
			(struct op_subject_thread){ .tid = news->tid, .start = news->thread_start };
		op_map_put_pointer(&subject->threads, news->tid, thread);
	}
	replace_text(&thread->name, &news->name);
	if (thread->owner)
		op_subject_thread_owner(&roster->reading, subject, thread);
}

static void end_thread(struct op_roster *roster, struct op_subject *subject,
		       struct op_subject_thread *thread, uint64_t time)
{
	struct op_reading *reading = &roster->reading;
	struct op_exit exit = { 0 };

	// A kernel thread has no peak.
	subject->peak_is_final = op_endings_take(&roster->endings, thread->tid, &exit) &&
				 exit.peak && !subject->left_out;
	if (subject->peak_is_final || thread->owner) {
		op_reading_begin(reading, time);
		if (subject->peak_is_final)
			op_subject_raise_peak(reading, subject, exit.peak);
		op_subject_count_faults(reading, subject, thread, exit.faults, getpagesize());
		if (thread->deepest)
			op_memory_writer_set(reading->writer, thread->owner,
					     OP_MEASURE_STACK_DEEPEST, NULL, thread->deepest);
		op_reading_begin(reading, time);
	}
	op_subject_end_thread(reading, subject, thread);
}

// The command's resource usage has its peak, if that cannot be another program's. False if it is
// too early to know.
static bool settle_peak(struct op_roster *roster, struct op_subject *subject)
{
	uint64_t peak;

	if (subject->peak_is_final || (pid_t)subject->id.tgid != roster->options.command ||
	    subject->id.execs || roster->command_has_children)
		return true;
	if (!op_child_peak(roster->options.command, &peak))
		return false;
	if (peak > roster->own_peak) {
		op_reading_begin(&roster->reading, subject->ended);
		op_subject_raise_peak(&roster->reading, subject, peak);
	}
	return true;
}

static void end_process(struct op_roster *roster, struct op_subject *subject, uint64_t time)
{
	subject->ended = time;
	// The counters outlive their JVM while they are open.
	if (subject->counters >= 0) {
		op_reading_begin(&roster->reading, time);
		op_perf_data_record(subject->counters, roster->reading.writer, subject->owner);
	}
	if (settle_peak(roster, subject))
		dismiss(roster, subject, time);
}

static void learn(struct op_roster *roster, struct op_news *news)
{
	struct op_subject *subject = find(roster, news->process.tgid);
	bool same = subject && !memcmp(&subject->id, &news->process, sizeof(subject->id));
	struct op_subject_thread *thread = same ? op_subject_thread(subject, news->tid) : NULL;

	if (news->type == OP_NEWS_PROCESS) {
		if (subject && !same)
			dismiss(roster, op_take(&subject), 0);
		learn_process(roster, subject, news);
	} else if (news->type == OP_NEWS_PROCESS_END && same) {
		end_process(roster, subject, news->time);
	} else if (news->type == OP_NEWS_THREAD && same) {
		learn_thread(roster, subject, news);
	} else if (news->type == OP_NEWS_THREAD_END && thread) {
		end_thread(roster, subject, thread, news->time);
	} else if (news->type == OP_NEWS_STACK && thread) {
		op_subject_note_stack(thread, news->stack_pointer);
	}
}

void op_roster_learn(struct op_roster *roster, struct op_news *news, size_t count)
{
	op_endings_gather(&roster->endings);
	for (struct op_news *item = news; count--; item++) {
		learn(roster, item);
		free(item->name);
		free(item->executable);
		free(item->cgroup);
	}
	struct op_subject *command = find(roster, roster->options.command);
	if (command && command->ended && settle_peak(roster, command))
		dismiss(roster, command, command->ended);
}

// Gives the CPU time that was used since the last call.
static int64_t spent(struct op_roster *roster)
{
	uint64_t before = roster->cpu_time;

	roster->cpu_time = op_clock_read(CLOCK_THREAD_CPUTIME_ID);
	return (int64_t)(roster->cpu_time - before);
}

static void earn_credit(struct op_roster *roster)
{
	int64_t thousandth = (int64_t)(roster->reading.time - roster->credited) / 1000;
	int64_t earned = BUDGET * thousandth - spent(roster);

	roster->credited = roster->reading.time;
	earned = OP_MAX(earned, LEAST_FOR_DETAILS * thousandth);
	roster->credit = OP_MIN(roster->credit + earned, OP_MAX(earned, LARGEST_CREDIT));
}

static bool is_near(uint64_t a, uint64_t b)
{
	return OP_MAX(a, b) - OP_MIN(a, b) <= a / 64;
}

struct turn {
	struct op_subject *subject;
	bool stale;
	bool settled;
};

// Whether it has come to rest at a size that its regions no longer explain.
static bool has_settled(const struct op_subject *subject, uint64_t previous_size)
{
	uint64_t size = subject->resident;

	return subject->detailed && is_near(size, previous_size) &&
	       !is_near(size, subject->detailed_resident);
}

// First those that have changed, and among them those that have waited longest.
static int by_need(const void *left, const void *right)
{
	const struct turn *a = left;
	const struct turn *b = right;

	if (a->stale != b->stale)
		return b->stale - a->stale;
	if (a->subject->detailed != b->subject->detailed)
		return OP_COMPARE(a->subject->detailed, b->subject->detailed);
	return OP_COMPARE(b->subject->resident, a->subject->resident);
}

static void tell_of_budget(struct op_roster *roster)
{
	if (!roster->told_of_budget)
		op_vector_push(&roster->reading.notices,
			       op_error_new("regions, proportional sizes and threads are read less "
					    "often than the rest of the memory trace, to keep its "
					    "cost near 1%% of one CPU"));
	roster->told_of_budget = true;
}

void op_roster_read(struct op_roster *roster)
{
	op_auto(op_vector) OP_VECTOR(struct turn) turns = { 0 };
	struct op_reading *reading = &roster->reading;

	op_reading_begin(reading, op_now());
	roster->machine = op_reading_machine(reading);
	op_map_each(slot, &roster->subjects) {
		struct op_subject *subject = find(roster, slot->key);

		if (subject->left_out || subject->ended)
			continue;
		uint64_t previous_size = subject->resident;
		op_subject_read(reading, subject);
		if (!subject->readable)
			continue;
		subject->changed = op_subject_is_stale(subject);
		if (subject->changed || reading->time - subject->detailed > REFRESH_INTERVAL)
			op_vector_push(&turns,
				       (struct turn){ subject, subject->changed,
						      has_settled(subject, previous_size) });
	}
	op_vector_sort(&turns, by_need);
	earn_credit(roster);
	op_vector_each(turn, &turns) {
		// Following a growth may use up the credit, so its outcome can be read on loan.
		if (roster->credit <= (turn->settled ? -LARGEST_CREDIT : 0)) {
			if (turn->stale)
				tell_of_budget(roster);
			continue;
		}
		op_subject_read_details(reading, turn->subject);
		roster->credit -= spent(roster);
	}
}

void op_roster_end(struct op_roster *roster)
{
	op_reading_begin(&roster->reading, op_now());
	op_map_each(slot, &roster->subjects)
		op_subject_end(&roster->reading, find(roster, slot->key));
	op_map_cleanup(&roster->subjects);
	roster->subjects = (struct op_map){ 0 };
	op_memory_writer_end(roster->reading.writer, roster->machine);
}
