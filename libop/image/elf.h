// An ELF executable or shared library, 32-bit or 64-bit. Opening reads only its headers; the rest
// is read on demand and never mapped, so a file that is hostile or shrinks cannot crash us.
//
// An "offset" is a position in the file, and an "address" is one that its own symbols use.
// One thread uses an image at a time. Results live as long as the image.
#pragma once

#include <libelf.h>

#include "libop/base/error.h"
#include "libop/session/info.h"

enum { OP_ELF_TABLE_LIMIT = 256 << 20 }; // a larger table of symbols or frames is ignored

#define OP_VDSO_NAME "[vdso]"

struct op_elf;

// Takes `fd`, even on failure. `name` is for messages.
OP_CHECK struct op_error *op_elf_open_fd(int fd, const char *name, struct op_elf **elf);
OP_CHECK struct op_error *op_elf_open(const char *path, struct op_elf **elf);
// Copies the bytes.
OP_CHECK struct op_error *op_elf_open_memory(struct op_bytes bytes, const char *name,
					     struct op_elf **elf);
// This process's vDSO, which every process of the same word size shares.
OP_CHECK struct op_error *op_elf_open_vdso(struct op_elf **elf);
// The file or vDSO behind a recorded image, below the directory `root` unless that is NULL.
// Refuses one that is not what was recorded.
OP_CHECK struct op_error *op_elf_open_recorded(const struct op_image_info *image, const char *root,
					       struct op_elf **elf);
void op_elf_free(struct op_elf *elf);
OP_DEFINE_AUTO(op_elf)

// Sets the image's build_id, device, inode, size and modified.
void op_elf_identify(const struct op_elf *elf, struct op_image_info *image);
// True if the file has been written to since it was opened: nothing read from it can be trusted.
bool op_elf_changed(const struct op_elf *elf);

uid_t op_elf_owner(const struct op_elf *elf); // of its file; root if it is in memory
const char *op_elf_name(const struct op_elf *elf);
struct op_bytes op_elf_build_id(const struct op_elf *elf); // empty if it has none
bool op_elf_has_build_id(const struct op_elf *elf, struct op_bytes id);
unsigned op_elf_machine(const struct op_elf *elf); // EM_X86_64 and the like
bool op_elf_is_64_bit(const struct op_elf *elf);
Elf *op_elf_handle(const struct op_elf *elf);

// Files that hold an image's debug data. debug_files.h finds them.
enum op_elf_companion {
	OP_ELF_SPLIT_DEBUG, // what was stripped from it
	OP_ELF_SHARED_DEBUG, // what dwz moved out of its DWARF
	OP_ELF_COMPANIONS,
};

// Takes `companion`, which may be NULL. Call it before anything reads symbols or debug data.
void op_elf_attach(struct op_elf *elf, enum op_elf_companion role, struct op_elf *companion);
const struct op_elf *op_elf_companion(const struct op_elf *elf, enum op_elf_companion role);

// The part of a PT_LOAD segment that is in the file.
struct op_elf_segment {
	uint64_t offset;
	uint64_t size;
	uint64_t address;
	bool executable;
};

const struct op_elf_segment *op_elf_segments(const struct op_elf *elf, size_t *count);
const struct op_elf_segment *op_elf_segment_at(const struct op_elf *elf, uint64_t address);
// These two are false outside every segment.
bool op_elf_offset_to_address(const struct op_elf *elf, uint64_t offset, uint64_t *address);
bool op_elf_address_to_offset(const struct op_elf *elf, uint64_t address, uint64_t *offset);
// Copies the bytes at an address and gives their number, which is short where the segment ends.
size_t op_elf_read(const struct op_elf *elf, uint64_t address, void *data, size_t size);

// The name of the section that holds an address, or NULL.
const char *op_elf_section_name(const struct op_elf *elf, uint64_t address);
// The address of a function or variable that the image exports.
bool op_elf_find_export(const struct op_elf *elf, const char *name, uint64_t *address);
// The same for any in its own symbol table, which a stripped image lacks.
bool op_elf_find_symbol(const struct op_elf *elf, const char *name, uint64_t *address);
