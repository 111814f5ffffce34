// Finds the binary behind a recorded image, and its debug files. For reports, never the collector:
// it asks debuginfod servers when DEBUGINFOD_URLS is set. See doc/debug-information.md.
#pragma once

#include "libop/base/vector.h"
#include "libop/image/elf.h"

// All zeros looks only where the file was recorded. Everything is borrowed.
struct op_image_search {
	const char *root; // put before recorded paths (-R, or an archive), or NULL
	const op_strings *image_path; // directories searched recursively by base name (-p), or NULL
};

// Opens the file, vDSO, vmlinux or kernel module that was recorded, with its debug files attached,
// so that op_symbols_load() and op_dwarf_open() use them. op_elf_name() tells where it was found.
// The error says that it is gone (code ENOENT) or differs (ESTALE).
//
// Without a build-id, a file must have the recorded size and modification time, so a copy must
// keep that time. A recorded size of 0 means that only the time is known, in whole seconds.
//
// For the core kernel, an address in the file plus *shift is the address at run time. For others
// it is 0; a module's code is placed by op_module_shift(). `shift` may be NULL.
OP_CHECK struct op_error *op_locate_image(const struct op_image_info *image,
					  const struct op_image_search *search, struct op_elf **elf,
					  uint64_t *shift);
// For an image whose binary is gone: its debug file alone, which has no code. Or NULL.
struct op_elf *op_locate_debug_only(const struct op_image_info *image,
				    const struct op_image_search *search);

struct op_debug_file {
	char *path; // where it is
	char *name; // a copy is found under this name in ".debug/" beside the binary
};

typedef OP_VECTOR(struct op_debug_file) op_debug_files;

// Appends the debug files of what op_locate_image() opened: its own, and the one shared by dwz.
void op_locate_debug_files(const struct op_elf *elf, op_debug_files *files);
void op_debug_files_cleanup(op_debug_files *files);

// A kernel image that is neither the core kernel nor BPF code.
bool op_image_is_module(const struct op_image_info *image);
