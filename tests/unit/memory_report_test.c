// Memory traces, from the writer to the report's table.
#include "libop/session/memory_writer.h"
#include "pp/model/selection.h"
#include "pp/report/data_table.h"
#include "pp/report/memory.h"
#include "pp/report/text_table.h"
#include "tests/unit/made_slice.h"

enum { MIB = 1 << 20 };

static const struct op_memory_owner server = { .kind = OP_OWNER_PROCESS,
					       .process = { 7, 50, 0 },
					       .name = "server",
					       .executable = "/opt/server" };

static void store(struct op_memory_writer *writer, bool lost)
{
	op_auto(op_buffer) struct op_buffer records = { 0 };

	op_memory_writer_drain(writer, &records);
	if (!lost)
		append(OP_MEMORY_FILE, OP_FILE_MEMORY, &records);
}

static uint32_t read_at(struct op_memory_writer *writer, unsigned second, uint64_t resident)
{
	op_memory_writer_begin(writer, second * OP_SECOND);
	uint32_t owner = op_memory_writer_owner(writer, &server);
	op_memory_writer_set(writer, owner, OP_MEASURE_RESIDENT, NULL, resident);
	return owner;
}

static struct op_memory_statistics load_resident(void)
{
	return op_memory_summarize(
		op_memory_find(load(OP_LOAD_MEMORY)->memory.tracks.items, OP_MEASURE_RESIDENT));
}

TEST(statistics_weigh_time_and_skip_gaps)
{
	op_auto(op_memory_writer) struct op_memory_writer *writer = op_memory_writer_new(OP_SECOND);
	op_auto(op_table) struct op_table numbers = { 0 };
	op_auto(op_table) struct op_table texts = { 0 };
	op_auto(op_buffer) struct op_buffer out = { 0 };

	read_at(writer, 1, 10 * MIB);
	read_at(writer, 4, 50 * MIB);
	read_at(writer, 5, OP_MEMORY_GAP);
	read_at(writer, 11, 30 * MIB);
	store(writer, false);
	assert_int_equal(load_resident().peak_time, 103 * OP_SECOND);
	op_memory_table(&numbers, made.profile, &(struct op_memory_view){ 0 });
	op_csv_table(&out, &numbers, false);
	op_memory_table(&texts, made.profile, &(struct op_memory_view){ .for_people = true });
	op_text_fitted(&out, &texts, false);
	assert_string_equal(
		op_buffer_as_text(&out),
		"0,10485760,31457280,20971520,52428800,3000000000,2097152,4000000000,50,,"
		"\"process\",\"server\",,\"resident\",,\"bytes\"\n"
		"10.0 MiB  30.0 MiB  20.0 MiB  50.0 MiB  3.00 s   +2.0 MiB/s  50   server  resident\n");
}

TEST(a_lost_change_is_a_gap_until_the_value_is_stated_again)
{
	op_auto(op_memory_writer) struct op_memory_writer *writer = op_memory_writer_new(OP_SECOND);

	for (unsigned second = 1; second <= 67; second++) {
		read_at(writer, second, second < 4 ? 100 : 200);
		store(writer, second == 4);
	}
	struct op_memory_statistics statistics = load_resident();
	assert_int_equal(statistics.covered, 4 * OP_SECOND);
	assert_int_equal(statistics.average, 150);
	assert_int_equal(made.profile->warnings.count, 1);
}

TEST(slices_join_unless_they_are_far_apart)
{
	static const unsigned starts[] = { 1, 3, 60 };

	for (size_t i = 0; i < OP_LENGTH(starts); i++) {
		op_auto(op_memory_writer) struct op_memory_writer *writer =
			op_memory_writer_new(OP_SECOND);

		if (i)
			begin_slice(OP_CURRENT_SESSION, PERIOD);
		read_at(writer, starts[i], 100);
		read_at(writer, starts[i] + 1, 100);
		store(writer, false);
	}
	assert_int_equal(load_resident().covered, 4 * OP_SECOND);
	assert_int_equal(made.profile->memory.tracks.count, 1);
}

TEST(tags_select_processes_that_have_no_samples)
{
	static const struct {
		const char *word;
		size_t tracks;
	} cases[] = { { "tgid:50", 2 },	    { "image:/opt/server", 2 },
		      { "comm:worker", 2 }, { "tid:51", 2 },
		      { "tid:50", 0 },	    { "comm:other", 0 } };
	op_auto(op_memory_writer) struct op_memory_writer *writer = op_memory_writer_new(OP_SECOND);
	struct op_memory_owner worker = {
		OP_OWNER_THREAD, server.process, 51, 8, "worker", "", ""
	};

	read_at(writer, 1, 100);
	op_memory_writer_owner(writer, &worker);
	store(writer, false);
	for (size_t i = 0; i < OP_LENGTH(cases); i++) {
		op_auto(op_spec) struct op_spec spec = { 0 };

		expect_success(op_spec_parse(&spec, (const char *[]){ cases[i].word, NULL }));
		op_select_memory(load(OP_LOAD_MEMORY), &spec);
		assert_int_equal(made.profile->memory.tracks.count, cases[i].tracks);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_SLICE(statistics_weigh_time_and_skip_gaps),
		IN_SLICE(a_lost_change_is_a_gap_until_the_value_is_stated_again),
		IN_SLICE(slices_join_unless_they_are_far_apart),
		IN_SLICE(tags_select_processes_that_have_no_samples),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
