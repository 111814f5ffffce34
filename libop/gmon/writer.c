#include "libop/gmon/writer.h"

#include <string.h>
#include <sys/gmon_out.h>

#include "libop/base/alloc.h"

enum { PAGE_BYTES = OP_GMON_BIN_SIZE * OP_GMON_PAGE_BINS, UNIT_SIZE = 15 };

struct record {
	size_t size;
	uint8_t bytes[1 + 2 * 8 + 2 * 4 + UNIT_SIZE + 1 + 2 * OP_GMON_PAGE_BINS];
};

static void put(struct record *record, uint64_t value, size_t size)
{
	memcpy(record->bytes + record->size, &value, size);
	record->size += size;
}

static void emit(struct op_gmon_writer *writer, const void *data, size_t size)
{
	if (!writer->failed)
		writer->failed = !writer->options.write(writer->options.context, data, size);
}

void op_gmon_begin(struct op_gmon_writer *writer, const struct op_gmon_options *options)
{
	struct gmon_hdr header = { .version = { GMON_VERSION } };

	*writer = (struct op_gmon_writer){ .options = *options };
	memcpy(header.cookie, GMON_MAGIC, sizeof(header.cookie));
	emit(writer, &header, sizeof(header));
}

// Takes from each bin as much as a record's 16 bits hold.
static void write_histogram(struct op_gmon_writer *writer)
{
	const struct op_gmon_options *options = &writer->options;
	size_t unit_length = strnlen(options->unit, UNIT_SIZE);
	struct record record = { 0 };

	put(&record, GMON_TAG_TIME_HIST, 1);
	put(&record, writer->page, options->address_size);
	put(&record, writer->page + PAGE_BYTES, options->address_size);
	put(&record, OP_GMON_PAGE_BINS, 4);
	put(&record, options->rate, 4);
	for (size_t i = 0; i < UNIT_SIZE; i++)
		put(&record, i < unit_length ? options->unit[i] : 0, 1);
	put(&record, options->unit[0], 1);
	for (size_t i = 0; i < OP_GMON_PAGE_BINS; i++) {
		uint32_t part = OP_MIN(writer->bins[i], (uint32_t)UINT16_MAX);

		put(&record, part, 2);
		writer->bins[i] -= part;
	}
	emit(writer, record.bytes, record.size);
	writer->has_histogram = true;
}

// gprof adds up histograms of the same range, so a count need not fit in one.
static void flush_page(struct op_gmon_writer *writer)
{
	for (size_t i = 0; i < OP_GMON_PAGE_BINS; i++)
		while (writer->bins[i])
			write_histogram(writer);
}

void op_gmon_add_hits(struct op_gmon_writer *writer, uint64_t address, uint64_t hits)
{
	uint64_t page = address - address % PAGE_BYTES;
	uint32_t *bin = &writer->bins[address % PAGE_BYTES / OP_GMON_BIN_SIZE];

	if (page != writer->page)
		flush_page(writer);
	writer->page = page;
	*bin += OP_MIN(hits, OP_GMON_BIN_LIMIT - *bin);
}

void op_gmon_add_arc(struct op_gmon_writer *writer, uint64_t from, uint64_t to, uint64_t count)
{
	for (count = OP_MIN(count, OP_GMON_ARC_LIMIT); count;) {
		uint64_t part = OP_MIN(count, UINT32_MAX);
		struct record record = { 0 };

		put(&record, GMON_TAG_CG_ARC, 1);
		put(&record, from, writer->options.address_size);
		put(&record, to, writer->options.address_size);
		put(&record, part, 4);
		emit(writer, record.bytes, record.size);
		count -= part;
	}
}

bool op_gmon_finish(struct op_gmon_writer *writer)
{
	flush_page(writer);
	// Without a histogram, gprof has no rate and refuses to print a flat profile.
	if (!writer->has_histogram)
		write_histogram(writer);
	return !writer->failed;
}
