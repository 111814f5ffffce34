// The main() of a fuzz target under --enable-fuzzer: TARGET CORPUS_DIR [LIBFUZZER_OPTION...].
#include <stdio.h>

#include "libop/base/file.h"
#include "libop/base/hash.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*test)(const uint8_t *data, size_t size));

static const char *corpus;

void fuzz_add_seed(const void *data, size_t size)
{
	op_auto_free char *path =
		op_format("%s/seed-%016llx", corpus, (unsigned long long)op_hash(data, size));

	FUZZ_CHECK(!op_replace_file(AT_FDCWD, path, 0644, (struct op_bytes){ data, size }));
}

void fuzz_add_text_seed(const char *text)
{
	fuzz_add_seed(text, strlen(text));
}

int main(int argc, char **argv)
{
	struct stat status;

	for (int i = 1; i < argc && !corpus; i++)
		if (argv[i][0] != '-')
			corpus = argv[i];
	if (!corpus) {
		fprintf(stderr, "usage: %s CORPUS_DIR|FILE [LIBFUZZER_OPTION...]\n", argv[0]);
		return 1;
	}
	if (stat(corpus, &status) || S_ISDIR(status.st_mode)) {
		FUZZ_CHECK(!op_make_directories(corpus, 0755));
		fuzz_seeds();
	}
	return LLVMFuzzerRunDriver(&argc, &argv, LLVMFuzzerTestOneInput);
}
