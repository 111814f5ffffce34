#include "libop/image/sections.h"
#include "libop/unwind/frame_index.h"
#include "libop/unwind/native.h"
#include "tests/fuzz/fuzz.h"

enum { ADDRESSES = 64 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto(op_elf) struct op_elf *elf = NULL;
	op_auto(op_frame_index) struct op_frame_index index = { 0 };
	op_auto(op_error) struct op_error *error =
		op_elf_open_fd(fuzz_file(data, size), "input", &elf);

	if (error || !op_frame_index_open(&index, elf))
		return 0;
	for (size_t i = 0; i < ADDRESSES; i++) {
		op_auto(op_eh_frame) struct op_eh_frame piece = { 0 };
		uint64_t address = size * i / ADDRESSES;

		op_frame_index_read(&index, OP_HOST_CPU, address, &piece);
		op_auto_free Dwarf_Frame *frame = op_eh_frame_find(&piece, address);
		if (frame)
			op_rule_of_frame(OP_HOST_CPU, frame);
	}
	return 0;
}

void fuzz_seeds(void)
{
	static uint8_t bytes[64 << 10];
	op_auto(op_elf) struct op_elf *vdso = NULL;

	FUZZ_CHECK(!op_elf_open_vdso(&vdso));
	fuzz_add_seed(bytes, op_elf_read_offset(vdso, 0, bytes, sizeof(bytes)));
}
