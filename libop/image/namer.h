// Turns sampled offsets into the records of a names file. One thread uses a namer at a time.
#pragma once

#include "libop/image/elf.h"
#include "libop/image/kernel.h"

struct op_namer;

struct op_namer *op_namer_new(void);
void op_namer_free(struct op_namer *namer);
OP_DEFINE_AUTO(op_namer)
// Holds at most this much DWARF between calls, apart from a vmlinux's; 0 lifts the limit. A file
// that has more gets no places, and no warning, since reports can read them from it.
void op_namer_limit_dwarf(struct op_namer *namer, uint64_t size);

// Each of these registers an image under its id, in place of any other, and reads nothing yet.
//
// Takes `elf`: a file, a vDSO or the result of op_elf_open_loaded().
void op_namer_add_elf(struct op_namer *namer, uint32_t image, struct op_elf *elf);
// The same, but its DWARF is never read, so it gets no places.
void op_namer_add_symbols(struct op_namer *namer, uint32_t image, struct op_elf *elf);
// The core kernel or any module. Borrows `kernel`.
void op_namer_add_kernel(struct op_namer *namer, uint32_t image, struct op_kernel *kernel);
// The core kernel, with lines. Takes `elf`; it and `shift` are from op_vmlinux_open().
void op_namer_add_vmlinux(struct op_namer *namer, uint32_t image, struct op_elf *elf,
			  uint64_t shift);

// Appends what names these offsets, which are in any order and new to this slice: the image's
// segments and each symbol once a slice, and a place for each offset that DWARF describes.
//
// An error is a warning for the user, given once an image: its debug data is too large or damaged,
// or it was overwritten. What was appended is right either way. An unknown image gives nothing.
OP_CHECK struct op_error *op_namer_name(struct op_namer *namer, uint32_t image,
					const uint64_t *offsets, size_t count,
					struct op_buffer *records);

// Closes an image.
void op_namer_forget(struct op_namer *namer, uint32_t image);
// Frees the symbols and debug data of the images that were not used since the previous call.
// So two calls in a row free them all. They are read again when needed.
void op_namer_drop_caches(struct op_namer *namer);
// Begins a new slice: images stay, and their segments and symbols will be written again.
void op_namer_restart(struct op_namer *namer);
