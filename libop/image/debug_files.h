// Finds the files that hold an image's debug data. See doc/debug-information.md for the order.
#pragma once

#include "libop/image/elf.h"

struct op_debug_search {
	int root; // a directory to look inside before "/", or -1. No link leads out of it.
	const char *root_name; // put before the names of the files found there, or NULL
	const char *path; // of the binary, as seen from `root`
	const char *section; // a debug file without this section is of no use; may be NULL
	// The last resort, or NULL: the path of a file with this build-id, for the caller to free.
	char *(*fetch)(struct op_bytes build_id);
};

// Gives the image its companions (see elf.h), where they can be found. A file that does not match
// by build-id, or else by CRC, is passed over.
void op_debug_attach(struct op_elf *elf, const struct op_debug_search *search);
// The debug file with this build-id and with its own companion, or NULL.
struct op_elf *op_debug_open(struct op_bytes build_id, const struct op_debug_search *search);
// Where a debug package puts the file with this build-id. The caller frees it.
char *op_debug_installed_path(struct op_bytes build_id);
// True if the image's debug file is one that reports on this machine find by build-id alone.
bool op_debug_is_installed(const struct op_elf *elf);

// The name under which a companion is looked for in ".debug/". The caller frees it.
char *op_debug_copy_name(const struct op_elf *elf, const struct op_elf *companion);
bool op_elf_has_dwarf(const struct op_elf *elf);
// False for a debug file, whose .text is empty.
bool op_elf_has_code(const struct op_elf *elf);
