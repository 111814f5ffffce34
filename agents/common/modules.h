// The modules of this process: its program, its libraries and the vDSO. One that is unloaded stays
// in the list. Needs libc alone, never calls malloc, and keeps errno.
#pragma once

#include <limits.h>

#include "libop/session/info.h"

enum { OP_OWN_MODULE_LIMIT = 4096, OP_OWN_SEGMENT_LIMIT = 8 };

struct op_own_segment {
	uintptr_t start;
	uintptr_t end;
	uint64_t offset; // of `start` in the file
	uint64_t protection; // PROT_READ, PROT_WRITE and PROT_EXEC
};

// It never moves, and only `loaded` ever changes.
struct op_own_module {
	struct op_image_info image; // `id` is its index plus 1, and `path` has no links in it
	const char *name; // its file name, as the loader was given it: "libz.so.1"
	uintptr_t bias; // an address in memory, less the one that the file's symbols use
	_Atomic bool loaded; // at the last refresh
	bool is_program;
	size_t segment_count;
	struct op_own_segment segments[OP_OWN_SEGMENT_LIMIT]; // the executable ones
	size_t data_segment_count;
	struct op_own_segment data_segments[OP_OWN_SEGMENT_LIMIT]; // the others

	uint64_t seen; // by this refresh
	uint8_t build_id[OP_BUILD_ID_LIMIT];
	char name_text[NAME_MAX + 1];
	char path_text[PATH_MAX];
};

// All zeros is empty. The program comes first.
struct op_own_modules {
	struct op_own_module *items;
	_Atomic size_t count;
	size_t dropped; // loaded modules that found no room

	uint64_t refreshes;
	uint64_t changes; // the loader's count of loads and unloads
};

// Catches up with the loader, whose lock it takes, and says whether anything changed. It is quick
// if nothing did. Call it before and after a dlclose(). The same file at the same address is the
// same module again. One thread refreshes at a time, while any may read.
bool op_own_modules_refresh(struct op_own_modules *modules);

// The rest take no lock, and are safe in a signal handler.

// The loaded module whose code holds the address, or NULL.
const struct op_own_module *op_own_modules_find(const struct op_own_modules *modules,
						uintptr_t address);
// The offset that a frame stores for an address. False if it is outside the module's code.
bool op_own_module_offset(const struct op_own_module *module, uintptr_t address, uint64_t *offset);
