#include "libop/image/kallsyms.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto(op_kallsyms) struct op_kallsyms reader = { fdopen(fuzz_file(data, size), "r"),
							   .text = "" };

	for (struct op_kallsyms_line line; op_kallsyms_next(&reader, &line);) {
		FUZZ_CHECK(*line.name && strlen(line.name) < OP_KERNEL_NAME_SIZE);
		FUZZ_CHECK(!line.module || strlen(line.module) < OP_MODULE_NAME_SIZE);
	}
	return 0;
}

void fuzz_seeds(void)
{
	fuzz_add_text_seed("ffffffff81000000 T _stext\nffffffffc0001000 t ext4_sync\t[ext4]\n");
}
