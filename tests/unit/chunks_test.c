// The file container: whole, cut at every byte, damaged at every byte, and growing.
#include "libop/base/chunk_reader.h"
#include "libop/base/chunk_writer.h"
#include "libop/base/file.h"
#include "libop/base/io.h"
#include "tests/fuzz/fuzz.h"
#include "tests/random.h"
#include "tests/unit/unit.h"

enum { CHUNKS = 5, ALL = (1 << CHUNKS) - 1 };

static struct op_buffer file;
static size_t ends[CHUNKS];

// Chunk N holds one record: N, then 100 * N zeros, so that some chunks compress.
static int write_file(void **state)
{
	op_auto(op_chunk_writer) struct op_chunk_writer writer = { 0 };
	op_auto(op_buffer) struct op_buffer records = { 0 };
	char directory[] = "/tmp/op-chunks-XXXXXX";

	(void)state;
	assert_non_null(mkdtemp(directory));
	op_auto_free char *path = op_format("%s/file", directory);
	for (int i = 0; i < CHUNKS; i++) {
		size_t record = op_record_begin(&records, OP_RECORD_NOTICE);

		op_buffer_varint(&records, i);
		for (int j = 0; j < 100 * i; j++)
			op_buffer_varint(&records, 0);
		op_record_end(&records, record);
		assert_ok(op_chunk_writer_append(&writer, AT_FDCWD, path, OP_FILE_INFO, &records));
		assert_ok(op_read_file(AT_FDCWD, path, 1 << 20, &file));
		ends[i] = file.size;
	}
	assert_ok(op_remove_tree(AT_FDCWD, directory));
	return 0;
}

// A bit for each chunk that the reader has yet to give.
static unsigned read_chunks(struct op_chunk_reader *reader)
{
	struct op_record record;
	unsigned seen = 0;

	while (op_chunk_reader_record(reader, &record)) {
		uint64_t number = op_cursor_varint(&record.fields);

		assert_int_equal(record.fields.left, 100 * number);
		assert_true(seen < 1U << number);
		seen |= 1U << number;
	}
	return seen;
}

static unsigned chunks_within(size_t size)
{
	unsigned whole = 0;

	for (int i = 0; i < CHUNKS; i++)
		whole |= (unsigned)(ends[i] <= size) << i;
	return whole;
}

UNIT_TEST(a_cut_file_gives_whole_chunks_and_resumes_when_it_grows)
{
	for (size_t size = OP_FILE_HEADER_SIZE; size <= file.size; size++) {
		op_auto(op_chunk_reader) struct op_chunk_reader reader = { 0 };
		op_auto_close int fd = fuzz_file(file.data, size);
		unsigned whole = chunks_within(size);

		assert_ok(op_chunk_reader_init(&reader, fd, "f", OP_FILE_INFO));
		assert_int_equal(read_chunks(&reader), whole);
		if (size > OP_FILE_HEADER_SIZE && whole == chunks_within(size - 1))
			assert_error(op_chunk_reader_damage(&reader, "f"), "cut short");
		assert_true(op_write_all(fd, file.data, file.size));
		assert_int_equal(read_chunks(&reader), ALL & ~whole);
		assert_ok(op_chunk_reader_damage(&reader, "f"));
	}
}

UNIT_TEST(a_flipped_bit_costs_only_its_chunk)
{
	for (size_t at = 0; at < file.size; at++) {
		op_auto(op_chunk_reader) struct op_chunk_reader reader = { 0 };
		unsigned lost = at < OP_FILE_HEADER_SIZE ? 0 : chunks_within(at) + 1;

		file.data[at] ^= 1 << at % 8;
		op_auto_close int fd = fuzz_file(file.data, file.size);
		file.data[at] ^= 1 << at % 8;
		assert_ok(op_chunk_reader_init(&reader, fd, "f", OP_FILE_INFO));
		assert_int_equal(read_chunks(&reader), ALL & ~lost);
		assert_error(op_chunk_reader_damage(&reader, "f"), "damaged");
	}
}

static struct op_error *open_bytes(const void *data, size_t size, enum op_file_kind kind)
{
	op_auto(op_chunk_reader) struct op_chunk_reader reader = { 0 };
	op_auto_close int fd = fuzz_file(data, size);

	return op_chunk_reader_init(&reader, fd, "f", kind);
}

UNIT_TEST(other_files_are_refused)
{
	static const char text[] = "a text file that is longer than both headers";

	assert_error(open_bytes(text, sizeof(text), OP_FILE_ANY), "not an opscope file");
	assert_error(open_bytes(file.data, 5, OP_FILE_ANY), "cut short");
	assert_error(open_bytes(file.data, file.size, OP_FILE_LOG), "another kind");
}

UNIT_TEST(numbers_round_trip_and_a_short_read_fails)
{
	uint64_t random = 4;

	for (int i = 0; i < 5000; i++) {
		op_auto(op_buffer) struct op_buffer out = { 0 };
		uint64_t value = random_magnitude(&random);

		op_buffer_varint(&out, value);
		op_buffer_zigzag(&out, (int64_t)-value);
		struct op_cursor whole = op_cursor_over(out.data, out.size);
		assert_int_equal(op_cursor_varint(&whole), value);
		assert_int_equal(op_cursor_zigzag(&whole), -value);
		assert_false(whole.failed || whole.left);

		struct op_cursor cut = op_cursor_over(out.data, out.size - 1);
		assert_int_equal(op_cursor_varint(&cut), value);
		assert_int_equal(op_cursor_zigzag(&cut), 0);
		assert_true(cut.failed);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cut_file_gives_whole_chunks_and_resumes_when_it_grows),
		cmocka_unit_test(a_flipped_bit_costs_only_its_chunk),
		cmocka_unit_test(other_files_are_refused),
		cmocka_unit_test(numbers_round_trip_and_a_short_read_fails),
	};

	return cmocka_run_group_tests(tests, write_file, NULL);
}
