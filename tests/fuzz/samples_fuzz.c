// The records of a sample file. Every id that the reader hands out must be in range.
#include <fcntl.h>

#include "libop/session/sample_reader.h"
#include "libop/session/sample_writer.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seeds(void)
{
	static const struct op_process_info process = { .id = { 5, 42, 0 }, .comm = "app" };
	static const struct op_label label = { "key", "value" };
	static const struct op_frame frames[] = { { OP_FRAME_CODE, 1, 16 },
						  { OP_FRAME_ADDRESS, 2, 4096 },
						  { OP_FRAME_MARKER, OP_MARKER_UNKNOWN, 0 } };
	op_auto(op_sample_writer) struct op_sample_writer *writer = op_sample_writer_new(&process);
	op_auto(op_buffer) struct op_buffer records = { 0 };

	for (uint32_t i = 0; i < 9; i++) {
		op_sample_writer_add(writer, &(struct op_sample){ .event = 1,
								  .thread = { 42 + i % 2, 5, "t" },
								  .time = i * 1000000,
								  .weight = 1000,
								  .count = 1,
								  .labels = &label,
								  .label_count = i % 2,
								  .frames = frames + i % 2,
								  .depth = 1 + i / 5 });
		if (i % 4 == 0)
			op_sample_writer_add_arc(writer,
						 &(struct op_sample){ .event = 1,
								      .weight = i,
								      .count = 1,
								      .frames = frames + 1 });
		if (i % 3 == 2) {
			op_sample_writer_drain(writer, &records);
			fuzz_add_seed(records.data, records.size);
		}
	}
}

static void check_rows(void *self, const struct op_sample_table *table,
		       const struct op_sample_row *rows, size_t count)
{
	(void)self;
	for (const struct op_sample_row *row = rows; row < rows + count; row++) {
		size_t depth = 0;

		FUZZ_CHECK(row->context < table->contexts.count && row->end < OP_END_COUNT);
		const struct op_context *context = &table->contexts.items[row->context];
		FUZZ_CHECK(context->thread < table->threads.count);
		FUZZ_CHECK(table->threads.items[context->thread].name);
		FUZZ_CHECK(row->node && row->node < table->nodes.count);
		for (uint32_t id = row->node; id; id = table->nodes.items[id].parent) {
			FUZZ_CHECK(table->nodes.items[id].parent < id);
			FUZZ_CHECK(table->nodes.items[id].frame < table->frames.count);
			FUZZ_CHECK(++depth <= OP_STACK_DEPTH_LIMIT);
		}
	}
}

static void check_arc(void *self, const struct op_sample_table *table, const struct op_arc_row *arc)
{
	(void)self;
	FUZZ_CHECK(arc->context < table->contexts.count);
	FUZZ_CHECK(arc->caller < table->frames.count && arc->callee < table->frames.count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct op_sample_visitor visitor = { .rows = check_rows, .arc = check_arc };
	op_auto_close int fd = fuzz_container_file(OP_FILE_SAMPLES, data, size);
	op_auto(op_error) struct op_error *damage = NULL;

	FUZZ_CHECK(!op_sample_file_read(AT_FDCWD, fuzz_path(fd).text, &visitor, NULL, &damage));
	return 0;
}
