#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "libop/base/clock.h"
#include "libop/base/units.h"
#include "libop/event/machine.h"
#include "libop/event/open.h"
#include "libop/proc/cgroup.h"
#include "utils/check/trials.h"

enum {
	DEFAULT_FREQUENCY = 999,
	// The most that a CPU's two rings take unless told otherwise.
	SAMPLE_RING = 4 << 20,
	RECORD_RING = 256 << 10,
	DESCRIPTORS_PER_THREAD = 2, // on each CPU, with one event
	ENOUGH_THREADS = 500,
	ATTEMPTS = 200, // of a millisecond each, to get a record
};

static const struct perf_event_attr cycles = { .type = PERF_TYPE_HARDWARE,
					       .config = PERF_COUNT_HW_CPU_CYCLES,
					       .exclude_kernel = 1 };
static const struct perf_event_attr user_clock = { .type = PERF_TYPE_SOFTWARE,
						   .config = PERF_COUNT_SW_CPU_CLOCK,
						   .exclude_kernel = 1 };
static const struct perf_event_attr dummy = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_DUMMY,
					      .exclude_kernel = 1 };

struct ring {
	volatile struct perf_event_mmap_page *head;
	size_t size;
};

typedef OP_VECTOR(struct ring) ring_list;

static void rings_cleanup(ring_list *rings)
{
	op_vector_each(ring, rings)
		munmap((void *)ring->head, ring->size);
	op_vector_cleanup(rings);
}

// The mapping keeps the event open.
static bool map_ring(int fd, size_t size, ring_list *rings)
{
	size += getpagesize();
	void *head = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (head != MAP_FAILED)
		op_vector_push(rings, ((struct ring){ head, size }));
	return head != MAP_FAILED;
}

static struct op_error *locked_memory_error(int code, const char *wanted)
{
	return op_error_remedy(
		op_error_sys(code, "cannot lock %s", wanted),
		"end this user's other profilers, raise 'ulimit -l', or run 'sysctl kernel.perf_event_mlock_kb=%d'",
		(SAMPLE_RING + RECORD_RING + 2 * getpagesize()) / 1024);
}

static struct op_error *try_open(struct perf_event_attr attr, pid_t pid, int cpu)
{
	op_auto_close int fd = -1;

	attr.disabled = 1;
	return op_event_open(&attr, "cpu-clock", pid, cpu, &fd);
}

static void compute(uint64_t duration)
{
	uint64_t end = op_clock_read(CLOCK_THREAD_CPUTIME_ID) + duration;

	// Reading that clock is a system call, and only user time is sampled.
	while (op_clock_read(CLOCK_THREAD_CPUTIME_ID) < end)
		for (volatile int i = 0; i < 10000; i++)
			continue;
}

// A sandbox may open an event and never deliver a record.
static struct op_error *await_record(const struct perf_event_attr *attr, const char *name,
				     void (*provoke)(uint64_t duration))
{
	op_auto(rings) ring_list rings = { 0 };
	op_auto_close int fd = -1;

	OP_TRY(op_event_open(attr, name, 0, -1, &fd));
	if (!map_ring(fd, getpagesize(), &rings))
		return locked_memory_error(errno, "the smallest ring");
	for (int i = 0; i < ATTEMPTS; i++) {
		provoke(OP_MILLISECOND);
		if (rings.items[0].head->data_head)
			return NULL;
	}
	return op_error_new(
		"the kernel accepts %s but records nothing, as in some sandboxes; run outside it",
		name);
}

int check_probe_cycles(void)
{
	return op_event_probe(&cycles);
}

struct op_error *check_seccomp(void)
{
	op_auto(op_error) struct op_error *error = try_open(user_clock, 0, -1);

	// The kernel's own checks answer EACCES.
	return error && error->code != EACCES && prctl(PR_GET_SECCOMP) > 0 ? op_take(&error) : NULL;
}

struct op_error *check_counters(void)
{
	int code = check_probe_cycles();

	if (op_event_is_unsupported(code))
		return op_error_new(
			"the kernel offers none; in a virtual machine, turn on the virtual PMU (QEMU: -cpu host,pmu=on)");
	return code ? op_event_open_error(code, &cycles, "cycles", 0) : NULL;
}

struct op_error *check_own_programs(void)
{
	struct perf_event_attr attr = user_clock;

	attr.sample_period = OP_MILLISECOND;
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_STACK_USER;
	attr.sample_stack_user = 256;
	return await_record(&attr, "cpu-clock", compute);
}

static struct perf_event_attr kernel_clock(void)
{
	struct perf_event_attr attr = user_clock;

	attr.exclude_kernel = 0;
	return attr;
}

struct op_error *check_kernel_time(void)
{
	return try_open(kernel_clock(), 0, -1);
}

struct op_error *check_whole_system(void)
{
	return try_open(kernel_clock(), -1, sched_getcpu());
}

struct op_error *check_cgroup(void)
{
	op_auto(op_cgroup_mount) struct op_cgroup_mount mount = { 0 };
	struct perf_event_attr attr = kernel_clock();
	op_auto_close int cgroup = -1;
	op_auto_close int fd = -1;

	attr.disabled = 1;
	OP_TRY(op_cgroup_mount_find(&mount));
	OP_TRY(op_cgroup_open(mount.directory, &cgroup));
	return op_event_open_in_cgroup(&attr, "cpu-clock", cgroup, sched_getcpu(), &fd);
}

struct op_error *check_cgroup_ids(void)
{
	struct perf_event_attr attr = dummy;

	attr.sample_type = PERF_SAMPLE_CGROUP;
	OP_TRY(try_open(user_clock, 0, -1));
	return op_event_probe(&attr) ?
		       op_error_new(
			       "the kernel cannot say; use Linux 5.7 or later, with CONFIG_CGROUP_PERF") :
		       NULL;
}

struct op_error *check_context_switches(void)
{
	struct perf_event_attr attr = dummy;

	attr.context_switch = 1;
	OP_TRY(try_open(user_clock, 0, -1));
	return await_record(&attr, "context switches", op_sleep);
}

struct op_error *check_default_rate(void)
{
	struct perf_event_attr attr = user_clock;

	attr.freq = 1;
	attr.sample_freq = DEFAULT_FREQUENCY;
	OP_TRY(try_open(user_clock, 0, -1));
	if (!op_event_probe(&attr))
		return NULL;
	return op_error_new(
		"kernel.perf_event_max_sample_rate is %ld, and the kernel lowers it when sampling is slow; run 'sysctl kernel.perf_event_max_sample_rate=10000'",
		op_kernel_setting("perf_event_max_sample_rate", 0));
}

struct op_error *check_locked_memory(void)
{
	static const size_t sizes[] = { SAMPLE_RING, RECORD_RING };
	op_auto(op_vector) op_u32_vector cpus = { 0 };
	op_auto(rings) ring_list rings = { 0 };

	OP_TRY(op_online_cpus(&cpus));
	op_raise_soft_limit(RLIMIT_MEMLOCK);
	for (size_t i = 0; i < cpus.count * OP_LENGTH(sizes); i++) {
		op_auto_close int fd = -1;

		OP_TRY(op_event_open(&dummy, "cpu-clock", 0, (int)cpus.items[i / OP_LENGTH(sizes)],
				     &fd));
		if (!map_ring(fd, sizes[i % OP_LENGTH(sizes)], &rings)) {
			int code = errno;

			return locked_memory_error(
				code,
				op_format_size(cpus.count * (SAMPLE_RING + RECORD_RING)).text);
		}
	}
	return NULL;
}

struct op_error *check_descriptors(void)
{
	unsigned long long each = DESCRIPTORS_PER_THREAD * sysconf(_SC_NPROCESSORS_ONLN);
	struct rlimit limit = { 0 };

	// Profilers raise the soft limit themselves.
	getrlimit(RLIMIT_NOFILE, &limit);
	unsigned long long most = limit.rlim_max;
	if (most / each >= ENOUGH_THREADS)
		return NULL;
	return op_error_new(
		"'ulimit -Hn' is %llu, which allows fewer than %llu threads; raise nofile to %llu in /etc/security/limits.conf",
		most, most / each, each * ENOUGH_THREADS);
}
