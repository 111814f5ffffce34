// Random samples go through the writer and must come out of the reader unchanged.
#include <fcntl.h>

#include "libop/base/clock.h"
#include "libop/session/sample_reader.h"
#include "libop/session/sample_writer.h"
#include "tests/fuzz/fuzz.h"
#include "tests/random.h"
#include "tests/unit/unit.h"

enum { SAMPLES = 6000, PER_CHUNK = 200, DEPTH = 12 };

static const struct op_label label = { "state", "sleeping" };

struct made {
	struct op_sample sample;
	struct op_frame frames[DEPTH];
};

// Everything about a sample follows from its number, which its time gives back.
// Stacks share more with a smaller `variety`, and then tables restart.
static void make_sample(struct made *made, uint64_t number, uint64_t variety)
{
	struct op_sample *sample = &made->sample;
	uint64_t random = number;

	*sample =
		(struct op_sample){ .time = (number ^ 1) * OP_MICROSECOND, .frames = made->frames };
	sample->event = 1 + random_below(&random, 2);
	sample->thread = (struct op_thread_info){ 1 + random_below(&random, 3), 77, "worker" };
	sample->cpu = (int32_t)random_below(&random, 4) - 1;
	sample->weight = random_magnitude(&random);
	sample->count = 1 + random_below(&random, 3);
	sample->end = random_below(&random, OP_END_DAMAGED);
	sample->labels = &label;
	sample->label_count = random_below(&random, 2);
	sample->depth = 1 + random_below(&random, DEPTH);
	for (size_t i = 0; i < sample->depth; i++) {
		uint64_t choice = random_below(&random, variety);

		made->frames[i] = (struct op_frame){ OP_FRAME_ADDRESS + choice % 3, choice / 3,
						     choice * UINT64_C(0xffffffff81000001) };
	}
}

struct check {
	uint64_t variety;
	size_t whole;
	size_t tables;
	bool damaged;
};

static void check_row(struct check *check, const struct op_sample_table *table,
		      const struct op_sample_row *row)
{
	const struct op_context *context = &table->contexts.items[row->context];
	struct made made;
	size_t depth = 0;

	make_sample(&made, row->time / OP_MICROSECOND ^ 1, check->variety);
	assert_int_equal(row->weight, made.sample.weight);
	assert_int_equal(row->count, made.sample.count);
	assert_int_equal(row->cpu, made.sample.cpu);
	for (uint32_t node = row->node; node; node = table->nodes.items[node].parent, depth++) {
		const struct op_frame *frame = &table->frames.items[table->nodes.items[node].frame];

		assert_true(depth < made.sample.depth);
		if (!check->damaged || frame->kind != OP_FRAME_MISSING)
			assert_memory_equal(frame, &made.frames[depth], sizeof(*frame));
	}
	if (check->damaged && row->end == OP_END_DAMAGED)
		return;
	assert_int_equal(depth, made.sample.depth);
	assert_int_equal(row->end, made.sample.end);
	assert_int_equal(context->event, made.sample.event);
	assert_int_equal(table->threads.items[context->thread].tid, made.sample.thread.tid);
	assert_int_equal(context->label_count, made.sample.label_count);
	if (context->label_count)
		assert_string_equal(context->labels[0].value, label.value);
	check->whole++;
}

static void check_rows(void *self, const struct op_sample_table *table,
		       const struct op_sample_row *rows, size_t count)
{
	for (size_t i = 0; i < count; i++)
		check_row(self, table, &rows[i]);
}

static void check_table(void *self, const struct op_sample_table *table)
{
	assert_int_equal(table->process.id.tgid, 42);
	assert_string_equal(table->process.comm, "app");
	((struct check *)self)->tables++;
}

static void round_trip(struct check *check)
{
	static const struct op_process_info process = { .id = { 5, 42, 1 }, .comm = "app" };
	static const struct op_sample_visitor visitor = { .rows = check_rows,
							  .table_end = check_table };
	op_auto(op_sample_writer) struct op_sample_writer *writer = op_sample_writer_new(&process);
	op_auto(op_buffer) struct op_buffer records = { 0 };
	op_auto(op_buffer) struct op_buffer file = { 0 };
	op_auto(op_error) struct op_error *damage = NULL;
	struct made made;

	fuzz_put_header(&file, OP_FILE_SAMPLES);
	for (uint64_t number = 1; number <= SAMPLES; number++) {
		make_sample(&made, number, check->variety);
		op_sample_writer_add(writer, &made.sample);
		if (number % PER_CHUNK)
			continue;
		op_sample_writer_drain(writer, &records);
		fuzz_put_chunk(&file, records.data, records.size);
		op_buffer_clear(&records);
		file.data[file.size - 1] ^= check->damaged && number == 3 * PER_CHUNK;
	}
	op_auto_close int fd = fuzz_file(file.data, file.size);
	assert_ok(op_sample_file_read(AT_FDCWD, fuzz_path(fd).text, &visitor, check, &damage));
	assert_int_equal(damage != NULL, check->damaged);
}

UNIT_TEST(varied_stacks_round_trip)
{
	struct check check = { .variety = 50 };

	round_trip(&check);
	assert_int_equal(check.whole, SAMPLES);
}

UNIT_TEST(repeated_stacks_round_trip_across_tables)
{
	struct check check = { .variety = 1 };

	round_trip(&check);
	assert_int_equal(check.whole, SAMPLES);
	assert_true(check.tables > 1);
}

UNIT_TEST(a_lost_chunk_never_gives_a_wrong_frame)
{
	struct check check = { .variety = 3, .damaged = true };

	round_trip(&check);
	assert_in_range(check.whole, SAMPLES / 2, SAMPLES - PER_CHUNK);
}

UNIT_TEST(the_warning_says_where_a_malformed_record_is)
{
	op_auto(op_buffer) struct op_buffer records = { 0 };
	op_auto(op_buffer) struct op_buffer file = { 0 };
	struct op_error *damage;

	op_record_end(&records, op_record_begin(&records, OP_RECORD_TABLE));
	fuzz_put_header(&file, OP_FILE_SAMPLES);
	fuzz_put_chunk(&file, records.data, records.size);
	op_auto_close int fd = fuzz_file(file.data, file.size);
	assert_ok(op_sample_file_read(AT_FDCWD, fuzz_path(fd).text,
				      &(struct op_sample_visitor){ 0 }, NULL, &damage));
	assert_error(damage, "skipped 1 part, from byte 16 on");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(varied_stacks_round_trip),
		cmocka_unit_test(repeated_stacks_round_trip_across_tables),
		cmocka_unit_test(a_lost_chunk_never_gives_a_wrong_frame),
		cmocka_unit_test(the_warning_says_where_a_malformed_record_is),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
