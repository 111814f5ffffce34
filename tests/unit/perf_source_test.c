// The perf source on real children. Most sample page faults, whose number a workload can fix
// exactly however busy the machine is.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "daemon/collector/perf_source.h"
#include "libop/base/file.h"
#include "libop/base/clock.h"
#include "libop/base/map.h"
#include "libop/base/text.h"
#include "libop/event/machine.h"
#include "libop/event/open.h"

enum { FAULTS = 100, THREADS = 200, FLOOD = 20000, NOBODY = 65534, FAULT_SITE_SIZE = 64 };
#define SPIN_TIME (200 * OP_MILLISECOND)
#define EVERY_FAULT "page-faults:1:0:0:1"

// The workloads. Each waits at the gate until the test closes the other end.

static int gate = -1;

static void wait_at_gate(void)
{
	char byte;

	if (read(gate, &byte, 1))
		_exit(1);
}

static __attribute__((noinline, aligned(FAULT_SITE_SIZE), no_sanitize("address", "undefined"))) void
touch(volatile char *page)
{
	*page = 1;
}

static void fault(int times)
{
	char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int i = 0; i < times; i++) {
		touch(page);
		madvise(page, 1, MADV_DONTNEED);
	}
}

static void *fault_after_gate(void *unused)
{
	wait_at_gate();
	fault(FAULTS);
	return unused;
}

static void *fault_and_exit(void *unused)
{
	fault_after_gate(unused);
	_exit(0);
}

static void run_faults(void)
{
	fault_after_gate(NULL);
}

static void run_thread_factory(void)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++) {
		pthread_create(&threads[i], NULL, fault_after_gate, NULL);
		op_sleep(50 * OP_MICROSECOND);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void run_without_main_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, fault_and_exit, NULL);
	pthread_exit(NULL);
}

// The readers stop with the rest of the test, so the ring must overflow.
static void run_flood(void)
{
	wait_at_gate();
	kill(getppid(), SIGSTOP);
	op_sleep(50 * OP_MILLISECOND);
	fault(FLOOD);
	prctl(PR_SET_NAME, "flooded");
	kill(getppid(), SIGCONT);
}

static void run_exec(void)
{
	wait_at_gate();
	execl("/proc/self/exe", "perf_source_test", "spin", NULL);
}

static void spin_in_two_processes(void)
{
	pid_t child = fork();

	while (op_clock_read(CLOCK_THREAD_CPUTIME_ID) < SPIN_TIME / 2)
		for (volatile int i = 0; i < 100000; i++)
			continue;
	if (child)
		waitpid(child, NULL, 0);
	_exit(0);
}

// The recording.

static struct recording {
	pid_t child;
	struct op_event_list events;
	op_strings notices;
	struct op_source *source;

	uint64_t last_time;
	uint64_t counts[OP_TRACE_THROTTLE + 1]; // of records, or of what they say was lost
	struct op_map faults; // in touch(), by tid
	uint64_t user_samples, unmapped_samples, user_chains, stack_copies;
	OP_VECTOR(struct op_mapping) mappings;
	bool saw_build_id, saw_flooded;
} run;

static void start_child(void (*workload)(void))
{
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	run.child = fork();
	if (!run.child) {
		close(ends[1]);
		gate = ends[0];
		if (setresuid(getuid(), getuid(), getuid()) || prctl(PR_SET_DUMPABLE, 1))
			_exit(1);
		workload();
		_exit(0);
	}
	close(ends[0]);
	gate = ends[1];
}

static struct op_error *open_source(const char *spec, struct op_perf_options options)
{
	struct op_event_request request = {
		.specs = &spec, .spec_count = 1, .default_frequency = 1000, .stacks = OP_STACKS_ON
	};

	OP_TRY(op_event_list_build(&request, &run.notices, &run.events));
	options.pid = run.child;
	options.events = &run.events;
	return op_perf_source_open(&options, &run.notices, &run.source);
}

static void enable(bool on)
{
	assert_null(run.source->type->enable(run.source, on));
}

static void start_source(const char *spec, struct op_perf_options options)
{
	struct op_error *error = open_source(spec, options);

	if (error)
		fail_msg("%s", error->message);
	enable(true);
}

static void see_sample(const struct op_trace *trace)
{
	const struct op_trace_sample *sample = &trace->sample;
	bool mapped = false;

	if (sample->in_kernel) {
		assert_true(sample->kernel_depth && sample->kernel_chain[0] == sample->ip);
		return;
	}
	if (sample->ip - (uintptr_t)touch < FAULT_SITE_SIZE)
		op_map_put(&run.faults, trace->tid, op_map_get(&run.faults, trace->tid) + 1);
	op_vector_each(mapping, &run.mappings)
		mapped |= sample->ip - mapping->start < mapping->size;
	run.user_samples++;
	run.unmapped_samples += !mapped;
	run.user_chains +=
		!sample->kernel_depth && sample->user_depth && sample->user_chain[0] == sample->ip;
	// Only the part up to the top of the stack is valid.
	run.stack_copies += sample->abi == OP_ABI_64 && sample->registers && sample->stack.size &&
			    sample->stack.size < 60000;
}

static void see(const struct op_trace *trace)
{
	bool loss = trace->type == OP_TRACE_LOST_SAMPLES || trace->type == OP_TRACE_LOST_RECORDS;

	run.counts[trace->type] += loss ? trace->lost : 1;
	if (trace->type == OP_TRACE_SAMPLE)
		see_sample(trace);
	if (trace->type == OP_TRACE_COMM)
		run.saw_flooded |= op_equal(trace->comm, "flooded");
	if (trace->type == OP_TRACE_MAPPING) {
		op_vector_push(&run.mappings, trace->mapping);
		if (op_has_suffix(trace->mapping.path, "/perf_source_test"))
			run.saw_build_id = trace->mapping.build_id.size || trace->mapping.inode;
	}
}

static void fetch(void)
{
	uint64_t horizon = run.source->type->fetch(run.source);
	struct op_trace trace;

	while (run.source->type->next(run.source, &trace)) {
		assert_in_range(trace.time, run.last_time, horizon);
		run.last_time = trace.time;
		see(&trace);
	}
}

static bool wakes_within(int milliseconds)
{
	return poll(&(struct pollfd){ .fd = run.source->wake_fd, .events = POLLIN }, 1,
		    milliseconds) == 1;
}

static void run_child(void)
{
	int status;

	close(op_take_fd(&gate));
	while (!waitpid(run.child, &status, WNOHANG)) {
		wakes_within(10);
		fetch();
	}
	run.child = 0;
	assert_int_equal(status, 0);
}

static void finish(void)
{
	run_child();
	enable(false);
	fetch();
}

static int reset(void **state)
{
	(void)state;
	if (run.child) {
		kill(run.child, SIGKILL);
		waitpid(run.child, NULL, 0);
		close(op_take_fd(&gate));
	}
	op_source_cleanup(&run.source);
	op_event_list_cleanup(&run.events);
	op_strings_cleanup(&run.notices);
	op_map_cleanup(&run.faults);
	op_vector_cleanup(&run.mappings);
	run = (struct recording){ 0 };
	return 0;
}

static void require(bool condition, const char *what)
{
	if (!condition) {
		print_message("this needs %s\n", what);
		skip();
	}
}

static bool has_notice(const char *words)
{
	op_vector_each(notice, &run.notices)
		if (strstr(*notice, words))
			return true;
	return false;
}

static void assert_faults_of_threads(size_t threads)
{
	assert_int_equal(run.counts[OP_TRACE_LOST_SAMPLES], 0);
	assert_int_equal(run.faults.count, threads);
	op_map_each(slot, &run.faults)
		assert_int_equal(slot->value, FAULTS);
}

// The tests.

static void test_command(void **state)
{
	(void)state;
	start_child(run_exec);
	start_source("cpu-clock", (struct op_perf_options){ .scope = OP_SCOPE_COMMAND });
	finish();
	assert_int_equal(run.counts[OP_TRACE_EXEC], 1);
	assert_int_equal(run.counts[OP_TRACE_FORK], 1);
	assert_int_equal(run.counts[OP_TRACE_EXIT], 2);
	assert_true(run.saw_build_id);
	// Time stolen from a virtual CPU adds to both figures.
	assert_in_range(run.counts[OP_TRACE_SAMPLE], 160, 400);
	assert_in_range(run.source->type->cpu_time(run.source), SPIN_TIME * 8 / 10, SPIN_TIME * 2);
	assert_true(run.user_samples > 100);
	assert_int_equal(run.unmapped_samples, 0);
	assert_int_equal(run.user_chains, run.user_samples);
}

static void test_stack_copies(void **state)
{
	(void)state;
	start_child(run_exec);
	start_source("cpu-clock", (struct op_perf_options){ .scope = OP_SCOPE_COMMAND,
							    .register_mask = 0x1c0,
							    .stack_copy_size = 65528 });
	finish();
	assert_true(run.user_samples > 100);
	assert_true(run.stack_copies >= run.user_samples * 9 / 10);
}

static void test_wakes_for_records_alone(void **state)
{
	(void)state;
	start_child(run_faults);
	assert_null(
		open_source(EVERY_FAULT, (struct op_perf_options){ .scope = OP_SCOPE_PROCESS }));
	assert_false(wakes_within(30));
	close(op_take_fd(&gate));
	assert_true(wakes_within(10000));
	fetch();
	assert_int_equal(run.counts[OP_TRACE_EXIT], 1);
	assert_int_equal(run.counts[OP_TRACE_SAMPLE], 0);
	assert_int_equal(run.source->type->cpu_time(run.source), 0);
	assert_false(wakes_within(30));
}

static void test_attach_while_threads_start(void **state)
{
	(void)state;
	start_child(run_thread_factory);
	op_sleep(10 * OP_MILLISECOND);
	start_source(EVERY_FAULT,
		     (struct op_perf_options){ .scope = OP_SCOPE_PROCESS, .ring_size = 4 << 20 });
	// Time for the source's second look, which finds a thread that was half created.
	op_sleep(200 * OP_MILLISECOND);
	fetch();
	finish();
	assert_faults_of_threads(THREADS);
	assert_int_equal(run.counts[OP_TRACE_EXIT], THREADS + 1);
}

static void test_attach_after_main_thread_exits(void **state)
{
	(void)state;
	start_child(run_without_main_thread);
	op_sleep(100 * OP_MILLISECOND);
	start_source(EVERY_FAULT, (struct op_perf_options){ .scope = OP_SCOPE_PROCESS });
	finish();
	assert_faults_of_threads(1);
}

static void test_overflow_is_counted(void **state)
{
	(void)state;
	start_child(run_flood);
	pid_t child = run.child;

	start_source(EVERY_FAULT,
		     (struct op_perf_options){ .scope = OP_SCOPE_PROCESS, .ring_size = 16 << 10 });
	finish();
	assert_true(run.counts[OP_TRACE_LOST_SAMPLES] > FLOOD / 2);
	assert_in_range(op_map_get(&run.faults, child) + run.counts[OP_TRACE_LOST_SAMPLES], FLOOD,
			FLOOD + 100);
	assert_int_equal(run.counts[OP_TRACE_LOST_RECORDS], 0);
	assert_true(run.saw_flooded);
}

static void test_missing_process(void **state)
{
	(void)state;
	start_child(run_faults);
	close(op_take_fd(&gate));
	waitid(P_PID, run.child, &(siginfo_t){ 0 }, WEXITED | WNOWAIT);
	op_auto(op_error) struct op_error *error =
		open_source("cpu-clock", (struct op_perf_options){ .scope = OP_SCOPE_PROCESS });

	assert_non_null(error);
}

static bool cpus_are_online;

static struct op_error *list_cpus(op_u32_vector *cpus)
{
	return cpus_are_online ? op_online_cpus(cpus) : NULL;
}

static size_t faults_seen_with_cpus(bool online)
{
	cpus_are_online = online;
	op_sleep(OP_SECOND + 10 * OP_MILLISECOND);
	fetch();
	start_child(run_faults);
	pid_t child = run.child;

	run_child();
	op_sleep(10 * OP_MILLISECOND);
	fetch();
	return op_map_get(&run.faults, child);
}

static void test_system_follows_cpus(void **state)
{
	(void)state;
	require(!geteuid(), "root");
	cpus_are_online = true;
	start_source(EVERY_FAULT, (struct op_perf_options){ .scope = OP_SCOPE_SYSTEM,
							    .ring_size = 4 << 20,
							    .online_cpus = list_cpus });
	assert_int_equal(faults_seen_with_cpus(false), 0);
	assert_int_equal(faults_seen_with_cpus(true), FAULTS);
	assert_int_equal(run.counts[OP_TRACE_LOST_RECORDS], 0);
	// What a CPU that went and returned between two looks leaves: events that have stopped.
	for (int fd = STDERR_FILENO + 1; fd < FD_SETSIZE; fd++) {
		op_auto_free char *link = op_format("/proc/self/fd/%d", fd);
		op_auto_free char *target = op_read_link(AT_FDCWD, link);

		if (target && strstr(target, "[perf_event]"))
			assert_int_equal(ioctl(fd, PERF_EVENT_IOC_DISABLE, 0), 0);
	}
	assert_int_equal(faults_seen_with_cpus(true), FAULTS);
	assert_true(run.counts[OP_TRACE_LOST_RECORDS] > 0);
}

static void become_ordinary_user(void)
{
	require(op_event_paranoia() == 2, "kernel.perf_event_paranoid to be 2");
	if (!getuid())
		assert_int_equal(setresuid(NOBODY, NOBODY, 0), 0);
	prctl(PR_SET_DUMPABLE, 1);
}

static void test_ordinary_user(void **state)
{
	(void)state;
	become_ordinary_user();
	assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 64 << 10, 64 << 10 }), 0);
	start_child(run_exec);
	op_sleep(50 * OP_MILLISECOND);
	start_source("cpu-clock",
		     (struct op_perf_options){ .scope = OP_SCOPE_COMMAND, .ring_size = 64 << 20 });
	finish();
	assert_true(has_notice("perf_event_paranoid is 2"));
	assert_true(has_notice("ulimit -l"));
	assert_false(run.events.items[0].info.flags & OP_EVENT_KERNEL);
	assert_true(run.user_samples > 100);
	assert_int_equal(run.user_samples, run.counts[OP_TRACE_SAMPLE]);
}

static void assert_refused(enum op_scope_kind scope, const char *words)
{
	op_auto(op_error) struct op_error *error =
		open_source("cpu-clock", (struct op_perf_options){ .scope = scope });

	if (!error || !strstr(error->message, words))
		fail_msg("expected '%s' in '%s'", words, error ? error->message : "no error");
}

static void test_system_is_refused(void **state)
{
	(void)state;
	become_ordinary_user();
	assert_refused(OP_SCOPE_SYSTEM, "perf_event_paranoid is 2");
}

static void test_too_few_descriptors(void **state)
{
	(void)state;
	start_child(run_thread_factory);
	op_sleep(200 * OP_MILLISECOND);
	rlim_t limit = 20 + 2 * sysconf(_SC_NPROCESSORS_CONF);

	assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit, limit }), 0);
	assert_refused(OP_SCOPE_PROCESS, "'ulimit -n', which is");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(test_command, reset),
		cmocka_unit_test_teardown(test_stack_copies, reset),
		cmocka_unit_test_teardown(test_wakes_for_records_alone, reset),
		cmocka_unit_test_teardown(test_attach_while_threads_start, reset),
		cmocka_unit_test_teardown(test_attach_after_main_thread_exits, reset),
		cmocka_unit_test_teardown(test_overflow_is_counted, reset),
		cmocka_unit_test_teardown(test_missing_process, reset),
		cmocka_unit_test_teardown(test_system_follows_cpus, reset),
		// These give up privileges and limits for good.
		cmocka_unit_test_teardown(test_ordinary_user, reset),
		cmocka_unit_test_teardown(test_system_is_refused, reset),
		cmocka_unit_test_teardown(test_too_few_descriptors, reset),
	};
	int status = 0;

	if (argc > 1 && op_equal(argv[1], "spin"))
		spin_in_two_processes();
	// One test stops its own process, which a shell would take for a suspended job.
	pid_t tester = fork();

	if (!tester) {
		setvbuf(stdout, NULL, _IOLBF, 0);
		_exit(cmocka_run_group_tests(tests, NULL, NULL));
	}
	return waitpid(tester, &status, 0) != tester || status;
}
