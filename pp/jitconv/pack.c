#include "pp/jitconv/pack.h"

#include "libop/base/ranges.h"

// Keeps the instructions of every CPU aligned.
enum { CODE_ALIGNMENT = 4 };

static bool is_container(const struct op_jo_entry *entry)
{
	return entry->flags & OP_CODE_CONTAINER;
}

// A container precedes the pieces that were announced with it.
static int compare_loads(const void *left, const void *right)
{
	const struct op_jo_entry *a = left;
	const struct op_jo_entry *b = right;

	if (a->time != b->time)
		return OP_COMPARE(a->time, b->time);
	if (is_container(a) != is_container(b))
		return is_container(a) ? -1 : 1;
	return OP_COMPARE(a->id, b->id);
}

static void end_overlapped(op_jo_entries *entries, struct op_ranges *live,
			   const struct op_jo_entry *later)
{
	struct op_range *range;

	while ((range = op_ranges_overlap(live, later->address, later->address + later->size))) {
		entries->items[range->value].end_time = later->time;
		op_ranges_remove(live, range->start);
	}
}

static void find_end_times(op_jo_entries *entries)
{
	op_auto(op_ranges) struct op_ranges containers = { 0 };
	op_auto(op_ranges) struct op_ranges pieces = { 0 };

	op_vector_sort(entries, compare_loads);
	op_vector_each(entry, entries) {
		struct op_range range = { entry->address, entry->address + entry->size,
					  entry - entries->items };
		const struct op_range *around = op_ranges_find(&containers, range.start);

		if (is_container(entry) || !around || around->end < range.end)
			end_overlapped(entries, &containers, entry);
		// A replayed container was there all along, around the pieces that came before it.
		if (!is_container(entry) || !(entry->flags & OP_CODE_REPLAYED))
			end_overlapped(entries, &pieces, entry);
		op_ranges_insert(is_container(entry) ? &containers : &pieces, range);
	}
}

static void place(struct op_jo_packing *packing, bool with_bytes)
{
	op_vector_each(entry, &packing->entries) {
		if (entry->has_bytes != with_bytes)
			continue;
		entry->symbol = entry - packing->entries.items + 1;
		entry->offset = packing->size + -packing->size % CODE_ALIGNMENT;
		packing->size = entry->offset + entry->size;
	}
}

static struct op_jo_entry make_entry(const struct op_code *code)
{
	return (struct op_jo_entry){
		.id = code->id,
		.address = code->address,
		.time = code->time,
		.end_time = OP_JO_NEVER,
		.compile_id = code->compile_id,
		.size = code->size,
		.tier = code->tier,
		.kind = code->kind,
		.flags = code->flags,
		.has_bytes = code->bytes.size == code->size && code->size <= OP_CODE_SIZE_LIMIT,
	};
}

void op_jo_pack(const struct op_code_file *file, struct op_jo_packing *packing)
{
	op_vector_reserve(&packing->entries, file->code.count);
	op_vector_each(code, &file->code) {
		if (code->size && code->size <= UINT64_MAX - code->address &&
		    op_code_file_code(file, code->id) == code)
			op_vector_push(&packing->entries, make_entry(code));
	}
	find_end_times(&packing->entries);
	op_vector_sort(&packing->entries, op_jo_entry_compare);
	place(packing, true);
	packing->text_size = packing->size;
	place(packing, false);
}
