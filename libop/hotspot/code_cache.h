// Finds the blob of HotSpot's code cache that holds an address. The JVM runs on meanwhile, so every
// value is checked, and no read leaves the memory that the cache has committed. Needs libc alone.
#pragma once

#include "libop/hotspot/layout.h"
#include "libop/hotspot/tables.h"

enum { OP_HOTSPOT_HEAP_LIMIT = 8, OP_HOTSPOT_HEADER_LIMIT = 512 };

struct op_hotspot_cache {
	const struct op_hotspot_tables *tables;
	size_t heap_count;
	struct op_hotspot_heap {
		uint64_t address;
		uint64_t low;
		uint64_t limit; // of what is reserved
		uint64_t segmap;
		unsigned segment_shift;
	} heaps[OP_HOTSPOT_HEAP_LIMIT];
};

// Whether the tables have all that this needs.
bool op_hotspot_cache_is_understood(const struct op_hotspot_tables *tables);
// Borrows the tables. False if the JVM has not made its cache yet.
bool op_hotspot_cache_open(struct op_hotspot_cache *cache, const struct op_hotspot_tables *tables);

struct op_hotspot_blob {
	uint64_t address;
	uint64_t code_start;
	uint64_t code_end;
	struct op_hotspot_layout layout;
	// From op_hotspot_describe_method().
	uint64_t method;
	uint32_t compile_id;
	uint32_t tier;
	bool is_osr;

	size_t header_size;
	uint8_t header[OP_HOTSPOT_HEADER_LIMIT]; // a copy of the JVM's object
};

bool op_hotspot_find_blob(const struct op_hotspot_cache *cache, uint64_t address,
			  struct op_hotspot_blob *blob);
// Completes a blob that is known to be a compiled method or a native wrapper.
void op_hotspot_describe_method(const struct op_hotspot_tables *tables,
				struct op_hotspot_blob *blob);
// Whether the blob at this address is still that compilation.
bool op_hotspot_holds_compilation(const struct op_hotspot_tables *tables,
				  const struct op_memory_reader *memory, uint64_t blob,
				  uint32_t compile_id);
int64_t op_hotspot_blob_field(const struct op_hotspot_tables *tables,
			      const struct op_hotspot_blob *blob, enum op_hotspot_field field);
// A place in the blob, which one JVM keeps as a pointer and another as an offset.
uint64_t op_hotspot_blob_place(const struct op_hotspot_tables *tables,
			       const struct op_hotspot_blob *blob, enum op_hotspot_field field);
