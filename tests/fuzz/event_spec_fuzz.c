#include "libop/event/machine.h"
#include "libop/event/spec.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto_free char *text = op_strndup(size ? (const char *)data : "", size);
	op_auto(op_event_spec) struct op_event_spec spec = { 0 };
	op_auto(op_error) struct op_error *error = op_event_spec_parse(text, &spec);
	op_auto(op_vector) op_u32_vector cpus = { 0 };

	if (!error) {
		FUZZ_CHECK(*spec.name && !strncmp(text, spec.name, strlen(spec.name)));
		FUZZ_CHECK(spec.count <= INT64_MAX && (spec.kernel || spec.user));
		FUZZ_CHECK(!spec.unit_mask || !spec.unit_mask_name);
	}
	op_auto(op_event_spec) struct op_event_spec counted = { 0 };
	op_auto(op_error) struct op_error *refusal = op_event_spec_parse_counted(text, &counted);

	FUZZ_CHECK(refusal || (!counted.count && (counted.kernel || counted.user)));
	if (op_parse_cpu_list(text, &cpus))
		FUZZ_CHECK(cpus.count && op_vector_last(&cpus) < OP_CPU_LIMIT);
	return 0;
}

void fuzz_seeds(void)
{
	fuzz_add_text_seed("CPU_CLK_UNHALTED:100000:0x3c:1:0");
	fuzz_add_text_seed("skl::INST_RETIRED:ANY_P:c=1:2000000");
	fuzz_add_text_seed("cpu-clock:::0:1");
	fuzz_add_text_seed("L2_RQSTS:5000:MISS");
	fuzz_add_text_seed("0-3,8,10-11\n");
}
