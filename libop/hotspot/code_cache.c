#include "libop/hotspot/code_cache.h"

enum {
	FREE_SEGMENT = 0xff,
	HOP_LIMIT = 1 << 14,
	NORMAL_ENTRY_BCI = -1,
	FRAME_WORDS_LIMIT = 1 << 20,
};

bool op_hotspot_cache_is_understood(const struct op_hotspot_tables *tables)
{
	static const enum op_hotspot_field needed[] = {
		OP_HS_HEAP_MEMORY,    OP_HS_HEAP_SEGMAP,	 OP_HS_HEAP_SEGMENT_SHIFT,
		OP_HS_SPACE_LOW,      OP_HS_SPACE_HIGH,		 OP_HS_SPACE_LIMIT,
		OP_HS_BLOCK_SIZE,     OP_HS_BLOCK_USED,		 OP_HS_BLOB_NAME,
		OP_HS_BLOB_SIZE,      OP_HS_BLOB_FRAME_WORDS,	 OP_HS_BLOB_FRAME_COMPLETE,
		OP_HS_BLOB_CODE,      OP_HS_BLOB_CODE_END,	 OP_HS_NMETHOD_SIZE,
		OP_HS_NMETHOD_METHOD, OP_HS_NMETHOD_COMPILE_ID,	 OP_HS_NMETHOD_ENTRY_BCI,
		OP_HS_NMETHOD_STUBS,  OP_HS_NMETHOD_ORIGINAL_PC, OP_HS_NMETHOD_DEOPT,
	};
	static const enum op_hotspot_field several[] = { OP_HS_HEAPS, OP_HS_ARRAY_LENGTH,
							 OP_HS_ARRAY_DATA };

	return op_hotspot_has_all(tables, needed, OP_LENGTH(needed)) &&
	       op_hotspot_at(tables, OP_HS_NMETHOD_SIZE) <= OP_HOTSPOT_HEADER_LIMIT &&
	       (op_hotspot_has(tables, OP_HS_ONLY_HEAP) ||
		op_hotspot_has_all(tables, several, OP_LENGTH(several)));
}

static bool add_heap(struct op_hotspot_cache *cache, uint64_t address)
{
	const struct op_hotspot_tables *tables = cache->tables;
	uint64_t memory = address + op_hotspot_at(tables, OP_HS_HEAP_MEMORY);
	uint64_t segmap = address + op_hotspot_at(tables, OP_HS_HEAP_SEGMAP);

	if (!address)
		return false;
	struct op_hotspot_heap heap = {
		.address = address,
		.low = op_hotspot_fetch(tables, memory, OP_HS_SPACE_LOW),
		.limit = op_hotspot_fetch(tables, memory, OP_HS_SPACE_LIMIT),
		.segmap = op_hotspot_fetch(tables, segmap, OP_HS_SPACE_LOW),
		.segment_shift = op_hotspot_fetch(tables, address, OP_HS_HEAP_SEGMENT_SHIFT),
	};
	cache->heaps[cache->heap_count++] = heap;
	return heap.low && heap.segmap && heap.segment_shift >= 3 && heap.segment_shift <= 16;
}

bool op_hotspot_cache_open(struct op_hotspot_cache *cache, const struct op_hotspot_tables *tables)
{
	*cache = (struct op_hotspot_cache){ .tables = tables };
	if (op_hotspot_has(tables, OP_HS_ONLY_HEAP))
		return add_heap(cache, op_hotspot_fetch(tables, 0, OP_HS_ONLY_HEAP));
	uint64_t array = op_hotspot_fetch(tables, 0, OP_HS_HEAPS);
	uint64_t count = array ? op_hotspot_fetch(tables, array, OP_HS_ARRAY_LENGTH) : 0;
	if (!count || count > OP_HOTSPOT_HEAP_LIMIT)
		return false;
	uint64_t items = op_hotspot_fetch(tables, array, OP_HS_ARRAY_DATA);
	for (uint64_t i = 0; i < count; i++)
		if (!items || !add_heap(cache, op_memory_number(&tables->memory, items + 8 * i, 8)))
			return false;
	return true;
}

// The block that holds the address. Each segment's byte says how far back to look for its start.
static uint64_t find_block(const struct op_hotspot_tables *tables,
			   const struct op_hotspot_heap *heap, uint64_t address)
{
	uint64_t segment = (address - heap->low) >> heap->segment_shift;

	for (int hops = 0; hops < HOP_LIMIT; hops++) {
		uint8_t back;

		if (!op_memory_read(&tables->memory, heap->segmap + segment, &back, 1) ||
		    back == FREE_SEGMENT || back > segment)
			break;
		if (!back)
			return heap->low + (segment << heap->segment_shift);
		segment -= back;
	}
	return 0;
}

int64_t op_hotspot_blob_field(const struct op_hotspot_tables *tables,
			      const struct op_hotspot_blob *blob, enum op_hotspot_field field)
{
	return op_hotspot_get(tables, (struct op_bytes){ blob->header, blob->header_size }, field);
}

uint64_t op_hotspot_blob_place(const struct op_hotspot_tables *tables,
			       const struct op_hotspot_blob *blob, enum op_hotspot_field field)
{
	return op_hotspot_blob_field(tables, blob, field) +
	       (tables->fields[field].size == 8 ? 0 : blob->address);
}

static uint32_t code_offset(const struct op_hotspot_tables *tables,
			    const struct op_hotspot_blob *blob, enum op_hotspot_field field)
{
	uint64_t place = op_hotspot_blob_place(tables, blob, field);

	return place > blob->code_start && place <= blob->code_end ? place - blob->code_start : 0;
}

void op_hotspot_describe_method(const struct op_hotspot_tables *tables,
				struct op_hotspot_blob *blob)
{
	struct op_hotspot_layout *layout = &blob->layout;
	int64_t original_pc = op_hotspot_blob_field(tables, blob, OP_HS_NMETHOD_ORIGINAL_PC);

	blob->method = op_hotspot_blob_field(tables, blob, OP_HS_NMETHOD_METHOD);
	blob->compile_id = op_hotspot_blob_field(tables, blob, OP_HS_NMETHOD_COMPILE_ID);
	blob->tier = op_hotspot_blob_field(tables, blob, OP_HS_NMETHOD_TIER);
	blob->is_osr =
		op_hotspot_blob_field(tables, blob, OP_HS_NMETHOD_ENTRY_BCI) != NORMAL_ENTRY_BCI;
	if (blob->is_osr)
		layout->osr_entry = code_offset(tables, blob, OP_HS_NMETHOD_OSR_ENTRY);
	layout->stubs = code_offset(tables, blob, OP_HS_NMETHOD_STUBS);
	layout->deopt_handlers[0] = code_offset(tables, blob, OP_HS_NMETHOD_DEOPT);
	layout->deopt_handlers[1] = code_offset(tables, blob, OP_HS_NMETHOD_DEOPT_MH);
	layout->original_pc =
		original_pc >= 0 && original_pc < layout->frame_size ? original_pc : 0;
}

static bool read_blob(const struct op_hotspot_tables *tables, uint64_t block, uint64_t high,
		      struct op_hotspot_blob *blob)
{
	*blob = (struct op_hotspot_blob){ .address =
						  block + op_hotspot_at(tables, OP_HS_BLOCK_SIZE) };
	if (!block || blob->address >= high || !op_hotspot_fetch(tables, block, OP_HS_BLOCK_USED))
		return false;
	blob->header_size = OP_MIN(op_hotspot_at(tables, OP_HS_NMETHOD_SIZE), high - blob->address);
	if (!op_memory_read(&tables->memory, blob->address, blob->header, blob->header_size))
		return false;
	uint64_t size = op_hotspot_blob_field(tables, blob, OP_HS_BLOB_SIZE);
	int64_t words = op_hotspot_blob_field(tables, blob, OP_HS_BLOB_FRAME_WORDS);
	int64_t complete = op_hotspot_blob_field(tables, blob, OP_HS_BLOB_FRAME_COMPLETE);
	blob->code_start = op_hotspot_blob_place(tables, blob, OP_HS_BLOB_CODE);
	blob->code_end = op_hotspot_blob_place(tables, blob, OP_HS_BLOB_CODE_END);
	blob->layout.frame_size = words > 0 && words < FRAME_WORDS_LIMIT ? words * 8 : 0;
	blob->layout.frame_complete = OP_MAX(complete, 0);
	return size <= high - blob->address && blob->code_start > blob->address &&
	       blob->code_start < blob->code_end && blob->code_end <= blob->address + size;
}

bool op_hotspot_find_blob(const struct op_hotspot_cache *cache, uint64_t address,
			  struct op_hotspot_blob *blob)
{
	const struct op_hotspot_tables *tables = cache->tables;

	for (size_t i = 0; i < cache->heap_count; i++) {
		const struct op_hotspot_heap *heap = &cache->heaps[i];

		if (address < heap->low || address >= heap->limit)
			continue;
		uint64_t high = op_hotspot_fetch(
			tables, heap->address + op_hotspot_at(tables, OP_HS_HEAP_MEMORY),
			OP_HS_SPACE_HIGH);
		return address < high &&
		       read_blob(tables, find_block(tables, heap, address), high, blob) &&
		       address >= blob->code_start && address < blob->code_end;
	}
	return false;
}

bool op_hotspot_holds_compilation(const struct op_hotspot_tables *tables,
				  const struct op_memory_reader *memory, uint64_t blob,
				  uint32_t compile_id)
{
	uint8_t copy[OP_HOTSPOT_HEADER_LIMIT];
	uint64_t before = op_hotspot_at(tables, OP_HS_BLOCK_SIZE);
	uint64_t id = op_hotspot_at(tables, OP_HS_NMETHOD_COMPILE_ID);
	struct op_bytes block = { copy, before + id + sizeof(compile_id) };

	// A freed blob keeps its header while other code takes the rest of its block.
	return before < sizeof(copy) && id < sizeof(copy) && block.size <= sizeof(copy) &&
	       op_memory_read(memory, blob - before, copy, block.size) &&
	       op_hotspot_get(tables, block, OP_HS_BLOCK_USED) &&
	       !memcmp(copy + before + id, &compile_id, sizeof(compile_id));
}
