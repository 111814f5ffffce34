// An image's unwind rules: through its index, or where the input spoils that, from whole tables.
#include "libop/image/sections.h"
#include "libop/unwind/native.h"
#include "tests/fuzz/fuzz.h"

enum { ADDRESSES = 64 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto(op_elf) struct op_elf *elf = NULL;
	op_auto(op_error) struct op_error *error =
		op_elf_open_fd(fuzz_file(data, size), "input", &elf);

	if (error)
		return 0;
	struct op_native_rules *rules = op_native_rules_new(OP_HOST_CPU, elf);
	for (size_t i = 0; i < ADDRESSES; i++)
		op_native_rule(rules, size * i / ADDRESSES, i % 2);
	op_native_rules_free(rules);
	return 0;
}

void fuzz_seeds(void)
{
	static uint8_t bytes[64 << 10];
	op_auto(op_elf) struct op_elf *vdso = NULL;

	FUZZ_CHECK(!op_elf_open_vdso(&vdso));
	fuzz_add_seed(bytes, op_elf_read_offset(vdso, 0, bytes, sizeof(bytes)));
}
