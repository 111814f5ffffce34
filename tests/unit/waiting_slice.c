// Writes a session with wall time, allocations and locks whose figures are known exactly, and
// prints its directory. It covers the ten seconds from 100 s after 1970. With the argument
// "live", the allocations are those of --alloc-live.
#include <stdio.h>

#include "tests/unit/made_slice.h"

enum { CPU = 1, WALL, ALLOC, LOCK };
enum {
	MAIN = 0x200,
	CRUNCH = 0x100,
	NAP = 0x300,
	READ = 0x400,
	MUTEX = 0x500,
	POOL = 0x600,
	INIT = 0x700
};

static void add_metric(uint32_t id, const char *name, enum op_unit unit, uint32_t flags)
{
	op_event_info_put(&made.info,
			  &(struct op_event_info){ id, name, "made up", unit,
						   OP_EVENT_STACKS | flags, 0, 0, 0, "" });
}

static void add(uint32_t event, const char *key, const char *value, uint64_t weight, uint64_t leaf)
{
	const struct op_frame frames[] = { { OP_FRAME_ADDRESS, DEMO, leaf },
					   { OP_FRAME_ADDRESS, DEMO, MAIN } };
	struct op_label label = { key, value };

	made.sample.event = event;
	made.sample.weight = weight;
	made.sample.labels = &label;
	made.sample.label_count = key != NULL;
	made.sample.end = leaf == READ ? OP_END_NO_RULE : OP_END_ROOT;
	if (leaf)
		add_stacks(1, frames, OP_LENGTH(frames));
	else
		add_frames(1, OP_FRAME_MARKER, OP_MARKER_NO_STACK, 0);
	made.sample.labels = NULL;
}

static void begin_thread(uint32_t tid, const char *name)
{
	made.sample.thread = (struct op_thread_info){ tid, 7, name };
	made.sample.time = OP_SECOND;
}

static void spend(unsigned times, unsigned milliseconds, const char *state, uint64_t leaf)
{
	while (times--) {
		made.sample.time += milliseconds * OP_MILLISECOND;
		add(WALL, "state", state, milliseconds * OP_MILLISECOND, leaf);
	}
}

static void add_main_thread(void)
{
	begin_thread(42, "demo");
	spend(100, 10, "running", CRUNCH);
	for (int i = 0; i < 1000; i++)
		add(CPU, NULL, NULL, PERIOD, CRUNCH);
	add(ALLOC, "class", "byte[]", 3 << 20, READ);
	for (int i = 0; i < 4; i++)
		add(ALLOC, "class", "java.lang.String", 256 << 10, CRUNCH);
	add(LOCK, "class", "java.lang.Object", 250 * OP_MILLISECOND, MUTEX);
	spend(2, 1000, "runnable", CRUNCH);
	spend(3, 1000, "io", READ);
	spend(4, 1000, "sleeping", NAP);
}

static void add_other_threads(void)
{
	begin_thread(43, "service");
	spend(1, 50, "running", CRUNCH);
	spend(1, 950, "sleeping", INIT);
	spend(9, 1000, "sleeping", POOL);
	begin_thread(44, "timer");
	for (int i = 0; i < 10; i++) {
		spend(1, 949, "sleeping", POOL);
		spend(1, 50, "runnable", POOL);
		spend(1, 1, "running", CRUNCH);
	}
	// None of these is idle.
	begin_thread(45, "stuck");
	spend(10, 1000, "sleeping", MUTEX);
	begin_thread(46, "unseen");
	spend(8, 1000, "sleeping", 0);
	begin_thread(47, "brief");
	spend(1, 1000, "sleeping", POOL);
	begin_process(50, DEMO, "sleep");
	begin_thread(50, "sleep");
	spend(1, 1000, "sleeping", NAP);
}

int main(int argc, char **argv)
{
	if (make_directory(NULL))
		return 1;
	add_metric(WALL, "wall", OP_UNIT_NANOSECONDS, 0);
	add_metric(ALLOC, "alloc", OP_UNIT_BYTES,
		   argc > 1 && op_equal(argv[1], "live") ? OP_EVENT_LIVE : 0);
	add_metric(LOCK, "lock", OP_UNIT_NANOSECONDS, 0);
	add_symbol(DEMO, MAIN, 0x100, "main");
	add_symbol(DEMO, NAP, 0x100, "nap");
	add_symbol(DEMO, READ, 0x100, "read");
	add_symbol(DEMO, MUTEX, 0x100, "pthread_mutex_lock");
	add_symbol(DEMO, POOL, 0x100, "await_work");
	add_symbol(DEMO, INIT, 0x100, "_Z19wait_init_completedv");
	op_property_put(&made.info, OP_PROPERTY_SCOPE, "command");
	add_main_thread();
	add_other_threads();
	op_progress_put(&made.info,
			&(struct op_progress){ .time = 11 * OP_SECOND, .cpu_time = OP_SECOND });
	end_process();
	puts(made.directory);
	return 0;
}
