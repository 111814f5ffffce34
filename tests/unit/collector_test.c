// Plays scripted records to the collector, and reads the session as a report would.
#include "daemon/collector/collector.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/jit/log_writer.h"
#include "libop/session/layout.h"
#include "libop/unwind/native.h"
#include "pp/model/load.h"
#include "pp/model/slice_choice.h"
#include "pp/report/header.h"
#include "tests/unit/unit.h"

// No real process has these ids.
enum { PARENT = 5000000, CHILD, GONE_THREAD };
#define FAR 0x10000000000 // from where this program really is

static struct {
	char directory[32];
	OP_VECTOR(struct op_trace) script;
	size_t next;
	struct op_mapping program; // the code of this test
	size_t limits[OP_RESOURCE_COUNT];
	struct op_profile *profile;
	size_t allowed; // records that the source may still give; it is a script's pace
	uint64_t clock_step;
	uint64_t slice_length;
	uint64_t slice_size;
	void (*direct)(struct op_collector *collector); // in place of one step
} run;

// The function that the samples are in.
static __attribute__((noinline)) uint64_t fetch(struct op_source *source __attribute__((unused)))
{
	return op_now();
}

static bool next(struct op_source *source __attribute__((unused)), struct op_trace *trace)
{
	if (run.next == run.script.count || !run.allowed)
		return false;
	run.allowed--;
	*trace = run.script.items[run.next++];
	trace->time = op_now();
	return true;
}

static uint64_t cpu_time(struct op_source *source __attribute__((unused)))
{
	return 0;
}

static void find_program(void *context __attribute__((unused)), const struct op_mapping *mapping)
{
	if ((uintptr_t)fetch - mapping->start >= mapping->size)
		return;
	run.program = *mapping;
	run.program.path = op_strdup(mapping->path);
}

static int set_up(void **state __attribute__((unused)))
{
	run = (typeof(run)){ .directory = "/tmp/op-collector-XXXXXX",
			     .allowed = SIZE_MAX,
			     .slice_size = UINT64_MAX,
			     .direct = op_collector_step };
	assert_non_null(mkdtemp(run.directory));
	assert_ok(op_proc_each_mapping(getpid(), find_program, NULL));
	return 0;
}

static int tear_down(void **state __attribute__((unused)))
{
	op_profile_cleanup(&run.profile);
	op_vector_cleanup(&run.script);
	free((void *)run.program.path);
	assert_ok(op_remove_tree(AT_FDCWD, run.directory));
	return 0;
}

static struct op_trace *add(enum op_trace_type type, uint32_t tgid)
{
	op_vector_push(&run.script, (struct op_trace){ .type = type, .tgid = tgid, .tid = tgid });
	return &run.script.items[run.script.count - 1];
}

static void start_program(uint32_t tgid, uint64_t shift)
{
	add(OP_TRACE_EXEC, tgid)->comm = "program";
	struct op_mapping *mapping = &add(OP_TRACE_MAPPING, tgid)->mapping;
	*mapping = run.program;
	mapping->start += shift;
}

static void cover_program(uint32_t tgid, uint64_t shift)
{
	add(OP_TRACE_MAPPING, tgid)->mapping = (struct op_mapping){
		.start = run.program.start + shift, .size = run.program.size, .path = "//anon"
	};
}

static void fork_child(void)
{
	add(OP_TRACE_FORK, CHILD)->fork = (struct op_trace_fork){ PARENT, PARENT };
}

static void sample(uint32_t tgid, uint64_t shift, unsigned count)
{
	while (count--)
		add(OP_TRACE_SAMPLE, tgid)->sample =
			(struct op_trace_sample){ .period = 1000, .ip = (uintptr_t)fetch + shift };
}

static uint64_t wall_clock(void)
{
	return op_wall_clock() + run.clock_step;
}

static void play(void)
{
	static const struct op_source_type type = { fetch, next, .cpu_time = cpu_time };
	struct op_source source = { .type = &type, .wake_fd = -1 };
	struct op_event event = { .info = { 1, "ticks", "", .period = 1000,
					    .flags = OP_EVENT_USER | OP_EVENT_SAMPLED,
					    .unit_mask_text = "" } };
	struct op_event_list events = { .items = &event, .count = 1 };
	struct op_collector_options options = { .scope = OP_SCOPE_COMMAND,
						.events = &events,
						.session_dir = run.directory,
						.session = "current",
						.session_mode = 0700,
						.producer = "test",
						.command = "script",
						.separate = "",
						.no_kernel_symbols = true,
						.slice_length = run.slice_length,
						.slice_size = run.slice_size,
						.wall_clock = wall_clock };
	op_auto(op_collector) struct op_collector *collector = NULL;

	memcpy(options.limits, run.limits, sizeof(run.limits));
	assert_ok(op_collector_new(&options, &source, &collector));
	assert_ok(op_collector_begin_slice(collector));
	run.direct(collector);
	assert_ok(op_collector_end_slice(collector));
	assert_ok(op_profile_load(&(struct op_load_options){ .session_dir = run.directory },
				  &run.profile));
}

// The samples that were given this program's function.
static uint64_t named(void)
{
	const struct op_profile *profile = run.profile;
	uint64_t count = 0;

	op_vector_each(entry, &profile->samples) {
		uint32_t symbol = op_sample_leaf(profile, entry)->symbol;
		uint32_t function = profile->symbols.items[symbol].function;

		if (op_equal(profile->functions.items[function].name, "fetch"))
			count += entry->count;
	}
	return count;
}

UNIT_TEST(a_mapping_names_the_samples_after_it_until_it_is_replaced)
{
	start_program(PARENT, FAR);
	sample(PARENT, FAR, 1);
	cover_program(PARENT, FAR);
	sample(PARENT, FAR, 2);
	play();
	assert_int_equal(named(), 1);
	assert_int_equal(op_profile_sample_count(run.profile), 3);
}

UNIT_TEST(a_reused_pid_is_another_process)
{
	start_program(PARENT, FAR);
	fork_child();
	cover_program(CHILD, FAR);
	sample(CHILD, FAR, 300);
	add(OP_TRACE_EXIT, CHILD);
	fork_child();
	sample(CHILD, FAR, 400);
	play();
	assert_int_equal(named(), 400);
	assert_int_equal(op_profile_sample_count(run.profile), 700);
	assert_int_equal(run.profile->processes.count - 1, 2);
}

UNIT_TEST(a_lost_mapping_is_repaired)
{
	start_program(getpid(), 0);
	cover_program(getpid(), 0);
	sample(getpid(), 0, 1);
	add(OP_TRACE_LOST_RECORDS, 0)->lost = 7;
	sample(getpid(), 0, 2);
	play();
	assert_int_equal(named(), 2);
	assert_int_equal(run.profile->recording.lost_records, 7);
}

UNIT_TEST(repair_works_when_the_exit_of_the_only_known_thread_was_lost)
{
	start_program(getpid(), 0);
	run.script.items[0].tid = GONE_THREAD;
	cover_program(getpid(), 0);
	add(OP_TRACE_LOST_RECORDS, 0)->lost = 2;
	sample(getpid(), 0, 2);
	play();
	assert_int_equal(named(), 2);
}

UNIT_TEST(a_reused_pid_whose_fork_was_lost_gets_no_old_names)
{
	start_program(CHILD, FAR);
	sample(CHILD, FAR, 1);
	add(OP_TRACE_EXIT, CHILD);
	add(OP_TRACE_LOST_RECORDS, 0)->lost = 3;
	sample(CHILD, FAR, 2);
	play();
	assert_int_equal(named(), 1);
	assert_int_equal(op_profile_sample_count(run.profile), 3);
}

UNIT_TEST(loss_and_throttling_reach_the_report)
{
	op_auto(op_columns) struct op_columns columns = { 0 };
	op_auto(op_strings) op_strings lines = { 0 };

	start_program(PARENT, FAR);
	sample(PARENT, FAR, 3);
	add(OP_TRACE_LOST_SAMPLES, 0)->lost = 5;
	add(OP_TRACE_THROTTLE, 0);
	add(OP_TRACE_THROTTLE, 0);
	play();
	assert_ok(op_columns_split(&columns, run.profile, 0));
	op_header_lines(run.profile, &columns, &lines);
	assert_non_null(strstr(lines.items[2], "3 samples, 5 lost, 2 throttled"));
}

static size_t notices_with(const char *text)
{
	size_t count = 0;

	op_vector_each(notice, &run.profile->recording.notices)
		count += strstr(notice->text, text) != NULL;
	return count;
}

// The flood's processes do not exist, so they are another user's than this one.
static void play_beside_flood(void)
{
	sample(getpid(), FAR, 5);
	play();
	assert_int_equal(named(), 5);
}

UNIT_TEST(a_flood_of_processes_spares_other_users)
{
	run.limits[OP_RESOURCE_TASKS] = 100;
	start_program(getpid(), FAR);
	for (uint32_t i = 0; i < 3000; i++)
		add(OP_TRACE_FORK, CHILD + i)->fork = (struct op_trace_fork){ PARENT, PARENT };
	play_beside_flood();
	assert_int_equal(notices_with("100 processes and threads was reached; an unknown user"), 1);
	assert_int_equal(notices_with("was reached"), 1);
}

UNIT_TEST(a_flood_of_mappings_spares_a_larger_process_of_another_user)
{
	run.limits[OP_RESOURCE_MAPPINGS] = 200;
	start_program(getpid(), FAR);
	for (uint64_t i = 2; i < 50; i++)
		cover_program(getpid(), i * FAR);
	for (uint32_t i = 0; i < 3000; i++)
		cover_program(PARENT + i / 10, (1 + i % 10) * FAR);
	play_beside_flood();
	assert_int_equal(notices_with("200 executable mappings was reached; an unknown user"), 1);
	assert_int_equal(notices_with("was reached"), 1);
}

UNIT_TEST(a_flood_of_log_records_meets_the_limit)
{
	struct op_log_writer *log =
		op_log_writer_open(&(struct op_log_options){ .directory = run.directory });
	op_auto(op_buffer) struct op_buffer chunk = { 0 };

	run.limits[OP_RESOURCE_CODE] = 100;
	op_log_chunk_begin(&chunk);
	for (uint64_t i = 1; i < 200; i++)
		op_code_put(&chunk, &(struct op_code){ .address = i, .size = 1, .name = "flood" });
	assert_true(op_log_write_chunk(log, &chunk));
	start_program(PARENT, FAR);
	sample(getpid(), 0, 2);
	sample(PARENT, FAR, 3);
	play();
	op_log_writer_free(log);
	assert_int_equal(named(), 5);
	assert_int_equal(notices_with("100 pieces of generated code was reached"), 1);
}

UNIT_TEST(a_log_is_indexed_no_further_than_the_limit_of_code)
{
	struct op_log_writer *log =
		op_log_writer_open(&(struct op_log_options){ .directory = run.directory });
	op_auto(op_buffer) struct op_buffer chunk = { 0 };

	run.limits[OP_RESOURCE_CODE] = 100;
	op_log_chunk_begin(&chunk);
	for (uint64_t id = 1; id < 200; id++)
		op_method_put(&chunk, &(struct op_method){ .id = id, .name = "flood" });
	assert_true(op_log_write_chunk(log, &chunk));
	sample(getpid(), 0, 2);
	play();
	op_log_writer_free(log);
	assert_int_equal(notices_with("passed the limit of 100 methods"), 1);
}

static __attribute__((noinline)) uintptr_t return_address(void)
{
	return (uintptr_t)__builtin_return_address(0);
}

UNIT_TEST(data_that_reads_like_a_call_makes_no_caller)
{
	static volatile uint8_t call_on_either_cpu[] = { 0, 0, 0, 0xe8, 1, 0, 0, 0x94, 0 };
	op_auto(op_elf) struct op_elf *elf = NULL;
	uint64_t fetch_address;
	uint64_t offset;

	assert_ok(op_elf_open("/proc/self/exe", &elf));
	assert_true(op_elf_offset_to_address(
		elf, (uintptr_t)fetch - run.program.start + run.program.offset, &fetch_address));
	uint64_t bias = (uintptr_t)fetch - fetch_address;
	struct op_native_rules *rules = op_native_rules_new(OP_HOST_CPU, elf);

	assert_true(
		op_elf_address_to_offset(elf, (uintptr_t)&call_on_either_cpu[8] - bias, &offset));
	assert_false(op_native_follows_call(rules, offset));
	assert_true(op_elf_address_to_offset(elf, return_address() - bias, &offset));
	assert_true(op_native_follows_call(rules, offset));
	op_native_rules_free(rules);
}

UNIT_TEST(logs_and_open_images_meet_their_limits)
{
	struct op_log_options where = { .directory = run.directory };
	struct op_log_writer *logs[] = { op_log_writer_open(&where), op_log_writer_open(&where) };

	run.limits[OP_RESOURCE_LOGS] = run.limits[OP_RESOURCE_IMAGES] = 1;
	sample(getpid(), 0, 2);
	sample(getpid(), (uintptr_t)getppid - (uintptr_t)fetch, 1);
	play();
	op_log_writer_free(logs[0]);
	op_log_writer_free(logs[1]);
	assert_int_equal(named(), 2);
	assert_int_equal(notices_with("1 JIT logs was reached; user"), 1);
	assert_int_equal(notices_with("1 open images was reached; user"), 1);
}

UNIT_TEST(a_flood_of_notices_hides_no_other_kind)
{
	run.limits[OP_RESOURCE_TASKS] = 10;
	for (uint32_t i = 0; i < 150; i++)
		add(OP_TRACE_MAPPING, PARENT + i)->mapping = (struct op_mapping){
			.start = FAR, .size = 4096, .inode = 1, .path = "/missing/1-1-1.jprof"
		};
	play();
	assert_int_equal(notices_with("ignoring a JIT log"), 100);
	assert_int_equal(notices_with("are left out"), 1);
	assert_int_equal(notices_with("was reached"), 1);
}

static void list_slices(op_strings *slices)
{
	op_auto_free char *session = op_session_path(run.directory, "current");

	assert_ok(op_session_slices(session, slices));
}

static void trickle(struct op_collector *collector)
{
	while (run.next < run.script.count) {
		run.allowed = 7;
		op_collector_step(collector);
		op_sleep(OP_MILLISECOND);
	}
}

UNIT_TEST(slices_abut_and_each_stands_alone)
{
	op_auto(op_strings) op_strings slices = { 0 };

	run.slice_length = 20 * OP_MILLISECOND;
	run.direct = trickle;
	start_program(PARENT, FAR);
	sample(PARENT, FAR, 1000);
	play();
	assert_int_equal(named(), 1000);
	assert_int_equal(op_profile_sample_count(run.profile), 1000);
	list_slices(&slices);
	assert_true(slices.count > 3);
	for (size_t i = 1; i < slices.count; i++)
		assert_int_equal(op_slice_extent(slices.items[i - 1]).to / OP_MICROSECOND,
				 op_slice_start(slices.items[i]) / OP_MICROSECOND);

	assert_ok(op_remove_tree(AT_FDCWD, slices.items[0]));
	op_profile_cleanup(&run.profile);
	assert_ok(op_profile_load(&(struct op_load_options){ .session_dir = run.directory },
				  &run.profile));
	assert_in_range(named(), 1, 999);
	assert_int_equal(named(), op_profile_sample_count(run.profile));
}

static void dump_and_step(struct op_collector *collector)
{
	assert_ok(op_collector_dump(collector));
	op_collector_step(collector);
}

UNIT_TEST(a_large_slice_ends_early)
{
	run.slice_length = 600 * OP_SECOND;
	run.slice_size = 100;
	run.direct = dump_and_step;
	start_program(PARENT, FAR);
	sample(PARENT, FAR, 10);
	play();
	op_auto(op_strings) op_strings slices = { 0 };
	list_slices(&slices);
	assert_int_equal(slices.count, 2);
	assert_int_equal(named(), 10);
}

#define HOUR (3600 * OP_SECOND)

// A suspend looks like the first of these steps.
static const uint64_t clock_steps[] = { 0, 5 * HOUR, -48 * HOUR, -24 * HOUR };

static void step_the_clock(struct op_collector *collector)
{
	for (size_t i = 0; i < OP_LENGTH(clock_steps); i++) {
		run.clock_step = clock_steps[i];
		op_collector_step(collector);
		sample(PARENT, FAR, 1U << i);
		op_collector_step(collector);
	}
}

UNIT_TEST(a_clock_step_starts_a_slice_that_sorts_last_and_is_found_by_its_time)
{
	op_auto(op_strings) op_strings slices = { 0 };
	uint64_t start = op_wall_clock();

	run.slice_length = 600 * OP_SECOND;
	run.direct = step_the_clock;
	start_program(PARENT, FAR);
	play();
	list_slices(&slices);
	assert_int_equal(slices.count, OP_LENGTH(clock_steps));
	for (size_t i = 0; i < slices.count; i++) {
		struct op_time_range range = { start + clock_steps[i] - OP_SECOND,
					       start + clock_steps[i] + HOUR };

		assert_in_range(op_slice_start(slices.items[i]), range.from, range.to);
		op_profile_cleanup(&run.profile);
		assert_ok(op_profile_load(
			&(struct op_load_options){ .session_dir = run.directory, .range = range },
			&run.profile));
		assert_int_equal(named(), 1U << i);
		assert_int_equal(run.profile->slices.count - 1, 1);
	}
}

UNIT_TEST(slices_stay_in_order_when_the_clock_is_set_back_between_recorders)
{
	op_auto(op_strings) op_strings slices = { 0 };

	run.slice_length = 600 * OP_SECOND;
	play();
	op_profile_cleanup(&run.profile);
	run.clock_step = -HOUR;
	play();
	list_slices(&slices);
	assert_int_equal(slices.count, 2);
	assert_in_range(op_slice_start(slices.items[0]) - op_slice_start(slices.items[1]), HOUR / 2,
			HOUR);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_mapping_names_the_samples_after_it_until_it_is_replaced),
		CASE(a_reused_pid_is_another_process),
		CASE(a_lost_mapping_is_repaired),
		CASE(repair_works_when_the_exit_of_the_only_known_thread_was_lost),
		CASE(a_reused_pid_whose_fork_was_lost_gets_no_old_names),
		CASE(a_flood_of_processes_spares_other_users),
		CASE(a_flood_of_mappings_spares_a_larger_process_of_another_user),
		CASE(a_flood_of_log_records_meets_the_limit),
		CASE(a_log_is_indexed_no_further_than_the_limit_of_code),
		CASE(data_that_reads_like_a_call_makes_no_caller),
		CASE(logs_and_open_images_meet_their_limits),
		CASE(a_flood_of_notices_hides_no_other_kind),
		CASE(loss_and_throttling_reach_the_report),
		CASE(slices_abut_and_each_stands_alone),
		CASE(a_large_slice_ends_early),
		CASE(a_clock_step_starts_a_slice_that_sorts_last_and_is_found_by_its_time),
		CASE(slices_stay_in_order_when_the_clock_is_set_back_between_recorders),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
