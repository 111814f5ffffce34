#include "pp/annotate/java_package.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_bytes source = { data, size };

	FUZZ_CHECK(!op_java_package_matches(source, "a/b/C.java") ||
		   !op_java_package_matches(source, "C.java"));
	return 0;
}

void fuzz_seeds(void)
{
	fuzz_add_text_seed("\xef\xbb\xbf/* package x; */ // y\npackage a . b;\nclass C {}\n");
	fuzz_add_text_seed("@file:JvmName(\"C\")\npackage a.b\n");
}
