// The routines that HotSpot generates many to a blob: array copies, ciphers, the call stub.
#pragma once

#include "libop/hotspot/code_cache.h"

// The variable in libjvm's symbol table that starts their list.
#define OP_HOTSPOT_ROUTINE_LIST "_ZN12StubCodeDesc5_listE"

enum { OP_HOTSPOT_NAME_SIZE = 128 };

struct op_hotspot_routine {
	uint64_t start;
	uint64_t end;
	char name[OP_HOTSPOT_NAME_SIZE]; // empty for the space between routines
};

// The part of the blob around `address`. `list` is the variable's address; with 0, or in a blob
// that has no routines, the part is the whole blob.
void op_hotspot_find_routine(const struct op_memory_reader *memory, uint64_t list,
			     const struct op_hotspot_blob *blob, uint64_t address,
			     struct op_hotspot_routine *routine);
