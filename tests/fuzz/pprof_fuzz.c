// Whatever the pprof reader accepts can be written, and read again.
#include "pp/export/llvm_sample.h"
#include "pp/pprof/reader.h"
#include "tests/fuzz/fuzz.h"
#include "tests/random_pprof.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto(op_profile) struct op_profile *profile = op_profile_new();
	op_auto(op_profile) struct op_profile *again = op_profile_new();
	op_auto(op_buffer) struct op_buffer file = { 0 };
	op_auto(op_error) struct op_error *error =
		op_pprof_read(profile, (struct op_bytes){ data, size });

	op_pprof_recognise((struct op_bytes){ data, size });
	if (error)
		return 0;
	op_vector_each(sample, &profile->samples)
		FUZZ_CHECK(sample->node && sample->weight && sample->count);
	plain_pprof(&file, profile);
	error = op_pprof_read(again, op_buffer_bytes(&file));
	FUZZ_CHECK(!error || strstr(error->message, "sample types") ||
		   strstr(error->message, "64 bits"));
	op_llvm_sample_write(&file, profile, 1, 1);
	return 0;
}

void fuzz_seeds(void)
{
	for (uint64_t seed = 1; seed <= 4; seed++) {
		op_auto(op_profile) struct op_profile *profile = random_profile(seed, seed);
		op_auto(op_buffer) struct op_buffer file = { 0 };

		plain_pprof(&file, profile);
		fuzz_add_seed(file.data, file.size);
	}
}
