#include "pp/annotate/objdump_params.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto_free char *text = op_strndup(size ? (const char *)data : "", size);
	op_auto(op_objdump_params) struct op_objdump_params params = { 0 };

	op_error_free(op_objdump_params_parse(&params, text));
	FUZZ_CHECK(!params.raw_bytes || strstr(text, "show-raw-insn"));
	return 0;
}

void fuzz_seeds(void)
{
	fuzz_add_text_seed("-M intel,addr64,--show-raw-insn -lC --section=.text word");
	fuzz_add_text_seed("--disassembler-options=att -S --no-show-raw-insn -M");
}
