// The input is the output of 'perf script'.
#include "pp/import/readers.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seeds(void)
{
	fuzz_add_text_seed("# hostname : h\nmy w 1  49/50  [001] U  37.469940:   1000 cycles:u:\n"
			   "\t  1151 in+0x28\n  w.c:1 (inlined)\n\t  1151 f+0x28 (/w (deleted))\n"
			   "\t  1168 [unknown] ([unknown])\n\n");
	fuzz_add_text_seed("  w  4599         23 faults:      7f2b57737ba0 _start (/ld.so)\n"
			   "  w    -1 PERF_RECORD_EXIT\n ffffffff8187cfb8 elf_load\n");
	fuzz_add_text_seed("\n\t  1151 f\n\t  1168\n\n\n\t  1060 _start\n");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto(op_profile) struct op_profile *profile = op_profile_new();
	op_auto(op_error) struct op_error *error =
		op_read_foreign(profile, (struct op_bytes){ data, size }, "perf-script");

	FUZZ_CHECK(error || profile->samples.count);
	op_vector_each(sample, &profile->samples)
		FUZZ_CHECK(sample->node && profile->contexts.items[sample->context].thread);
	return 0;
}
