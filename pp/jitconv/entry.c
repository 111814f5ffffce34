#include "pp/jitconv/entry.h"

enum { TABLE_VERSION = 1, ENTRY_SIZE = 72, SOURCE_DAMAGED = 1, HAS_BYTES = 1 };

int op_jo_entry_compare(const void *left, const void *right)
{
	const struct op_jo_entry *a = left;
	const struct op_jo_entry *b = right;

	if (a->address != b->address)
		return OP_COMPARE(a->address, b->address);
	return a->time != b->time ? OP_COMPARE(a->time, b->time) : OP_COMPARE(a->id, b->id);
}

static void put_entry(struct op_buffer *out, const struct op_jo_entry *entry)
{
	op_buffer_fixed(out, entry->id, 8);
	op_buffer_fixed(out, entry->address, 8);
	op_buffer_fixed(out, entry->time, 8);
	op_buffer_fixed(out, entry->end_time, 8);
	op_buffer_fixed(out, entry->offset, 8);
	op_buffer_fixed(out, entry->compile_id, 8);
	op_buffer_fixed(out, entry->size, 4);
	op_buffer_fixed(out, entry->tier, 4);
	op_buffer_fixed(out, entry->kind, 4);
	op_buffer_fixed(out, entry->flags, 4);
	op_buffer_fixed(out, entry->symbol, 4);
	op_buffer_fixed(out, entry->has_bytes ? HAS_BYTES : 0, 4);
}

static bool get_entry(struct op_cursor fields, struct op_jo_entry *entry)
{
	entry->id = op_cursor_u64(&fields);
	entry->address = op_cursor_u64(&fields);
	entry->time = op_cursor_u64(&fields);
	entry->end_time = op_cursor_u64(&fields);
	entry->offset = op_cursor_u64(&fields);
	entry->compile_id = op_cursor_u64(&fields);
	entry->size = op_cursor_u32(&fields);
	entry->tier = op_cursor_u32(&fields);
	entry->kind = op_cursor_u32(&fields);
	entry->flags = op_cursor_u32(&fields);
	entry->symbol = op_cursor_u32(&fields);
	entry->has_bytes = op_cursor_u32(&fields) & HAS_BYTES;
	return !fields.failed && entry->size <= UINT64_MAX - entry->address &&
	       entry->offset <= INT64_MAX / 2 &&
	       (!entry->has_bytes || entry->size <= OP_CODE_SIZE_LIMIT);
}

void op_jo_table_put(struct op_buffer *out, struct op_jo_coverage coverage,
		     const op_jo_entries *entries)
{
	op_buffer_room(out, OP_JO_TABLE_HEADER_SIZE + entries->count * ENTRY_SIZE);
	op_buffer_fixed(out, TABLE_VERSION, 4);
	op_buffer_fixed(out, ENTRY_SIZE, 4);
	op_buffer_fixed(out, entries->count, 8);
	op_buffer_fixed(out, coverage.length, 8);
	op_buffer_fixed(out, coverage.damaged ? SOURCE_DAMAGED : 0, 8);
	op_vector_each(entry, entries)
		put_entry(out, entry);
}

bool op_jo_table_get(struct op_cursor table, struct op_jo_coverage *coverage,
		     op_jo_entries *entries)
{
	uint32_t version = op_cursor_u32(&table);
	uint32_t entry_size = op_cursor_u32(&table);
	uint64_t count = op_cursor_u64(&table);

	coverage->length = op_cursor_u64(&table);
	coverage->damaged = op_cursor_u64(&table) & SOURCE_DAMAGED;
	if (table.failed || version != TABLE_VERSION)
		return false;
	for (uint64_t i = 0; entries && i < count; i++) {
		struct op_jo_entry entry;

		if (!get_entry(op_cursor_split(&table, entry_size), &entry) ||
		    (entries->count && op_jo_entry_compare(&op_vector_last(entries), &entry) > 0))
			return false;
		op_vector_push(entries, entry);
	}
	return true;
}
