#include "agents/common/modules.h"

#include <errno.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "libop/base/clock.h"

#define DELETED " (deleted)"

struct walk {
	struct op_own_modules *modules;
	size_t visited;
	bool changed;
};

static size_t round_up(size_t size, size_t unit)
{
	return (size + unit - 1) / unit * unit;
}

static void find_build_id(struct op_own_module *module, const ElfW(Phdr) * notes)
{
	const uint8_t *bytes = (const uint8_t *)(module->bias + notes->p_vaddr);
	size_t unit = notes->p_align == 8 ? 8 : 4;
	ElfW(Nhdr) note;

	for (size_t at = 0; at + sizeof(note) <= notes->p_filesz;) {
		memcpy(&note, bytes + at, sizeof(note));
		size_t name = at + sizeof(note);
		size_t value = round_up(name + note.n_namesz, unit);

		if (value + note.n_descsz > notes->p_filesz)
			return;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof("GNU") &&
		    !memcmp(bytes + name, "GNU", sizeof("GNU")) &&
		    note.n_descsz <= OP_BUILD_ID_LIMIT) {
			memcpy(module->build_id, bytes + value, note.n_descsz);
			module->image.build_id =
				(struct op_bytes){ module->build_id, note.n_descsz };
			return;
		}
		at = round_up(value + note.n_descsz, unit);
	}
}

// A tool that rewrites binaries can leave a note's header pointing at nothing.
static bool is_mapped(const struct dl_phdr_info *info, const ElfW(Phdr) * part)
{
	for (const ElfW(Phdr) *load = info->dlpi_phdr; load < info->dlpi_phdr + info->dlpi_phnum;
	     load++)
		if (load->p_type == PT_LOAD && load->p_flags & PF_R &&
		    part->p_vaddr >= load->p_vaddr &&
		    part->p_vaddr + part->p_filesz <= load->p_vaddr + load->p_filesz)
			return true;
	return false;
}

static void read_headers(struct op_own_module *module, const struct dl_phdr_info *info)
{
	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *header = &info->dlpi_phdr[i];
		uintptr_t start = module->bias + header->p_vaddr;

		if (header->p_type == PT_NOTE && is_mapped(info, header))
			find_build_id(module, header);
		if (header->p_type != PT_LOAD)
			continue;
		if (start == getauxval(AT_SYSINFO_EHDR))
			module->image.kind = OP_IMAGE_VDSO;
		bool is_code = header->p_flags & PF_X;
		size_t *count = is_code ? &module->segment_count : &module->data_segment_count;
		if (*count == OP_OWN_SEGMENT_LIMIT)
			continue;
		(is_code ? module->segments : module->data_segments)[(*count)++] =
			(struct op_own_segment){ start, start + header->p_memsz, header->p_offset,
						 (header->p_flags & PF_R ? PROT_READ : 0) |
							 (header->p_flags & PF_W ? PROT_WRITE : 0) |
							 (is_code ? PROT_EXEC : 0) };
	}
}

static bool read_link(const char *link, char path[PATH_MAX])
{
	ssize_t length = readlink(link, path, PATH_MAX - 1);

	path[length > 0 ? length : 0] = '\0';
	return length > 0;
}

// The kernel's name for the file holds even if the loader's is relative to a directory since left.
static void find_path(struct op_own_module *module, const char *given)
{
	const struct op_own_segment *code = module->segments;
	size_t page = getauxval(AT_PAGESZ);
	char link[64];

	snprintf(link, sizeof(link), "/proc/self/map_files/%" PRIxPTR "-%zx",
		 code->start / page * page, round_up(code->end, page));
	if (read_link(link, module->path_text) ||
	    (module->is_program && read_link("/proc/self/exe", module->path_text)))
		return;
	if (module->is_program && getauxval(AT_EXECFN))
		given = (const char *)getauxval(AT_EXECFN);
	if (!realpath(given, module->path_text))
		snprintf(module->path_text, PATH_MAX, "%s", given);
}

static void identify_file(struct op_own_module *module)
{
	size_t length = strlen(module->path_text);
	struct stat status;

	// What has its path now is another file.
	if (length > strlen(DELETED) &&
	    !strcmp(module->path_text + length - strlen(DELETED), DELETED)) {
		module->path_text[length - strlen(DELETED)] = '\0';
	} else if (!stat(module->path_text, &status)) {
		module->image.device = status.st_dev;
		module->image.inode = status.st_ino;
		module->image.size = status.st_size;
		module->image.modified = op_from_timespec(status.st_mtim);
	}
}

static void describe(struct op_own_module *module, const char *given)
{
	if (module->image.kind == OP_IMAGE_VDSO) {
		strcpy(module->path_text, "[vdso]");
	} else {
		find_path(module, given);
		identify_file(module);
	}
	const char *path = *given ? given : module->path_text;
	const char *slash = strrchr(path, '/');
	snprintf(module->name_text, sizeof(module->name_text), "%.*s", NAME_MAX,
		 slash ? slash + 1 : path);
	module->name = module->name_text;
	module->image.path = module->path_text;
}

static bool is_same(const struct op_own_module *known, const struct op_own_module *found)
{
	const struct op_image_info *a = &known->image;
	const struct op_image_info *b = &found->image;

	if (known->bias != found->bias || strcmp(a->path, b->path) ||
	    a->build_id.size != b->build_id.size ||
	    memcmp(known->segments, found->segments, sizeof(known->segments)))
		return false;
	if (a->build_id.size)
		return !memcmp(known->build_id, found->build_id, a->build_id.size);
	// A file that was deleted while it stayed loaded has no inode to compare.
	return (known->loaded && !b->inode) || (a->device == b->device && a->inode == b->inode &&
						a->size == b->size && a->modified == b->modified);
}

static void add(struct op_own_modules *modules, const struct dl_phdr_info *info, bool is_program)
{
	size_t count = modules->count;
	struct op_own_module *found = &modules->items[count];

	memset(found, 0, offsetof(struct op_own_module, name_text));
	found->image.id = count + 1;
	found->bias = info->dlpi_addr;
	found->is_program = is_program;
	read_headers(found, info);
	if (!found->segment_count)
		return;
	describe(found, info->dlpi_name ? info->dlpi_name : "");
	for (struct op_own_module *known = modules->items; known < found; known++)
		if (is_same(known, found)) {
			known->seen = modules->refreshes;
			return;
		}
	if (count == OP_OWN_MODULE_LIMIT) {
		modules->dropped++;
		return;
	}
	found->seen = modules->refreshes;
	modules->count = count + 1;
}

static int visit(struct dl_phdr_info *info, size_t size, void *context)
{
	struct walk *walk = context;
	struct op_own_modules *modules = walk->modules;
	bool first = !walk->visited++;

	(void)size;
	if (first) {
		if (modules->refreshes && modules->changes == info->dlpi_adds + info->dlpi_subs)
			return 1;
		modules->changes = info->dlpi_adds + info->dlpi_subs;
		modules->refreshes++;
		modules->dropped = 0;
		walk->changed = true;
	}
	add(modules, info, first);
	return 0;
}

// Only the pages in use take memory. The spare item holds a module while it is compared.
static bool reserve(struct op_own_modules *modules)
{
	void *items =
		mmap(NULL, (OP_OWN_MODULE_LIMIT + 1) * sizeof(*modules->items),
		     PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (items == MAP_FAILED)
		return false;
	modules->items = items;
	return true;
}

bool op_own_modules_refresh(struct op_own_modules *modules)
{
	struct walk walk = { .modules = modules };
	int saved = errno;

	if (modules->items || reserve(modules))
		dl_iterate_phdr(visit, &walk);
	// The unloaded go first, so that no two ever claim one address.
	for (size_t i = 0; walk.changed && i < modules->count; i++)
		if (modules->items[i].seen != modules->refreshes)
			modules->items[i].loaded = false;
	for (size_t i = 0; walk.changed && i < modules->count; i++)
		if (modules->items[i].seen == modules->refreshes)
			modules->items[i].loaded = true;
	errno = saved;
	return walk.changed;
}

bool op_own_module_offset(const struct op_own_module *module, uintptr_t address, uint64_t *offset)
{
	for (size_t i = 0; i < module->segment_count; i++) {
		const struct op_own_segment *segment = &module->segments[i];

		if (address >= segment->start && address < segment->end) {
			*offset = segment->offset + (address - segment->start);
			return true;
		}
	}
	return false;
}

const struct op_own_module *op_own_modules_find(const struct op_own_modules *modules,
						uintptr_t address)
{
	size_t count = modules->count;
	uint64_t offset;

	for (size_t i = 0; i < count; i++)
		if (modules->items[i].loaded &&
		    op_own_module_offset(&modules->items[i], address, &offset))
			return &modules->items[i];
	return NULL;
}
