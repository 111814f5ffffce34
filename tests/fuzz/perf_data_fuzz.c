// A JVM's performance counters.
#include "libop/hotspot/perf_data.h"
#include "tests/fuzz/fuzz.h"

enum { HEADER = 20, VALUE = 8 };

void fuzz_seeds(void)
{
	static const char *const names[] = { "sun.gc.collector.1.name",
					     "sun.gc.collector.1.time",
					     "sun.gc.generation.0.space.1.used",
					     "sun.gc.generation.0.capacity",
					     "sun.gc.metaspace.used",
					     "sun.os.hrt.frequency" };
	op_auto(op_buffer) struct op_buffer file = { 0 };
	struct op_jvm_memory memory;

	op_buffer_add(&file, (const uint8_t[24]){ 0xca, 0xfe, 0xc0, 0xc0, 1, 2, 0, 1 }, 24);
	op_buffer_add(&file, (const uint32_t[]){ 32, OP_LENGTH(names) }, 8);
	for (size_t i = 0; i < OP_LENGTH(names); i++) {
		const uint32_t header[] = { HEADER + VALUE + strlen(names[i]) + 1, HEADER + VALUE,
					    i ? 0 : VALUE, i ? 'J' : 'B', HEADER };

		op_buffer_add(&file, header, sizeof(header));
		op_buffer_fixed(&file, 'A' + i, VALUE);
		op_buffer_string(&file, names[i]);
	}
	FUZZ_CHECK(op_perf_data_parse(op_buffer_bytes(&file), &memory) && memory.heap_used == 'C');
	fuzz_add_seed(file.data, file.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_jvm_memory memory;

	if (!op_perf_data_parse((struct op_bytes){ data, size }, &memory))
		return 0;
	FUZZ_CHECK(memory.heap_used != OP_MEMORY_END && memory.heap_committed != OP_MEMORY_END);
	for (size_t i = 0; i < OP_JVM_COLLECTOR_LIMIT; i++)
		FUZZ_CHECK(memchr(memory.collectors[i].name, 0, sizeof(memory.collectors[i].name)));
	return 0;
}
