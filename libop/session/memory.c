#include "libop/session/memory.h"

static const char *const measure_names[OP_MEASURE_COUNT] = {
	[OP_MEASURE_TOTAL] = "total",
	[OP_MEASURE_USED] = "used",
	[OP_MEASURE_FREE] = "free",
	[OP_MEASURE_AVAILABLE] = "available",
	[OP_MEASURE_CACHE] = "cache",
	[OP_MEASURE_SWAP_TOTAL] = "swap-total",
	[OP_MEASURE_SWAP_USED] = "swap-used",
	[OP_MEASURE_SLAB] = "slab",
	[OP_MEASURE_KERNEL_STACKS] = "kernel-stacks",
	[OP_MEASURE_PAGE_TABLES] = "page-tables",
	[OP_MEASURE_VMALLOC] = "vmalloc",
	[OP_MEASURE_RESIDENT] = "resident",
	[OP_MEASURE_ANONYMOUS] = "anonymous",
	[OP_MEASURE_FILE] = "file",
	[OP_MEASURE_SHARED] = "shared",
	[OP_MEASURE_SWAP] = "swap",
	[OP_MEASURE_PEAK] = "peak",
	[OP_MEASURE_PROPORTIONAL] = "proportional",
	[OP_MEASURE_REGION] = "region",
	[OP_MEASURE_CGROUP_USAGE] = "cgroup-usage",
	[OP_MEASURE_CGROUP_LIMIT] = "cgroup-limit",
	[OP_MEASURE_HEAP_USED] = "heap-used",
	[OP_MEASURE_HEAP_COMMITTED] = "heap-committed",
	[OP_MEASURE_METASPACE_USED] = "metaspace-used",
	[OP_MEASURE_METASPACE_COMMITTED] = "metaspace-committed",
	[OP_MEASURE_COLLECTIONS] = "collections",
	[OP_MEASURE_COLLECTION_TIME] = "collection-time",
	[OP_MEASURE_STACK_RESERVED] = "stack-reserved",
	[OP_MEASURE_STACK_RESIDENT] = "stack-resident",
	[OP_MEASURE_STACK_DEEPEST] = "stack-deepest",
	[OP_MEASURE_FIRST_TOUCHED] = "first-touched",
};

const char *op_measure_name(enum op_measure measure)
{
	return measure < OP_MEASURE_COUNT ? measure_names[measure] : "unknown";
}

enum op_unit op_measure_unit(enum op_measure measure)
{
	if (measure == OP_MEASURE_COLLECTIONS)
		return OP_UNIT_COUNT;
	return measure == OP_MEASURE_COLLECTION_TIME ? OP_UNIT_NANOSECONDS : OP_UNIT_BYTES;
}

const char *op_memory_owner_kind_name(enum op_memory_owner_kind kind)
{
	static const char *const names[OP_OWNER_COUNT] = { "machine", "process", "thread" };

	return kind < OP_OWNER_COUNT ? names[kind] : "unknown";
}

void op_memory_part_put(struct op_buffer *out, const struct op_memory_part *part)
{
	size_t begin = op_record_begin(out, OP_RECORD_MEMORY_PART);

	op_buffer_varint(out, part->serial);
	op_buffer_varint(out, part->period);
	op_record_end(out, begin);
}

bool op_memory_part_get(struct op_cursor fields, struct op_memory_part *part)
{
	part->serial = op_cursor_varint(&fields);
	part->period = op_cursor_varint(&fields);
	return !fields.failed;
}

void op_memory_owner_put(struct op_buffer *out, uint32_t id, const struct op_memory_owner *owner)
{
	size_t begin = op_record_begin(out, OP_RECORD_MEMORY_OWNER);

	op_buffer_varint(out, id);
	op_buffer_varint(out, owner->kind);
	op_buffer_varint(out, owner->process.tgid);
	op_buffer_varint(out, owner->process.start);
	op_buffer_varint(out, owner->process.execs);
	op_buffer_varint(out, owner->tid);
	op_buffer_varint(out, owner->thread_start);
	op_buffer_string(out, owner->name);
	op_buffer_string(out, owner->cgroup);
	op_buffer_string(out, owner->executable);
	op_record_end(out, begin);
}

bool op_memory_owner_get(struct op_cursor fields, uint32_t *id, struct op_memory_owner *owner)
{
	*id = op_cursor_varint32(&fields);
	owner->kind = op_cursor_bounded(&fields, INT32_MAX);
	owner->process.tgid = op_cursor_varint32(&fields);
	owner->process.start = op_cursor_varint(&fields);
	owner->process.execs = op_cursor_varint32(&fields);
	owner->tid = op_cursor_varint32(&fields);
	owner->thread_start = op_cursor_varint(&fields);
	owner->name = op_cursor_string(&fields);
	owner->cgroup = op_cursor_string(&fields);
	owner->executable = op_cursor_string(&fields);
	return !fields.failed && *id;
}

void op_memory_series_info_put(struct op_buffer *out, const struct op_memory_series_info *series)
{
	size_t begin = op_record_begin(out, OP_RECORD_MEMORY_SERIES);

	op_buffer_varint(out, series->id);
	op_buffer_varint(out, series->owner);
	op_buffer_varint(out, series->measure);
	op_buffer_string(out, series->qualifier);
	op_record_end(out, begin);
}

bool op_memory_series_info_get(struct op_cursor fields, struct op_memory_series_info *series)
{
	series->id = op_cursor_varint32(&fields);
	series->owner = op_cursor_varint32(&fields);
	series->measure = op_cursor_varint32(&fields);
	series->qualifier = op_cursor_string(&fields);
	return !fields.failed && series->id && series->owner;
}

// Adding 2 wraps an end round to 0, and a gap to 1.
void op_memory_change_put(struct op_buffer *out, uint32_t series, uint64_t value)
{
	op_buffer_varint(out, series);
	op_buffer_varint(out, value + 2);
}

bool op_memory_change_next(struct op_cursor *fields, uint32_t *series, uint64_t *value)
{
	if (!fields->left)
		return false;
	*series = op_cursor_varint32(fields);
	*value = op_cursor_varint(fields) - 2;
	return !fields->failed;
}
