#include "libop/image/modules.h"

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/hash.h"
#include "libop/image/kallsyms.h"

enum {
	SMALLEST_PAGE = 4096,
	FUNCTION_LIMIT = 1 << 20, // a longer gap between two symbols is not one function
	REMOVAL_LIMIT = 4096,
	BACK_OFF_LIMIT = 6, // doublings of the pause between scans that find nothing
	LIST_LIMIT = 4 << 20,
};

struct listed {
	uint64_t address;
	const char *module;
	struct op_module_symbol *symbol; // NULL for data, which only ends the code before it
	size_t order;
};

static struct op_module_symbol *new_symbol(const char *name, const char *module)
{
	size_t length = strnlen(name, OP_KERNEL_NAME_SIZE - 1);
	struct op_module_symbol *symbol = op_alloc(1, sizeof(*symbol) + length + 1);

	symbol->module = module;
	memcpy(symbol->name, name, length);
	return symbol;
}

static void discard(struct op_modules *modules, const struct op_range *range)
{
	free(op_module_symbol_of(range));
	op_ranges_remove(&modules->symbols, range->start);
}

static void discard_if(struct op_modules *modules, bool (*test)(const struct op_module_symbol *))
{
	const struct op_range *range;

	for (uint64_t at = 0; (range = op_ranges_next(&modules->symbols, at));) {
		at = range->end;
		if (test(op_module_symbol_of(range)))
			discard(modules, range);
	}
}

static bool is_scanned(const struct op_module_symbol *symbol)
{
	return !symbol->announced;
}

static bool is_removed(const struct op_module_symbol *symbol)
{
	return symbol->removed;
}

// Takes the symbol. What was in its way has gone, unless the kernel announced it and not its end.
static void place(struct op_modules *modules, uint64_t start, uint64_t end,
		  struct op_module_symbol *symbol)
{
	for (const struct op_range *old;
	     start < end && (old = op_ranges_overlap(&modules->symbols, start, end));) {
		const struct op_module_symbol *other = op_module_symbol_of(old);

		if (!symbol->announced && other->announced && !other->removed)
			end = old->start;
		else
			discard(modules, old);
	}
	if (start < end)
		op_ranges_insert(&modules->symbols,
				 (struct op_range){ start, end, (uintptr_t)symbol });
	else
		free(symbol);
}

// Of the symbols at one address, the first function comes last.
static int compare_listed(const void *left, const void *right)
{
	const struct listed *a = left;
	const struct listed *b = right;

	if (a->address != b->address)
		return OP_COMPARE(a->address, b->address);
	return !a->symbol != !b->symbol ? OP_COMPARE(!b->symbol, !a->symbol) :
					  OP_COMPARE(b->order, a->order);
}

// The list has no sizes. A module's last function is trusted only to the end of its page, since
// what follows may be loaded later.
static uint64_t end_of(const struct listed *item, const struct listed *next)
{
	uint64_t page_end = (item->address | (SMALLEST_PAGE - 1)) + 1;

	if (!next)
		return page_end;
	if (next->module == item->module && next->address - item->address <= FUNCTION_LIMIT)
		return next->address;
	return OP_MIN(page_end, next->address);
}

static void scan(struct op_modules *modules)
{
	op_auto(op_kallsyms) struct op_kallsyms reader = { 0 };
	op_auto(op_vector) OP_VECTOR(struct listed) list = { 0 };
	op_auto(op_error) struct op_error *error = op_kallsyms_open(&reader, modules->root);

	if (error)
		return;
	discard_if(modules, is_scanned);
	for (struct op_kallsyms_line line; op_kallsyms_next(&reader, &line);) {
		// aarch64 marks code and data with "$x" and "$d".
		if (!line.module || !line.address || line.name[0] == '$')
			continue;
		const char *module = op_intern_string(&modules->names, line.module);
		op_vector_push(&list,
			       (struct listed){ line.address, module,
						line.is_code ? new_symbol(line.name, module) : NULL,
						list.count });
	}
	op_vector_sort(&list, compare_listed);
	op_vector_each(item, &list)
		if (item->symbol)
			place(modules, item->address,
			      end_of(item, item == &op_vector_last(&list) ? NULL : item + 1),
			      item->symbol);
}

// Covers each module's name and address, and not its use count. 0 if the kernel has no modules.
static uint64_t hash_list(int root)
{
	op_auto(op_buffer) struct op_buffer list = { 0 };
	op_auto(op_error) struct op_error *error =
		op_read_file(root, "proc/modules", LIST_LIMIT, &list);
	op_auto_free char *text = op_strdup(error ? "" : op_buffer_as_text(&list));
	uint64_t hash = 0;

	for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;) {
		const char *address = strstr(line, " 0x");

		hash += op_hash(line, strcspn(line, " ")) ^
			(address ? strtoull(address, NULL, 16) : 0);
	}
	return hash;
}

// A new module may lie where an old one did, and then no address is unknown.
static bool list_changed(struct op_modules *modules, uint64_t now)
{
	uint64_t before = modules->list_hash;

	if (now >= modules->next_check) {
		modules->next_check = now + OP_SECOND;
		modules->list_hash = hash_list(modules->root);
	}
	return modules->list_hash != before;
}

const struct op_range *op_modules_find(struct op_modules *modules, uint64_t address)
{
	const struct op_range *range = op_ranges_find(&modules->symbols, address);
	uint64_t now = op_now();

	if (range && op_module_symbol_of(range)->announced && !op_module_symbol_of(range)->removed)
		return range;
	if (!list_changed(modules, now) && (range || now < modules->next_scan))
		return range;
	scan(modules);
	range = op_ranges_find(&modules->symbols, address);
	modules->vain_scans = range ? 0 : OP_MIN(modules->vain_scans + 1, BACK_OFF_LIMIT);
	modules->next_scan = now + (OP_SECOND << modules->vain_scans);
	return range;
}

void op_modules_add(struct op_modules *modules, uint64_t address, uint64_t size, const char *name,
		    const char *module)
{
	struct op_module_symbol *symbol =
		new_symbol(name, op_intern_string(&modules->names, module));

	symbol->announced = true;
	place(modules, address, address + size, symbol);
}

void op_modules_remove(struct op_modules *modules, uint64_t address)
{
	if (++modules->removals > REMOVAL_LIMIT) {
		discard_if(modules, is_removed);
		modules->removals = 0;
	}
	const struct op_range *range = op_ranges_find(&modules->symbols, address);
	if (range && range->start == address)
		op_module_symbol_of(range)->removed = true;
}

void op_modules_cleanup(struct op_modules *modules)
{
	op_ranges_each(range, &modules->symbols)
		free(op_module_symbol_of(range));
	op_ranges_cleanup(&modules->symbols);
	op_intern_cleanup(&modules->names);
}
