// The memory of a tiny JVM: its tables, one compiled method, and that method's metadata.
#pragma once

#include <string.h>

#include "libop/base/alloc.h"
#include "libop/hotspot/tables.h"

// Addresses are offsets into the memory.
enum {
	FAKE_EXPORTS = 8,
	FAKE_HEAP_POINTER = 128,
	FAKE_HEAP = 136,
	FAKE_SEGMAP = 200,
	FAKE_METHOD = 208,
	FAKE_CONST = 216,
	FAKE_POOL = 264,
	FAKE_CLASS = 312,
	FAKE_BLOCK = 384,
	FAKE_BLOB = FAKE_BLOCK + 16,

	FAKE_CODE = FAKE_BLOB + 80,
	FAKE_METADATA = FAKE_BLOB + 192,
	FAKE_SCOPES = FAKE_METADATA + 16,
	FAKE_DESCRIPTORS = FAKE_SCOPES + 16,
	FAKE_HEAP_END = 704,
	FAKE_ROUTINES = 704,
	FAKE_FLAGS = 768,
	FAKE_FIELDS = 832,
	FAKE_TYPES = 2832,
	FAKE_STRINGS = 3000,
	FAKE_SIZE = 5120,
	FAKE_INLINED = 8192, // a method that is only ever referred to
};

struct fake_jvm {
	uint8_t memory[FAKE_SIZE];
	size_t strings;
};

static const struct {
	const char *name;
	uint64_t value;
} fake_exports[] = {
	{ "gHotSpotVMStructs", FAKE_FIELDS },
	{ "gHotSpotVMStructEntryArrayStride", 40 },
	{ "gHotSpotVMStructEntryTypeNameOffset", 0 },
	{ "gHotSpotVMStructEntryFieldNameOffset", 8 },
	{ "gHotSpotVMStructEntryTypeStringOffset", 16 },
	{ "gHotSpotVMStructEntryIsStaticOffset", 24 },
	{ "gHotSpotVMStructEntryOffsetOffset", 32 },
	{ "gHotSpotVMStructEntryAddressOffset", 32 },
	{ "gHotSpotVMTypes", FAKE_TYPES },
	{ "gHotSpotVMTypeEntryArrayStride", 16 },
	{ "gHotSpotVMTypeEntryTypeNameOffset", 0 },
	{ "gHotSpotVMTypeEntrySizeOffset", 8 },
};

static inline uint64_t fake_export(void *context, const char *name)
{
	(void)context;
	for (size_t i = 0; i < OP_LENGTH(fake_exports); i++)
		if (!strcmp(fake_exports[i].name, name))
			return FAKE_EXPORTS + 8 * i;
	return 0;
}

// The context is a struct op_bytes.
static inline bool fake_read(void *context, uint64_t address, void *data, size_t size)
{
	const struct op_bytes *memory = context;

	if (address >= memory->size || size > memory->size - address)
		return false;
	memcpy(data, memory->data + address, size);
	return true;
}

static inline void fake_put(struct fake_jvm *jvm, uint64_t address, uint64_t value, size_t size)
{
	memcpy(jvm->memory + address, &value, size);
}

// A C string, which is also a Symbol two bytes earlier.
static inline uint64_t fake_string(struct fake_jvm *jvm, const char *text)
{
	uint64_t address = FAKE_STRINGS + jvm->strings + 2;
	size_t length = strlen(text);

	fake_put(jvm, address - 2, length, 2);
	memcpy(jvm->memory + address, text, length + 1);
	jvm->strings += length + 3;
	return address;
}

// Leaves the field called `missing` out of the tables.
static inline void fake_jvm_build(struct fake_jvm *jvm, const char *missing)
{
	*jvm = (struct fake_jvm){ 0 };
	const struct {
		const char *owner, *name;
		size_t size;
		uint64_t object, offset, value;
	} fields[] = {
		{ "CodeCache", "_heap", 8, 0, FAKE_HEAP_POINTER, FAKE_HEAP },
		{ "CodeHeap", "_memory", 4, FAKE_HEAP, 0, 0 },
		{ "CodeHeap", "_segmap", 8, FAKE_HEAP, 24, FAKE_SEGMAP },
		{ "CodeHeap", "_log2_segment_size", 4, FAKE_HEAP, 48, 6 },
		{ "VirtualSpace", "_low", 8, FAKE_HEAP, 0, FAKE_BLOCK },
		{ "VirtualSpace", "_high", 8, FAKE_HEAP, 8, FAKE_HEAP_END },
		{ "VirtualSpace", "_high_boundary", 8, FAKE_HEAP, 16, FAKE_HEAP_END },
		{ "HeapBlock::Header", "_used", 4, FAKE_BLOCK, 8, 1 },
		{ "CodeBlob", "_name", 8, FAKE_BLOB, 0, fake_string(jvm, "nmethod") },
		{ "CodeBlob", "_size", 4, FAKE_BLOB, 8, 248 },
		{ "CodeBlob", "_frame_size", 4, FAKE_BLOB, 12, 6 },
		{ "CodeBlob", "_frame_complete_offset", 4, FAKE_BLOB, 16, 12 },
		{ "CodeBlob", "_code_offset", 4, FAKE_BLOB, 20, 80 },
		{ "CodeBlob", "_data_offset", 4, FAKE_BLOB, 24, 192 },
		{ "nmethod", "_method", 8, FAKE_BLOB, 32, FAKE_METHOD },
		{ "nmethod", "_compile_id", 4, FAKE_BLOB, 40, 77 },
		{ "nmethod", "_entry_bci", 4, FAKE_BLOB, 44, UINT32_MAX },
		{ "nmethod", "_stub_offset", 4, FAKE_BLOB, 48, 160 },
		{ "nmethod", "_orig_pc_offset", 4, FAKE_BLOB, 52, 16 },
		{ "nmethod", "_deoptimize_offset", 4, FAKE_BLOB, 56, 170 },
		{ "nmethod", "_metadata_offset", 4, FAKE_BLOB, 60, FAKE_METADATA - FAKE_BLOB },
		{ "nmethod", "_scopes_data_offset", 4, FAKE_BLOB, 64, FAKE_SCOPES - FAKE_BLOB },
		{ "nmethod", "_scopes_pcs_offset", 4, FAKE_BLOB, 68, FAKE_DESCRIPTORS - FAKE_BLOB },
		{ "nmethod", "_dependencies_offset", 4, FAKE_BLOB, 72, 248 },
		{ "PcDesc", "_pc_offset", 4, FAKE_DESCRIPTORS, 0, UINT32_MAX },
		{ "PcDesc", "_scope_decode_offset", 4, FAKE_DESCRIPTORS, 4, 0 },
		{ "Flag", "flags", 8, 0, FAKE_FLAGS, FAKE_FLAGS + 16 },
		{ "Flag", "numFlags", 4, 0, FAKE_FLAGS + 8, 1 },
		{ "Flag", "_name", 8, FAKE_FLAGS + 16, 0, fake_string(jvm, "Chosen") },
		{ "Flag", "_addr", 8, FAKE_FLAGS + 16, 8, FAKE_FLAGS + 8 },
		{ "Method", "_constMethod", 8, FAKE_METHOD, 0, FAKE_CONST },
		{ "ConstMethod", "_constants", 8, FAKE_CONST, 8, FAKE_POOL },
		{ "ConstMethod", "_constMethod_size", 4, FAKE_CONST, 16, 6 },
		{ "ConstMethod", "_flags", 2, FAKE_CONST, 20, 1 },
		{ "ConstMethod", "_code_size", 2, FAKE_CONST, 22, 8 },
		{ "ConstMethod", "_name_index", 2, FAKE_CONST, 24, 1 },
		{ "ConstMethod", "_signature_index", 2, FAKE_CONST, 26, 2 },
		{ "ConstantPool", "_pool_holder", 8, FAKE_POOL, 0, FAKE_CLASS },
		{ "ConstantPool", "_length", 4, FAKE_POOL, 8, 4 },
		{ "ConstantPool", "_source_file_name_index", 2, FAKE_POOL, 12, 3 },
		{ "Klass", "_name", 8, FAKE_CLASS, 0, fake_string(jvm, "pkg/Class") - 2 },
		{ "Symbol", "_length", 2, FAKE_CLASS + 8, 0, 0 },
		{ "Symbol", "_body", 2, FAKE_CLASS + 8, 2, 0 },
	};
	static const struct {
		const char *name;
		uint64_t size;
	} types[] = { { "HeapBlock", 16 }, { "nmethod", 80 },	  { "PcDesc", 8 },
		      { "Flag", 16 },	   { "ConstMethod", 32 }, { "ConstantPool", 16 } };
	static const char *const constants[] = { "run", "(I)V", "Class.java" };
	uint64_t row = FAKE_FIELDS;

	for (size_t i = 0; i < OP_LENGTH(fake_exports); i++)
		fake_put(jvm, FAKE_EXPORTS + 8 * i, fake_exports[i].value, 8);
	for (size_t i = 0; i < OP_LENGTH(fields); i++) {
		size_t size = fields[i].size;

		fake_put(jvm, fields[i].object + fields[i].offset, fields[i].value, size);
		if (!strcmp(fields[i].name, missing))
			continue;
		fake_put(jvm, row, fake_string(jvm, fields[i].owner), 8);
		fake_put(jvm, row + 8, fake_string(jvm, fields[i].name), 8);
		fake_put(jvm, row + 16,
			 fake_string(jvm, size == 8 ? "T*" :
					  size == 4 ? "int" :
						      "u2"),
			 8);
		fake_put(jvm, row + 24, !fields[i].object, 4);
		fake_put(jvm, row + 32, fields[i].offset, 8);
		row += 40;
	}
	for (size_t i = 0; i < OP_LENGTH(types); i++) {
		fake_put(jvm, FAKE_TYPES + 16 * i, fake_string(jvm, types[i].name), 8);
		fake_put(jvm, FAKE_TYPES + 16 * i + 8, types[i].size, 8);
	}
	for (size_t i = 0; i < OP_LENGTH(constants); i++)
		fake_put(jvm, FAKE_POOL + 24 + 8 * i, fake_string(jvm, constants[i]) - 2, 8);
	fake_put(jvm, FAKE_SEGMAP, 0x0403020100, 5);
	// Up to offset 20 the method is at index 4. Up to 50 it has inlined another, at index 2.
	fake_put(jvm, FAKE_METADATA, FAKE_METHOD, 8);
	fake_put(jvm, FAKE_METADATA + 8, FAKE_INLINED, 8);
	memcpy(jvm->memory + FAKE_SCOPES + 1, (uint8_t[]){ 0, 1, 5, 1, 2, 3 }, 6);
	memcpy(jvm->memory + FAKE_DESCRIPTORS + 8, (uint32_t[]){ 20, 1, 50, 4 }, 16);
	// A list of one routine.
	memcpy(jvm->memory + FAKE_ROUTINES,
	       (uint64_t[]){ FAKE_ROUTINES + 8, 0, 0, fake_string(jvm, "copy"), FAKE_CODE + 32,
			     FAKE_CODE + 48 },
	       48);
	// After the 8 bytecodes: line 5 from index 0, and line 7 from index 4.
	fake_put(jvm, FAKE_CONST + 40, 5 | (4 << 3 | 2) << 8, 3);
}
