#include "utils/ocount/counters.h"

#include <sys/ioctl.h>
#include <sys/resource.h>

#include "libop/base/map.h"
#include "libop/cli/cli.h"
#include "libop/event/open.h"
#include "libop/proc/task.h"

enum { ATTACH_ATTEMPTS = 8 };

static void close_sites(struct ocount_counters *counters, size_t kept)
{
	for (; counters->sites.count > kept; counters->sites.count--)
		for (size_t i = 0; i < counters->events->count; i++)
			op_descriptor_cleanup(&op_vector_last(&counters->sites).counters[i].fd);
}

void ocount_counters_cleanup(struct ocount_counters *counters)
{
	close_sites(counters, 0);
	op_vector_cleanup(&counters->sites);
	op_vector_cleanup(&counters->tasks);
}

static struct op_error *open_counter(const struct ocount_options *options,
				     const struct op_event *event, int id, int *fd)
{
	struct perf_event_attr attr = event->attr;
	bool on_cpu = ocount_watches_cpus(options);

	attr.disabled = 1;
	attr.enable_on_exec = options->mode == OCOUNT_COMMAND;
	attr.inherit = options->mode == OCOUNT_COMMAND || options->mode == OCOUNT_PROCESSES;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	op_auto(op_error) struct op_error *error =
		op_event_open(&attr, event->info.name, on_cpu ? -1 : id, on_cpu ? id : -1, fd);

	// Where cores differ, only some of them have a given counter.
	if (!error || !on_cpu || !op_event_is_unsupported(error->code))
		return op_take(&error);
	op_cli_say("CPU %d cannot count %s", id, event->info.name);
	return NULL;
}

static struct op_error *open_site(struct ocount_counters *counters, uint32_t id)
{
	struct ocount_site site = { .id = id };
	struct op_error *error = NULL;

	for (size_t i = 0; i < counters->events->count; i++) {
		site.counters[i].fd = -1;
		if (!error)
			error = open_counter(counters->options, &counters->events->items[i],
					     (int)id, &site.counters[i].fd);
	}
	size_t index = op_vector_push(&counters->sites, site);

	if (error)
		close_sites(counters, index);
	return error;
}

static bool is_running(pid_t tid)
{
	struct op_task_stat stat;

	return op_proc_stat(tid, &stat) && stat.state != 'Z' && stat.state != 'X';
}

static bool is_alive(const struct ocount_counters *counters, const struct ocount_task *task)
{
	op_auto(op_vector) op_u32_vector threads = { 0 };
	struct op_task_stat stat;

	if (!op_proc_stat(task->id, &stat) || stat.start != task->start)
		return false;
	if (is_running(task->id))
		return true;
	// A process can outlive its main thread.
	if (counters->options->mode == OCOUNT_PROCESSES)
		op_proc_threads(task->id, &threads);
	return threads.count > 1;
}

bool ocount_counters_have_tasks(const struct ocount_counters *counters)
{
	op_vector_each(task, &counters->tasks)
		if (is_alive(counters, task))
			return true;
	return false;
}

static struct op_error *find_tasks(struct ocount_counters *counters)
{
	op_vector_each(id, &counters->options->ids) {
		struct op_task_stat stat = { 0 };
		bool found = op_proc_stat((pid_t)*id, &stat);
		struct ocount_task task = { (pid_t)*id, stat.start };

		if (!found || !is_alive(counters, &task))
			return op_error_new("there is no running %s %u; check the number with ps",
					    counters->options->mode == OCOUNT_THREADS ? "thread" :
											"process",
					    *id);
		op_vector_push(&counters->tasks, task);
	}
	return NULL;
}

// Appends the processes' threads that are not in `seen`, and adds them to it.
static void list_new_threads(const struct ocount_counters *counters, struct op_map *seen,
			     op_u32_vector *fresh)
{
	op_auto(op_vector) op_u32_vector threads = { 0 };

	op_vector_each(task, &counters->tasks)
		op_proc_threads(task->id, &threads);
	op_vector_each(tid, &threads) {
		if (!op_map_get(seen, *tid))
			op_vector_push(fresh, *tid);
		op_map_put(seen, *tid, 1);
	}
}

// A thread that starts meanwhile may or may not have inherited counters, so it can be neither
// added nor left out. `*settled` says that none did.
static struct op_error *open_threads(struct ocount_counters *counters, bool *settled)
{
	op_auto(op_map) struct op_map seen = { 0 };
	op_auto(op_vector) op_u32_vector threads = { 0 };

	close_sites(counters, 0);
	list_new_threads(counters, &seen, &threads);
	op_vector_each(tid, &threads) {
		op_auto(op_error) struct op_error *error = open_site(counters, *tid);

		if (error && error->code != ESRCH && is_running((pid_t)*tid))
			return op_take(&error);
	}
	threads.count = 0;
	list_new_threads(counters, &seen, &threads);
	*settled = !threads.count;
	return NULL;
}

static struct op_error *open_processes(struct ocount_counters *counters)
{
	bool settled = false;

	for (int attempt = 0; attempt < ATTACH_ATTEMPTS && !settled; attempt++)
		OP_TRY(open_threads(counters, &settled));
	if (!counters->sites.count)
		return op_error_new("every process ended before it could be counted");
	if (!settled)
		op_cli_say("threads that started during the set-up may go uncounted");
	return NULL;
}

struct op_error *ocount_counters_open(struct ocount_counters *counters, pid_t command)
{
	op_raise_soft_limit(RLIMIT_NOFILE);
	if (command)
		return open_site(counters, command);
	if (ocount_watches_tasks(counters->options))
		OP_TRY(find_tasks(counters));
	if (counters->options->mode == OCOUNT_PROCESSES)
		return open_processes(counters);
	op_vector_each(id, &counters->options->ids)
		OP_TRY(open_site(counters, *id));
	return NULL;
}

struct op_error *ocount_counters_start(const struct ocount_counters *counters)
{
	op_vector_each(site, &counters->sites)
		for (size_t i = 0; i < counters->events->count; i++)
			if (site->counters[i].fd >= 0 &&
			    ioctl(site->counters[i].fd, PERF_EVENT_IOC_ENABLE, 0))
				return op_error_sys(errno, "cannot start %s",
						    counters->events->items[i].info.name);
	return NULL;
}

struct op_error *ocount_counters_read(struct ocount_counters *counters, struct ocount_table *table)
{
	table->rows.count = 0;
	for (size_t i = 0; i < counters->events->count; i++) {
		const char *event = counters->events->items[i].info.name;
		size_t first_row = table->rows.count;

		op_vector_each(site, &counters->sites) {
			struct ocount_counter *counter = &site->counters[i];
			struct ocount_reading now = counter->last;

			if (counter->fd < 0)
				continue;
			if (read(counter->fd, &now, sizeof(now)) < 0)
				return op_error_sys(errno, "cannot read %s", event);
			if (counters->options->separate || table->rows.count == first_row)
				op_vector_push(&table->rows, (struct ocount_row){ .event = event,
										  .id = site->id });
			ocount_row_add(&op_vector_last(&table->rows), counter->last, now);
			counter->last = now;
		}
	}
	return NULL;
}
