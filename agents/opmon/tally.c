#include "agents/opmon/tally.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { SLOT_BITS = 19, SLOT_COUNT = 1 << SLOT_BITS, PROBE_LIMIT = 256, ADDRESS_BITS = 48 };

#define ADDRESS_MASK ((UINT64_C(1) << ADDRESS_BITS) - 1)

struct slot {
	_Atomic uint64_t key; // the module's id, above the address
	_Atomic uint64_t count;
};

// Only the pages in use take memory.
struct table {
	_Atomic uint64_t lost;
	_Atomic bool has_waiting;
	_Atomic size_t used_count;
	_Atomic uint32_t used[SLOT_COUNT]; // indexes plus 1, or 0 while being written
	struct slot slots[SLOT_COUNT];
};

struct op_tally {
	const struct op_own_modules *modules;
	struct table *table;
	char selection[];
};

static struct table *map_table(void *place)
{
	return mmap(place, sizeof(struct table), PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (place ? MAP_FIXED : 0), -1, 0);
}

struct op_tally *op_tally_new(const struct op_own_modules *modules, const char *selection)
{
	size_t size = strlen(selection) + 1;
	struct op_tally *tally = malloc(sizeof(*tally) + size);

	if (!tally || (tally->table = map_table(NULL)) == MAP_FAILED) {
		free(tally);
		return NULL;
	}
	tally->modules = modules;
	memcpy(tally->selection, selection, size);
	return tally;
}

void op_tally_free(struct op_tally *tally)
{
	if (tally)
		munmap(tally->table, sizeof(*tally->table));
	free(tally);
}

void op_tally_clear(struct op_tally *tally)
{
	// Unlike madvise(), this also works on memory that the program has locked.
	if (map_table(tally->table) == MAP_FAILED)
		memset(tally->table, 0, sizeof(*tally->table));
}

static void add(struct table *table, uint64_t module, uintptr_t address, uint64_t count)
{
	uint64_t key = module << ADDRESS_BITS | address;
	size_t index = key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS);

	for (int i = 0; i < PROBE_LIMIT && address && address <= ADDRESS_MASK; i++) {
		struct slot *slot = &table->slots[index];
		uint64_t found = 0;

		if (atomic_compare_exchange_strong(&slot->key, &found, key))
			table->used[table->used_count++] = index + 1;
		if (!found || found == key) {
			slot->count += count;
			return;
		}
		index = (index + 1) % SLOT_COUNT;
	}
	table->lost += count;
}

void op_tally_add(struct op_tally *tally, uintptr_t address, uint32_t count)
{
	const struct op_own_module *module = op_own_modules_find(tally->modules, address);

	add(tally->table, module ? module->image.id : 0, address, count);
	if (!module)
		tally->table->has_waiting = true;
}

static struct slot *used_slot(struct table *table, size_t position)
{
	uint32_t index = table->used[position];

	return index ? &table->slots[index - 1] : NULL;
}

void op_tally_settle(struct op_tally *tally)
{
	struct table *table = tally->table;
	size_t count = atomic_exchange(&table->has_waiting, false) ? table->used_count : 0;

	for (size_t i = 0; i < count; i++) {
		struct slot *slot = used_slot(table, i);
		const struct op_own_module *module;

		if (slot && slot->count && slot->key <= ADDRESS_MASK &&
		    (module = op_own_modules_find(tally->modules, slot->key)))
			add(table, module->image.id, slot->key, atomic_exchange(&slot->count, 0));
	}
}

static bool has_name(const struct op_own_module *module, const char *word, size_t length)
{
	const char *slash = memrchr(word, '/', length);
	const char *real = strrchr(module->image.path, '/');
	const char *names[] = { module->name, real ? real + 1 : module->name };

	if (slash) {
		length -= slash + 1 - word;
		word = slash + 1;
	}
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		if (strlen(names[i]) == length && !memcmp(names[i], word, length))
			return true;
	return false;
}

static bool is_selected(const struct op_tally *tally, const struct op_own_module *module)
{
	if (!strcmp(tally->selection, "ALL"))
		return true;
	for (const char *word = tally->selection; module && *word;) {
		size_t length = strcspn(word, ":");

		if (has_name(module, word, length))
			return true;
		word += length + (word[length] == ':');
	}
	return false;
}

static void put_hit(const struct op_tally *tally, struct op_buffer *items, struct op_hit hit)
{
	if (hit.module)
		hit.name = hit.module->is_program ? "" : hit.module->name;
	if (is_selected(tally, hit.module))
		op_buffer_add(items, &hit, sizeof(hit));
}

bool op_tally_take(struct op_tally *tally, struct op_hits *hits)
{
	const struct op_own_modules *modules = tally->modules;
	struct table *table = tally->table;
	struct op_buffer items = { 0 };
	size_t count;

	op_tally_settle(tally);
	// The program, and a module that was asked for by name, get a file even without samples.
	for (size_t i = 0; i < modules->count; i++)
		if (modules->items[i].is_program || strcmp(tally->selection, "ALL") != 0)
			put_hit(tally, &items, (struct op_hit){ .module = &modules->items[i] });
	count = table->used_count;
	for (size_t i = 0; i < count; i++) {
		struct slot *slot = used_slot(table, i);
		struct op_hit hit = { .span = 1 };

		if (!slot || !(hit.count = atomic_exchange(&slot->count, 0)))
			continue;
		hit.address = slot->key & ADDRESS_MASK;
		if (slot->key > ADDRESS_MASK)
			hit.module = &modules->items[(slot->key >> ADDRESS_BITS) - 1];
		put_hit(tally, &items, hit);
	}
	*hits = (struct op_hits){ .items = (struct op_hit *)items.data,
				  .count = items.size / sizeof(struct op_hit),
				  .lost = atomic_exchange(&table->lost, 0) };
	return !items.failed;
}
