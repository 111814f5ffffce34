// Reads one function's part of an image's .eh_frame at a time, by the index in .eh_frame_hdr.
// libdw would hold the whole section, which takes megabytes in a large library.
#pragma once

#include "libop/base/buffer.h"
#include "libop/image/elf.h"
#include "libop/unwind/eh_frame.h"

struct op_frame_index {
	const struct op_elf *elf;
	struct op_buffer bytes; // of .eh_frame_hdr
	uint64_t address; // of the same
	uint32_t count;
	struct op_buffer shared; // the last entry read of those that functions share
	uint64_t shared_address;
};

// False if the image has no index of the usual form. The image must outlive the index.
bool op_frame_index_open(struct op_frame_index *index, const struct op_elf *elf);
// Opens the description of the last function that starts at or before `address`, if it is whole.
void op_frame_index_read(struct op_frame_index *index, const struct op_cpu *cpu, uint64_t address,
			 struct op_eh_frame *piece);
void op_frame_index_cleanup(struct op_frame_index *index);
