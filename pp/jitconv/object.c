#include "pp/jitconv/object.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>

#include "libop/base/io.h"
#include "libop/base/map.h"
#include "libop/base/text.h"

struct op_jo {
	int fd;
	Elf *elf;
	uint16_t machine;
	GElf_Shdr text;
	Elf_Data *symbols;
	size_t names; // the index of the symbols' string section
	op_jo_entries entries;
	struct op_map by_id;
	// The entries form a search tree whose roots are the middles of halves. This is the highest
	// end address in each one's subtree.
	uint64_t *reach;
};

struct search {
	uint64_t address;
	uint64_t time;
	const struct op_jo_entry *live;
	const struct op_jo_entry *first; // of all that ever held the address
};

static Elf *begin_elf(int fd)
{
	elf_version(EV_CURRENT);
	return elf_begin(fd, ELF_C_READ, NULL);
}

static Elf_Scn *find_section(Elf *elf, const char *wanted, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names))
		return NULL;
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, header)) {
		const char *name = elf_strptr(elf, names, header->sh_name);

		if (name && op_equal(name, wanted))
			return section;
	}
	return NULL;
}

bool op_jo_covers(int fd, uint64_t code_file_size)
{
	uint8_t start[OP_JO_TABLE_HEADER_SIZE];
	struct op_jo_coverage coverage;
	Elf *elf = begin_elf(fd);
	GElf_Shdr header;
	bool found = find_section(elf, OP_JO_TABLE_SECTION, &header);

	elf_end(elf);
	return found && op_read_at(fd, start, sizeof(start), header.sh_offset) == sizeof(start) &&
	       op_jo_table_get(op_cursor_over(start, sizeof(start)), &coverage, NULL) &&
	       coverage.length == code_file_size && !coverage.damaged;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is the logarithm of the count
static uint64_t index_reach(struct op_jo *object, size_t low, size_t high)
{
	if (low == high)
		return 0;

	size_t middle = low + (high - low) / 2;
	const struct op_jo_entry *entry = &object->entries.items[middle];
	uint64_t below = index_reach(object, low, middle);
	uint64_t above = index_reach(object, middle + 1, high);

	object->reach[middle] = OP_MAX(entry->address + entry->size, OP_MAX(below, above));
	return object->reach[middle];
}

static bool load(struct op_jo *object)
{
	struct op_jo_coverage coverage;
	GElf_Ehdr file_header;
	GElf_Shdr header;
	Elf_Data *table =
		elf_rawdata(find_section(object->elf, OP_JO_TABLE_SECTION, &header), NULL);

	object->symbols = elf_getdata(find_section(object->elf, ".symtab", &header), NULL);
	if (!table || !table->d_buf || !object->symbols || !object->symbols->d_buf ||
	    !gelf_getehdr(object->elf, &file_header) ||
	    !find_section(object->elf, ".text", &object->text) ||
	    !op_jo_table_get(op_cursor_over(table->d_buf, table->d_size), &coverage,
			     &object->entries))
		return false;
	object->names = header.sh_link;
	object->machine = file_header.e_machine;
	op_vector_each(entry, &object->entries) {
		if (entry->has_bytes && entry->offset + entry->size > object->text.sh_size)
			return false;
		op_map_put_pointer(&object->by_id, entry->id, entry);
	}
	object->reach = op_alloc(object->entries.count + 1, sizeof(*object->reach));
	index_reach(object, 0, object->entries.count);
	return true;
}

struct op_error *op_jo_open(int fd, const char *name, struct op_jo **object)
{
	op_auto(op_jo) struct op_jo *opened = op_new(struct op_jo);

	opened->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (opened->fd < 0)
		return op_error_sys(errno, "cannot open %s", name);
	opened->elf = begin_elf(opened->fd);
	if (!load(opened))
		return op_error_new("%s is damaged or is not a JIT object of this version; "
				    "remove it and run opjitconv",
				    name);
	*object = op_take(&opened);
	return NULL;
}

void op_jo_free(struct op_jo *object)
{
	if (!object)
		return;
	elf_end(object->elf);
	op_descriptor_cleanup(&object->fd);
	op_vector_cleanup(&object->entries);
	op_map_cleanup(&object->by_id);
	free(object->reach);
	free(object);
}

int op_jo_descriptor(const struct op_jo *object)
{
	return object->fd;
}

uint16_t op_jo_machine(const struct op_jo *object)
{
	return object->machine;
}

const op_jo_entries *op_jo_table(const struct op_jo *object)
{
	return &object->entries;
}

const struct op_jo_entry *op_jo_find_id(const struct op_jo *object, uint64_t id)
{
	return op_map_get_pointer(&object->by_id, id);
}

static void consider(struct search *search, const struct op_jo_entry *entry)
{
	if (search->address - entry->address >= entry->size)
		return;
	if (!search->first || entry->time < search->first->time)
		search->first = entry;
	if (entry->time <= search->time &&
	    (search->time < entry->end_time || entry->end_time == OP_JO_NEVER) &&
	    (!search->live || entry->size < search->live->size))
		search->live = entry;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is the logarithm of the count
static void search_tree(const struct op_jo *object, size_t low, size_t high, struct search *search)
{
	size_t middle = low + (high - low) / 2;

	if (low == high || object->reach[middle] <= search->address)
		return;
	search_tree(object, low, middle, search);
	if (object->entries.items[middle].address <= search->address) {
		consider(search, &object->entries.items[middle]);
		search_tree(object, middle + 1, high, search);
	}
}

const struct op_jo_entry *op_jo_find_address(const struct op_jo *object, uint64_t address,
					     uint64_t time)
{
	struct search search = { .address = address, .time = time };

	search_tree(object, 0, object->entries.count, &search);
	if (search.first && time < search.first->time &&
	    (search.first->flags & (OP_CODE_REPLAYED | OP_CODE_LATE)))
		return search.first;
	return search.live;
}

const char *op_jo_name(const struct op_jo *object, const struct op_jo_entry *entry)
{
	const char *name = NULL;
	GElf_Sym symbol;

	if (entry->symbol <= INT32_MAX && gelf_getsym(object->symbols, (int)entry->symbol, &symbol))
		name = elf_strptr(object->elf, object->names, symbol.st_name);
	return name ? name : "";
}

struct op_error *op_jo_read_code(const struct op_jo *object, const struct op_jo_entry *entry,
				 struct op_buffer *code)
{
	op_buffer_clear(code);
	if (!entry->has_bytes)
		return op_error_new("its machine code was not recorded");

	uint8_t *room = op_buffer_room(code, entry->size);

	if (!room)
		op_out_of_memory();
	if (op_read_at(object->fd, room, entry->size, object->text.sh_offset + entry->offset) !=
	    (ssize_t)entry->size)
		return op_error_new("its JIT object is cut short; remove it and run opjitconv");
	code->size = entry->size;
	return NULL;
}
