// usage: synthetic_samples DIRECTORY COUNT
// Writes a slice in which 16 threads run 50,000 functions, at random addresses under 16 callers.
#include <err.h>

#include "libop/base/chunk_writer.h"
#include "libop/base/file.h"
#include "libop/base/hash.h"
#include "libop/session/info.h"
#include "libop/session/layout.h"
#include "libop/session/names.h"
#include "libop/session/sample_writer.h"

enum { FUNCTIONS = 50000, SIZE = 64, THREADS = 16, DEPTH = 17, PATHS = 2000, PERIOD = 1000000 };

static void append(int dir, const char *name, enum op_file_kind kind, struct op_buffer *records)
{
	op_auto(op_chunk_writer) struct op_chunk_writer writer = { 0 };
	op_auto(op_error) struct op_error *error =
		op_chunk_writer_append(&writer, dir, name, kind, records);

	if (error)
		errx(1, "cannot write %s: %s", name, error->message);
}

static void describe(int dir, struct op_buffer *records)
{
	op_event_info_put(records,
			  &(struct op_event_info){ .id = 1,
						   .name = "cpu-clock",
						   .unit = OP_UNIT_NANOSECONDS,
						   .flags = OP_EVENT_USER | OP_EVENT_STACKS |
							    OP_EVENT_SAMPLED,
						   .period = PERIOD });
	op_image_info_put(records, &(struct op_image_info){ .id = 1, .path = "/opt/synthetic" });
	append(dir, OP_INFO_FILE, OP_FILE_INFO, records);
	for (uint64_t i = 0; i < FUNCTIONS; i++) {
		op_auto_free char *name = op_format("_ZN9synthetic6f%05uEi", (unsigned)i);

		op_symbol_info_put(records, &(struct op_symbol_info){ .image = 1,
								      .offset = i * SIZE,
								      .size = SIZE,
								      .name = name });
	}
	append(dir, OP_NAMES_FILE, OP_FILE_NAMES, records);
}

static void add_sample(struct op_sample_writer *writer, uint64_t index)
{
	uint64_t random = op_hash_u64(op_hash_u64(index + 1));
	uint64_t function = random % FUNCTIONS * (random / FUNCTIONS % FUNCTIONS) / FUNCTIONS;
	struct op_frame frames[DEPTH] = { { OP_FRAME_ADDRESS, 1,
					    function * SIZE + (random >> 61) * 8 } };

	for (unsigned i = 1; i < DEPTH; i++)
		frames[i] =
			(struct op_frame){ OP_FRAME_ADDRESS, 1,
					   op_hash_u64((function % PATHS >> i / 2) * DEPTH + i) %
						   FUNCTIONS * SIZE };
	op_sample_writer_add(writer, &(struct op_sample){ .event = 1,
							  .thread = { .tid = 1 + index % THREADS,
								      .name = "worker" },
							  .cpu = (int32_t)(index % THREADS),
							  .time = (index + 1) * PERIOD / THREADS,
							  .weight = PERIOD,
							  .count = 1,
							  .end = OP_END_ROOT,
							  .frames = frames,
							  .depth = DEPTH });
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(1, "usage: synthetic_samples DIRECTORY COUNT");

	op_auto(op_buffer) struct op_buffer records = { 0 };
	op_auto_close int dir = open(argv[1], O_RDONLY | O_DIRECTORY);
	op_auto(op_sample_writer) struct op_sample_writer *writer =
		op_sample_writer_new(&(struct op_process_info){ .id = { 1, 1, 0 },
								.executable = 1,
								.comm = "synthetic",
								.command = "",
								.cgroup = "" });
	uint64_t count = strtoul(argv[2], NULL, 10);

	describe(dir, &records);
	for (uint64_t i = 0; i < count; i++) {
		add_sample(writer, i);
		if (i + 1 == count || op_sample_writer_is_full(writer)) {
			op_sample_writer_drain(writer, &records);
			append(dir, "1-1-0" OP_SAMPLE_SUFFIX, OP_FILE_SAMPLES, &records);
		}
	}
	return 0;
}
