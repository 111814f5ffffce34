// The input is a file for opimport. The seeds are folded stacks in each wrapping.
#include "pp/import/readers.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seeds(void)
{
	static const char utf16[] = "\xff\xfem\0;\0f\0 \0"
				    "7\0\r\0\n\0";
	static const char gzip[] =
		"\x1f\x8b\x08\0\0\0\0\0\0\x03\x01\x06\0\xf9\xffm;f 7\n\xa5\x93\x8b\x85\x06\0\0\0";

	fuzz_add_text_seed("\xef\xbb\xbfTitle\r\nmain;worker 1 5\r\n\r\nmain;;f\t0.25");
	fuzz_add_text_seed("# note\nmain 1 2\nmain;f 3 18446744073709551615\n");
	fuzz_add_seed(utf16, sizeof(utf16) - 1);
	fuzz_add_seed(gzip, sizeof(gzip) - 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto(op_profile) struct op_profile *profile = op_profile_new();
	op_auto(op_error) struct op_error *error =
		op_read_foreign(profile, (struct op_bytes){ data, size }, NULL);

	FUZZ_CHECK(error || profile->samples.count);
	op_vector_each(sample, &profile->samples)
		FUZZ_CHECK(sample->node && sample->context);
	return 0;
}
