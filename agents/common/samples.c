// The tables of a sample file. libop's own writer is not for agents, since it aborts without
// memory.
#include <errno.h>

#include "agents/common/slice.h"
#include "libop/session/layout.h"
#include "libop/session/sample_columns.h"

enum { BUCKETS_PER_TABLE = 1 << 16, ONLY_ID = 1 };

static void put_numbers(struct op_buffer *out, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		op_buffer_varint(out, numbers[i]);
}

#define PUT_NUMBERS(out, ...)                               \
	put_numbers(out, (const uint64_t[]){ __VA_ARGS__ }, \
		    sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))

static void put_table(struct op_own_slice *slice, struct op_buffer *records)
{
	const struct op_process_info *process = &slice->process_info;
	size_t record = op_record_begin(records, OP_RECORD_TABLE);

	PUT_NUMBERS(records, process->id.tgid, process->id.start, process->id.execs, slice->tables,
		    0);
	op_record_end(records, record);
	slice->tables++;
	record = op_record_begin(records, OP_RECORD_PROCESS);
	PUT_NUMBERS(records, process->parent, process->executable);
	op_buffer_string(records, process->comm);
	op_buffer_string(records, process->command);
	op_buffer_string(records, process->cgroup);
	op_record_end(records, record);
}

static void put_context(struct op_buffer *records, uint32_t event)
{
	size_t record = op_record_begin(records, OP_RECORD_THREAD);

	PUT_NUMBERS(records, ONLY_ID, 0, 0);
	op_buffer_string(records, "");
	op_record_end(records, record);
	record = op_record_begin(records, OP_RECORD_CONTEXT);
	PUT_NUMBERS(records, ONLY_ID, event, ONLY_ID, 0);
	op_record_end(records, record);
}

// Each bucket is a new frame, in a new node below the root.
static void put_buckets(struct op_buffer *records, uint64_t period,
			const struct op_own_bucket *buckets, size_t count)
{
	struct op_buffer columns[OP_COLUMN_COUNT] = { 0 };
	size_t record = op_record_begin(records, OP_RECORD_FRAMES);
	uint64_t last_weight = 0;
	uint64_t rows = 0;

	op_buffer_varint(records, 0);
	for (const struct op_own_bucket *bucket = buckets; bucket < buckets + count; bucket++) {
		if (!bucket->count)
			continue;
		if (bucket->image)
			PUT_NUMBERS(records,
				    (uint64_t)bucket->image << OP_FRAME_KIND_BITS |
					    OP_FRAME_ADDRESS,
				    bucket->offset);
		else
			PUT_NUMBERS(records,
				    OP_MARKER_UNKNOWN << OP_FRAME_KIND_BITS | OP_FRAME_MARKER, 0);
		const uint64_t values[OP_COLUMN_COUNT] = { [OP_COLUMN_CONTEXT] = ONLY_ID,
							   [OP_COLUMN_END] = OP_END_LEAF_ONLY,
							   [OP_COLUMN_OBSERVATIONS] = bucket->count,
							   [OP_COLUMN_GROWTH] = 1 };
		for (int i = 0; i < OP_COLUMN_COUNT; i++)
			if (i != OP_COLUMN_WEIGHT)
				op_buffer_varint(&columns[i], values[i]);
		op_buffer_zigzag(&columns[OP_COLUMN_WEIGHT],
				 (int64_t)(bucket->count * period - last_weight));
		last_weight = bucket->count * period;
		rows++;
	}
	op_record_end(records, record);
	record = op_record_begin(records, OP_RECORD_SAMPLES);
	PUT_NUMBERS(records, rows, 0, 0);
	for (int i = 0; i < OP_COLUMN_COUNT; i++) {
		op_buffer_blob(records, op_buffer_bytes(&columns[i]));
		records->failed |= columns[i].failed;
		op_buffer_cleanup(&columns[i]);
	}
	op_record_end(records, record);
}

void op_own_slice_add_samples(struct op_own_slice *slice, const struct op_event_info *event,
			      const struct op_own_bucket *buckets, size_t count)
{
	struct op_buffer records = { 0 };
	int saved = errno;

	for (size_t first = 0; first < count; first += BUCKETS_PER_TABLE) {
		size_t size = OP_MIN(count - first, (size_t)BUCKETS_PER_TABLE);
		uint64_t samples = 0;

		for (size_t i = first; i < first + size; i++)
			samples += buckets[i].count;
		if (!samples)
			continue;
		slice->progress.samples += samples;
		put_table(slice, &records);
		put_context(&records, event->id);
		put_buckets(&records, event->period, buckets + first, size);
		op_own_slice_add_file(slice, OP_SHARED_SAMPLE_FILE, OP_FILE_SAMPLES, &records);
	}
	op_buffer_cleanup(&records);
	errno = saved;
}
