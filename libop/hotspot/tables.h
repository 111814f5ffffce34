// Where a HotSpot JVM keeps things, from the tables that libjvm exports for debuggers.
// Everything is found by name, so that no JDK version needs to be known. Needs libc alone.
#pragma once

#include "libop/base/cursor.h"
#include "libop/base/memory.h"

// Each entry lists the names that a field has had. "Type::" alone stands for the type's size.
#define OP_HOTSPOT_FIELDS(X)                                                                    \
	X(ONLY_HEAP, "CodeCache::_heap")                                                        \
	X(HEAPS, "CodeCache::_heaps")                                                           \
	X(ARRAY_LENGTH, "GrowableArrayBase::_len GenericGrowableArray::_len")                   \
	X(ARRAY_CAPACITY, "GrowableArrayBase::_capacity")                                       \
	X(ARRAY_DATA, "GrowableArray<int>::_data")                                              \
	X(HEAP_MEMORY, "CodeHeap::_memory")                                                     \
	X(HEAP_SEGMAP, "CodeHeap::_segmap")                                                     \
	X(HEAP_SEGMENT_SHIFT, "CodeHeap::_log2_segment_size")                                   \
	X(SPACE_LOW, "VirtualSpace::_low")                                                      \
	X(SPACE_HIGH, "VirtualSpace::_high")                                                    \
	X(SPACE_LIMIT, "VirtualSpace::_high_boundary")                                          \
	X(BLOCK_SIZE, "HeapBlock::")                                                            \
	X(BLOCK_USED, "HeapBlock::Header::_used")                                               \
	X(BLOB_NAME, "CodeBlob::_name")                                                         \
	X(BLOB_SIZE, "CodeBlob::_size")                                                         \
	X(BLOB_FRAME_WORDS, "CodeBlob::_frame_size")                                            \
	X(BLOB_FRAME_COMPLETE, "CodeBlob::_frame_complete_offset")                              \
	X(BLOB_CODE, "CodeBlob::_code_begin CodeBlob::_code_offset")                            \
	X(BLOB_CODE_END, "CodeBlob::_data_offset")                                              \
	X(NMETHOD_SIZE, "nmethod::")                                                            \
	X(NMETHOD_METHOD, "nmethod::_method CompiledMethod::_method")                           \
	X(NMETHOD_COMPILE_ID, "nmethod::_compile_id")                                           \
	X(NMETHOD_TIER, "nmethod::_comp_level")                                                 \
	X(NMETHOD_ENTRY_BCI, "nmethod::_entry_bci")                                             \
	X(NMETHOD_OSR_ENTRY, "nmethod::_osr_entry_point")                                       \
	X(NMETHOD_STUBS, "nmethod::_stub_offset")                                               \
	X(NMETHOD_ORIGINAL_PC, "nmethod::_orig_pc_offset")                                      \
	X(NMETHOD_DEOPT, "CompiledMethod::_deopt_handler_begin nmethod::_deoptimize_offset "    \
			 "nmethod::_deopt_handler_offset nmethod::_deopt_handler_entry_offset") \
	X(NMETHOD_DEOPT_MH, "CompiledMethod::_deopt_mh_handler_begin "                          \
			    "nmethod::_deoptimize_mh_offset nmethod::_deopt_mh_handler_offset") \
	X(BLOB_RELOCATION_SIZE, "CodeBlob::_relocation_size")                                   \
	X(BLOB_MUTABLE, "CodeBlob::_mutable_data")                                              \
	X(BLOB_MUTABLE_SIZE, "CodeBlob::_mutable_data_size")                                    \
	X(NMETHOD_METADATA, "nmethod::_metadata_offset")                                        \
	X(NMETHOD_SCOPES, "CompiledMethod::_scopes_data_begin nmethod::_scopes_data_offset")    \
	X(NMETHOD_DESCRIPTORS, "nmethod::_scopes_pcs_offset")                                   \
	X(NMETHOD_DEPENDENCIES, "nmethod::_dependencies_offset")                                \
	X(NMETHOD_IMMUTABLE, "nmethod::_immutable_data")                                        \
	X(NMETHOD_IMMUTABLE_SIZE, "nmethod::_immutable_data_size")                              \
	X(DESCRIPTOR_SIZE, "PcDesc::")                                                          \
	X(DESCRIPTOR_PC, "PcDesc::_pc_offset")                                                  \
	X(DESCRIPTOR_SCOPE, "PcDesc::_scope_decode_offset")                                     \
	X(FLAGS, "JVMFlag::flags Flag::flags")                                                  \
	X(FLAG_COUNT, "JVMFlag::numFlags Flag::numFlags")                                       \
	X(FLAG_SIZE, "JVMFlag:: Flag::")                                                        \
	X(FLAG_NAME, "JVMFlag::_name Flag::_name")                                              \
	X(FLAG_VALUE, "JVMFlag::_addr Flag::_addr")                                             \
	X(THREAD_OS, "JavaThread::_osthread Thread::_osthread")                                 \
	X(OS_THREAD_ID, "OSThread::_thread_id")                                                 \
	X(INTERPRETER_CODE, "AbstractInterpreter::_code")                                       \
	X(QUEUE_BUFFER, "StubQueue::_stub_buffer")                                              \
	X(CODELET_SIZE, "InterpreterCodelet::_size")                                            \
	X(CODELET_BYTECODE, "InterpreterCodelet::_bytecode")                                    \
	X(METHOD_CONST, "Method::_constMethod")                                                 \
	X(CONST_SIZE, "ConstMethod::")                                                          \
	X(CONST_WORDS, "ConstMethod::_constMethod_size")                                        \
	X(CONST_POOL, "ConstMethod::_constants")                                                \
	X(CONST_FLAGS, "ConstMethod::_flags ConstMethod::_flags._flags")                        \
	X(CONST_CODE_SIZE, "ConstMethod::_code_size")                                           \
	X(CONST_NAME, "ConstMethod::_name_index")                                               \
	X(CONST_SIGNATURE, "ConstMethod::_signature_index")                                     \
	X(POOL_SIZE, "ConstantPool::")                                                          \
	X(POOL_LENGTH, "ConstantPool::_length")                                                 \
	X(POOL_HOLDER, "ConstantPool::_pool_holder")                                            \
	X(POOL_SOURCE_FILE, "ConstantPool::_source_file_name_index")                            \
	X(CLASS_NAME, "Klass::_name")                                                           \
	X(CLASS_SOURCE_FILE, "InstanceKlass::_source_file_name_index")                          \
	X(SYMBOL_LENGTH, "Symbol::_length")                                                     \
	X(SYMBOL_LENGTH_AND_COUNT, "Symbol::_length_and_refcount")                              \
	X(SYMBOL_BODY, "Symbol::_body")

enum op_hotspot_field {
#define X(name, spellings) OP_HS_##name,
	OP_HOTSPOT_FIELDS(X)
#undef X
		OP_HS_FIELD_COUNT
};

struct op_hotspot_tables {
	struct op_memory_reader memory;
	struct {
		uint64_t at; // an offset, a static field's address, or a type's size
		uint8_t size; // in bytes; 0 if this JVM has no such field
		bool is_signed;
	} fields[OP_HS_FIELD_COUNT];
};

// The address of one of libjvm's exported symbols, or 0.
typedef uint64_t op_hotspot_export(void *context, const char *name);

// False if there are no tables, or they are not yet filled in.
bool op_hotspot_tables_read(struct op_hotspot_tables *tables, struct op_memory_reader memory,
			    op_hotspot_export *find, void *context);

static inline bool op_hotspot_has(const struct op_hotspot_tables *tables,
				  enum op_hotspot_field field)
{
	return tables->fields[field].size;
}

bool op_hotspot_has_all(const struct op_hotspot_tables *tables, const enum op_hotspot_field *fields,
			size_t count);

static inline uint64_t op_hotspot_at(const struct op_hotspot_tables *tables,
				     enum op_hotspot_field field)
{
	return tables->fields[field].at;
}

// A field of the object at `address`, or with 0 a static one; and a field of a copy of an object.
// Both give 0 if it cannot be had.
int64_t op_hotspot_fetch(const struct op_hotspot_tables *tables, uint64_t address,
			 enum op_hotspot_field field);
int64_t op_hotspot_get(const struct op_hotspot_tables *tables, struct op_bytes object,
		       enum op_hotspot_field field);

// Copies as much of a C string as fits. False if it cannot be read.
bool op_hotspot_string(const struct op_memory_reader *memory, uint64_t address, char *text,
		       size_t size);
