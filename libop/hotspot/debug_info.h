// Decodes what a compiled method's instructions were compiled from: its methods and bytecode
// indexes.
#pragma once

#include "libop/base/vector.h"
#include "libop/hotspot/code_cache.h"

typedef OP_VECTOR(uint64_t) op_hotspot_methods;

// All zeros is ready for use. Each read replaces the contents.
struct op_hotspot_debug_info {
	op_hotspot_methods methods; // Method pointers; the compiled method is first
	struct op_buffer scopes; // as in libop/session/scopes.h; empty if they cannot be read

	struct op_buffer descriptors;
	struct op_buffer stream;
	struct op_buffer metadata;
	op_u32_vector listed; // for each metadata entry, its index in `methods` plus one
};

// The blob must have been through op_hotspot_describe_method(). A table that does not hold
// together gives no scopes at all.
void op_hotspot_debug_info_read(struct op_hotspot_debug_info *info,
				const struct op_hotspot_tables *tables,
				const struct op_hotspot_blob *blob);
void op_hotspot_debug_info_cleanup(struct op_hotspot_debug_info *info);
