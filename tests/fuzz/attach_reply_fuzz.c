// The input is a JVM's answer to a request to load an agent.
#include "libop/hotspot/attach.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto_free char *text = op_strndup(size ? (const char *)data : "", size);
	int result;
	op_auto(op_error) struct op_error *error = op_attach_parse_reply(text, &result);

	FUZZ_CHECK(error ? !strpbrk(error->message, "\n\033") : !strtol(text, NULL, 10));
	return 0;
}

void fuzz_seeds(void)
{
	fuzz_add_text_seed("0\n0\n");
	fuzz_add_text_seed("0\nreturn code: 102\n");
	fuzz_add_text_seed("-1\nlibjprof.so was not loaded.\nNo such file\n");
}
