// Parses a ring's record, and copies it as a reader would, which follows every pointer in it.
#include "daemon/source/queue.h"
#include "libop/base/buffer.h"
#include "tests/fuzz/fuzz.h"

enum { REGISTERS = 3 };

static const struct op_sample_layout layouts[] = {
	{ .period = 1000 },
	{ .event = 1, .has_chain = true },
	{ .event = 2,
	  .period = 1,
	  .has_chain = true,
	  .register_count = REGISTERS,
	  .has_stack = true },
	{ .event = 3, .has_cgroup = true },
};

static const struct op_sample_layout *find_layout(uint64_t id, const void *context)
{
	(void)context;
	return id < OP_LENGTH(layouts) ? &layouts[id] : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < sizeof(struct perf_event_header) || size > UINT16_MAX)
		return 0;
	op_auto_free struct perf_event_header *header = op_memdup(data, size);
	op_auto(op_queue) struct op_queue queue = { 0 };
	struct op_perf_record record;

	header->size = size;
	if (op_perf_record_parse((struct op_bytes){ (uint8_t *)header, size }, find_layout, NULL,
				 &record)) {
		FUZZ_CHECK(op_queue_push(&queue, &record, REGISTERS, 1));
		FUZZ_CHECK(queue.fresh_bytes <= sizeof(record) + size);
	}
	return 0;
}

static void add_seed(uint32_t type, uint16_t misc, const uint64_t *words, size_t size)
{
	op_auto(op_buffer) struct op_buffer seed = { 0 };
	struct perf_event_header header = { type, misc, sizeof(header) + size };
	struct op_perf_record record;

	op_buffer_add(&seed, &header, sizeof(header));
	op_buffer_add(&seed, words, size);
	FUZZ_CHECK(op_perf_record_parse(op_buffer_bytes(&seed), find_layout, NULL, &record));
	fuzz_add_seed(seed.data, seed.size);
}

#define SEED(type, misc, ...) \
	add_seed(type, misc, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))
#define TASK 0x700000007
#define TEXT 0x6f732e612f // "/a.so"
#define IDENTITY TASK, 99, 5

void fuzz_seeds(void)
{
	SEED(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 0, 0x4000, TASK, 99);
	SEED(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, 1, 0x4000, TASK, 99, 10, 4,
	     PERF_CONTEXT_KERNEL, 0x4000, PERF_CONTEXT_USER, 0x5000);
	SEED(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 2, 0x4000, TASK, 99, 2, PERF_CONTEXT_USER,
	     0x4000, PERF_SAMPLE_REGS_ABI_64, 1, 2, 3, 16, 0xaa, 0xbb, 8);
	SEED(PERF_RECORD_MMAP2, 0, TASK, 0x4000, 0x1000, 0, 8, 12, 0, 5, TEXT, IDENTITY);
	SEED(PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID, TASK, 0x4000, 0x1000, 0, 20, 1, 2,
	     5, TEXT, IDENTITY);
	SEED(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, TASK, TEXT, IDENTITY);
	SEED(PERF_RECORD_FORK, 0, TASK, TASK, 99, IDENTITY);
	SEED(PERF_RECORD_KSYMBOL, 0, 0x4000, 64, TEXT, IDENTITY);
	SEED(PERF_RECORD_LOST, 0, 5, 3, IDENTITY);
	SEED(PERF_RECORD_THROTTLE, 0, 99, 5, 5, IDENTITY);
}
