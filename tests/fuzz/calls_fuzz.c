// The records of calls files.
#include "libop/session/calls.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seeds(void)
{
	op_auto(op_buffer) struct op_buffer out = { 0 };
	struct op_call_site site = { 1, 64 };
	struct op_durations durations = { 2, 3, 4, 7 };

	op_call_dump_put(&out, &(struct op_call_dump){ .tally = 9, .process.comm = "sh" });
	op_call_function_put(&out,
			     &(struct op_call_function){ site, { 2, 1, durations, durations } });
	op_call_arc_put(&out, &(struct op_call_arc){ site, site, 1 });
	op_call_thread_put(&out, &(struct op_call_thread){ .tid = 5, .name = "sh", .calls = 2 });
	op_call_module_put(&out, &(struct op_call_module){ 1, 4096, 8192, 0, 5, true });
	op_call_limit_put(&out, &(struct op_call_limit){ "frames", "FRAMES", 8, 1 });
	fuzz_add_seed(out.data, out.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_cursor records = op_cursor_over(data, size);
	struct op_call_totals sum = { 0 };
	struct op_record record;

	while (op_record_next(&records, &record)) {
		struct op_call_function function;
		struct op_call_thread thread;
		struct op_call_module module;
		struct op_call_site sites[2];

		op_call_dump_get(record.fields, &(struct op_call_dump){ 0 });
		op_call_limit_get(record.fields, &(struct op_call_limit){ 0 });
		if (op_call_function_get(record.fields, &function)) {
			op_call_totals_add(&sum, &function.totals);
			FUZZ_CHECK(sum.entered >= function.totals.entered);
		}
		if (op_call_thread_get(record.fields, &thread))
			FUZZ_CHECK(*op_call_thread_state_name(thread.state));
		if (op_call_module_get(record.fields, &module))
			FUZZ_CHECK(module.start <= module.end);
		for (size_t count = op_call_record_sites(&record, sites); count--;)
			FUZZ_CHECK(sites[count].image);
	}
	return 0;
}
