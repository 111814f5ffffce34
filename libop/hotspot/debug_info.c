#include "libop/hotspot/debug_info.h"

#include "libop/hotspot/method.h"
#include "libop/session/scopes.h"

enum { TABLE_LIMIT = 16 << 20, DESCRIPTOR_SIZE_LIMIT = 64, NO_SCOPE = 0, ENTRY_BCI = -1 };

struct reading {
	struct op_hotspot_debug_info *info;
	const struct op_hotspot_tables *tables;
	const struct op_hotspot_blob *blob;
};

static uint64_t field(const struct reading *reading, enum op_hotspot_field which)
{
	return op_hotspot_blob_field(reading->tables, reading->blob, which);
}

static uint64_t place(const struct reading *reading, enum op_hotspot_field which)
{
	return op_hotspot_blob_place(reading->tables, reading->blob, which);
}

static bool copy(const struct reading *reading, uint64_t start, uint64_t end, struct op_buffer *out)
{
	op_buffer_clear(out);
	return start && start < end && end - start <= TABLE_LIMIT &&
	       op_memory_append(&reading->tables->memory, start, end - start, out);
}

// Older JVMs keep all three tables in the blob, one after another.
static bool copy_from_blob(const struct reading *reading)
{
	struct op_hotspot_debug_info *info = reading->info;
	uint64_t stream = place(reading, OP_HS_NMETHOD_SCOPES);
	uint64_t descriptors = place(reading, OP_HS_NMETHOD_DESCRIPTORS);

	return op_hotspot_has(reading->tables, OP_HS_NMETHOD_METADATA) &&
	       op_hotspot_has(reading->tables, OP_HS_NMETHOD_DEPENDENCIES) &&
	       copy(reading, place(reading, OP_HS_NMETHOD_METADATA), stream, &info->metadata) &&
	       copy(reading, stream, descriptors, &info->stream) &&
	       copy(reading, descriptors, place(reading, OP_HS_NMETHOD_DEPENDENCIES),
		    &info->descriptors);
}

// Newer ones keep them on the C heap, the metadata only in the newest.
static bool copy_from_heap(const struct reading *reading)
{
	struct op_hotspot_debug_info *info = reading->info;
	uint64_t immutable = field(reading, OP_HS_NMETHOD_IMMUTABLE);
	uint64_t stream = immutable + field(reading, OP_HS_NMETHOD_SCOPES);
	uint64_t mutable = field(reading, OP_HS_BLOB_MUTABLE);
	bool has_metadata =
		op_hotspot_has(reading->tables, OP_HS_BLOB_MUTABLE) ?
			copy(reading, mutable + field(reading, OP_HS_BLOB_RELOCATION_SIZE),
			     mutable + field(reading, OP_HS_BLOB_MUTABLE_SIZE), &info->metadata) :
			op_hotspot_has(reading->tables, OP_HS_NMETHOD_METADATA) &&
				copy(reading,
				     reading->blob->code_end +
					     field(reading, OP_HS_NMETHOD_METADATA),
				     reading->blob->address + field(reading, OP_HS_BLOB_SIZE),
				     &info->metadata);

	return has_metadata &&
	       copy(reading, immutable + field(reading, OP_HS_NMETHOD_DESCRIPTORS), stream,
		    &info->descriptors) &&
	       copy(reading, stream, immutable + field(reading, OP_HS_NMETHOD_IMMUTABLE_SIZE),
		    &info->stream);
}

// Scopes number the metadata from 1.
static bool list_method(struct op_hotspot_debug_info *info, uint32_t number, uint32_t *index)
{
	if (!number || number > info->listed.count)
		return false;
	uint32_t *listed = &info->listed.items[number - 1];
	if (!*listed) {
		struct op_cursor entry = op_cursor_over(info->metadata.data + 8 * (number - 1), 8);
		uint64_t method = op_cursor_u64(&entry);

		*listed = method == info->methods.items[0] ?
				  1 :
				  op_vector_push(&info->methods, method) + 1;
	}
	*index = *listed - 1;
	return true;
}

// Fills the end of `chain`, outermost first, and gives the depth. 0 if the stream is damaged.
static size_t read_chain(const struct reading *reading, uint32_t offset,
			 struct op_scope chain[OP_INLINE_LIMIT])
{
	struct op_hotspot_debug_info *info = reading->info;
	size_t depth = 0;

	while (offset != NO_SCOPE) {
		struct op_cursor stream = op_cursor_over(info->stream.data, info->stream.size);

		if (++depth > OP_INLINE_LIMIT)
			return 0;
		struct op_scope *scope = &chain[OP_INLINE_LIMIT - depth];
		op_cursor_take(&stream, offset);
		offset = op_hotspot_packed_number(reading->tables, &stream);
		uint32_t method = op_hotspot_packed_number(reading->tables, &stream);
		scope->position =
			(int32_t)(op_hotspot_packed_number(reading->tables, &stream) + ENTRY_BCI);
		if (stream.failed || !list_method(info, method, &scope->method))
			return 0;
	}
	// Whatever is inlined, the outermost method is the compiled one.
	return depth && !chain[OP_INLINE_LIMIT - depth].method ? depth : 0;
}

// A descriptor covers the code before its pc.
static bool read_descriptors(const struct reading *reading)
{
	const struct op_hotspot_tables *tables = reading->tables;
	struct op_hotspot_debug_info *info = reading->info;
	size_t size = op_hotspot_at(tables, OP_HS_DESCRIPTOR_SIZE);
	int64_t code_size = reading->blob->code_end - reading->blob->code_start;
	struct op_scope_range last = { 0 };
	struct op_scope chain[OP_INLINE_LIMIT];

	if (!size || size > DESCRIPTOR_SIZE_LIMIT)
		return false;
	op_vector_extend(&info->listed, info->metadata.size / 8);
	for (size_t at = 0; at + size <= info->descriptors.size; at += size) {
		struct op_bytes descriptor = { info->descriptors.data + at, size };
		int64_t pc = op_hotspot_get(tables, descriptor, OP_HS_DESCRIPTOR_PC);
		uint32_t scope = op_hotspot_get(tables, descriptor, OP_HS_DESCRIPTOR_SCOPE);

		if (scope == NO_SCOPE || pc <= 0)
			continue;
		size_t depth = read_chain(reading, scope, chain);
		if (!depth || pc > code_size)
			return false;
		op_scopes_put(&info->scopes, &last, pc, chain + OP_INLINE_LIMIT - depth, depth);
	}
	return !info->scopes.failed;
}

void op_hotspot_debug_info_read(struct op_hotspot_debug_info *info,
				const struct op_hotspot_tables *tables,
				const struct op_hotspot_blob *blob)
{
	static const enum op_hotspot_field needed[] = { OP_HS_NMETHOD_SCOPES,
							OP_HS_NMETHOD_DESCRIPTORS,
							OP_HS_DESCRIPTOR_PC,
							OP_HS_DESCRIPTOR_SCOPE };
	struct reading reading = { info, tables, blob };

	info->methods.count = info->listed.count = 0;
	op_vector_push(&info->methods, blob->method);
	op_buffer_clear(&info->scopes);
	if (op_hotspot_has_all(tables, needed, OP_LENGTH(needed)) &&
	    (op_hotspot_has(tables, OP_HS_NMETHOD_IMMUTABLE) ? copy_from_heap(&reading) :
							       copy_from_blob(&reading)) &&
	    read_descriptors(&reading))
		return;
	info->methods.count = 1;
	op_buffer_clear(&info->scopes);
}

void op_hotspot_debug_info_cleanup(struct op_hotspot_debug_info *info)
{
	op_vector_cleanup(&info->methods);
	op_vector_cleanup(&info->listed);
	op_buffer_cleanup(&info->scopes);
	op_buffer_cleanup(&info->descriptors);
	op_buffer_cleanup(&info->stream);
	op_buffer_cleanup(&info->metadata);
}
