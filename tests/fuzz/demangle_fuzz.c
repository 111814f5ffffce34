#include "libop/image/demangle.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto_free char *name = op_strndup(size ? (const char *)data : "", size);
	op_auto_free char *whole = op_demangle(name, OP_DEMANGLE_SMART);
	op_auto_free char *brief = op_demangle_short(name, OP_DEMANGLE_NORMAL);
	op_auto_free char *stable = op_java_normalize(name);

	FUZZ_CHECK(!*name || (*whole && *brief));
	FUZZ_CHECK(strlen(stable) <= strlen(name));
	return 0;
}

void fuzz_seeds(void)
{
	fuzz_add_text_seed("Lpkg/A$$Lambda$12/0x0000000800c01000;run([[ILpkg/B;)[J~1");
	fuzz_add_text_seed("Ljava/lang/invoke/LambdaForm$MH/12345;invoke()V");
	fuzz_add_text_seed("JS:*get f file:///a b/c.js:1:2");
	fuzz_add_text_seed("py::A.f:/a/b.py");
	fuzz_add_text_seed(
		"instance class [a]B`1<!0> [c] D.E`1[F]::G(int32[],valuetype [h]I)[Tier]");
	fuzz_add_text_seed("_Z1fSt3mapIiiSt4lessIiESaISt4pairIKiiEEE@plt");
}
