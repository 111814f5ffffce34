#include "libop/image/debug_files.h"

#include <limits.h>
#include <zlib.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/image/relocatable.h"
#include "libop/image/sections.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define ANY_OWNER ((uid_t)-1)
#define CRC_SIZE_LIMIT (UINT64_C(4) << 30)
#define QUICK_CRC_SIZE_LIMIT (UINT64_C(128) << 20) // while samples wait to be unwound

enum { LINK_LIMIT = PATH_MAX + OP_BUILD_ID_LIMIT, CRC_STEP = 256 << 10 };

struct wanted {
	const struct op_debug_search *search;
	struct op_bytes build_id;
	uid_t owner; // of the binary, whose debug file may be that user's; or ANY_OWNER
	bool has_crc;
	uint32_t crc;
};

bool op_elf_has_dwarf(const struct op_elf *elf)
{
	GElf_Shdr section;

	return op_section_named(elf, ".debug_info", &section) ||
	       op_section_named(elf, ".zdebug_info", &section);
}

bool op_elf_has_code(const struct op_elf *elf)
{
	op_section_each(section, elf)
		if (section.header.sh_flags & SHF_EXECINSTR && section.header.sh_type == SHT_NOBITS)
			return false;
	return true;
}

// The contents of a section that names another file; empty if there is none.
static struct op_cursor read_link(const struct op_elf *elf, const char *name,
				  struct op_buffer *contents)
{
	GElf_Shdr section;

	if (op_section_named(elf, name, &section) && section.sh_size <= LINK_LIMIT)
		op_elf_read_table(elf, section.sh_offset, section.sh_size, contents);
	return op_cursor_over(contents->data, contents->size);
}

// The file name in .gnu_debuglink, or NULL. The caller frees it.
static char *read_debuglink(const struct op_elf *elf, uint32_t *crc)
{
	op_auto(op_buffer) struct op_buffer contents = { 0 };
	struct op_cursor link = read_link(elf, ".gnu_debuglink", &contents);
	const char *name = op_cursor_string(&link);

	op_cursor_take(&link, (link.left - contents.size) & 3);
	*crc = op_cursor_u32(&link);
	return link.failed || !*name || strchr(name, '/') ? NULL : op_strdup(name);
}

static bool has_crc(const struct op_elf *elf, const struct wanted *wanted)
{
	op_auto_free uint8_t *block = op_alloc(CRC_STEP, 1);
	struct op_image_info file = { 0 };
	uLong crc = 0;

	op_elf_identify(elf, &file);
	if (file.size > (wanted->search->section ? QUICK_CRC_SIZE_LIMIT : CRC_SIZE_LIMIT))
		return false;
	for (uint64_t at = 0; at < file.size; at += CRC_STEP)
		crc = crc32(crc, block, op_elf_read_offset(elf, at, block, CRC_STEP));
	return crc == wanted->crc;
}

static bool matches(const struct op_elf *elf, const struct wanted *wanted)
{
	GElf_Shdr section;

	if (wanted->search->section && !op_section_named(elf, wanted->search->section, &section))
		return false;
	// A link may name the stripped binary itself.
	if (!op_section_named(elf, ".symtab", &section) && !op_elf_has_dwarf(elf) &&
	    !op_section_named(elf, ".debug_str", &section))
		return false;
	// Unlike the CRC, a build-id survives dwz and compression, and needs no pass over the file.
	if (wanted->build_id.size && op_elf_build_id(elf).size)
		return op_elf_has_build_id(elf, wanted->build_id);
	return wanted->has_crc && has_crc(elf, wanted);
}

static struct op_elf *try_path(const struct wanted *wanted, int root, const char *path)
{
	op_auto(op_elf) struct op_elf *elf = NULL;
	op_auto_close int fd = -1;
	struct stat status;
	op_auto(op_error) struct op_error *error =
		root < 0 ? op_open_regular(AT_FDCWD, path, 0, &fd, &status) :
			   op_open_regular_in_root(root, path, 0, &fd, &status);

	const char *prefix = root < 0 ? NULL : wanted->search->root_name;

	// Anyone can copy a build-id, and put a file in /tmp or in a namespace of their own. A root
	// with a name is one that our user chose.
	if (error ||
	    !(prefix || wanted->owner == ANY_OWNER || op_is_trusted_file(&status, wanted->owner)))
		return NULL;
	op_auto_free char *name = op_format("%s%s", prefix ?: "", path);
	error = op_elf_open_fd(op_take_fd(&fd), name, &elf);
	return !error && matches(elf, wanted) ? op_take(&elf) : NULL;
}

static struct op_elf *try_all(const struct wanted *wanted, const op_strings *paths)
{
	const struct op_debug_search *search = wanted->search;
	struct op_elf *found = NULL;

	for (size_t i = 0; search->root >= 0 && !found && i < paths->count; i++)
		found = try_path(wanted, search->root, paths->items[i]);
	for (size_t i = 0; !found && i < paths->count; i++)
		found = try_path(wanted, -1, paths->items[i]);
	if (found || !search->fetch || !wanted->build_id.size)
		return found;
	op_auto_free char *fetched = search->fetch(wanted->build_id);
	struct wanted cached = *wanted;

	cached.owner = ANY_OWNER;
	return fetched ? try_path(&cached, -1, fetched) : NULL;
}

static char *build_id_name(struct op_bytes id)
{
	op_auto(op_buffer) struct op_buffer text = { 0 };

	for (size_t i = 0; i < id.size; i++)
		op_buffer_printf(&text, "%02x", id.data[i]);
	return op_format("%s.debug", op_buffer_as_text(&text));
}

char *op_debug_installed_path(struct op_bytes build_id)
{
	op_auto_free char *name = build_id_name(build_id);

	return op_format(DEBUG_ROOT "/.build-id/%.2s/%s", name, name + 2);
}

// With its final slash, or "".
static char *directory_of(const char *path)
{
	return op_strndup(path, op_basename(path) - path);
}

static void add_build_id_paths(op_strings *paths, struct op_bytes id, const char *directory)
{
	op_auto_free char *name = build_id_name(id);

	if (id.size < 2)
		return;
	op_vector_push(paths, op_format("%s.debug/%s", directory, name));
	op_vector_push(paths, op_debug_installed_path(id));
}

static struct op_elf *find_split(const struct op_elf *elf, struct op_bytes build_id,
				 const struct op_debug_search *search)
{
	struct wanted wanted = { search, build_id, .owner = elf ? op_elf_owner(elf) : ANY_OWNER };
	op_auto(op_strings) op_strings paths = { 0 };
	op_auto_free char *directory = directory_of(search->path);
	op_auto_free char *link = elf ? read_debuglink(elf, &wanted.crc) : NULL;

	wanted.has_crc = link;
	add_build_id_paths(&paths, build_id, directory);
	if (link) {
		op_vector_push(&paths, op_format("%s.debug/%s", directory, link));
		if (!op_equal(link, op_basename(search->path)))
			op_vector_push(&paths, op_format("%s%s", directory, link));
		op_vector_push(&paths, op_format(DEBUG_ROOT "/%s%s", directory, link));
	}
	struct op_elf *found = try_all(&wanted, &paths);
	if (found)
		op_error_free(op_relocatable_link(&found));
	return found;
}

// dwz moves what several files have in common to one that .gnu_debugaltlink names.
static void attach_shared(struct op_elf *elf, const struct op_debug_search *search)
{
	op_auto(op_buffer) struct op_buffer contents = { 0 };
	op_auto(op_strings) op_strings paths = { 0 };
	struct op_cursor link = read_link(elf, ".gnu_debugaltlink", &contents);
	const char *path = op_cursor_string(&link);
	struct wanted wanted = { search, op_cursor_take(&link, link.left),
				 .owner = op_elf_owner(elf) };

	if (link.failed || search->section || wanted.build_id.size > OP_BUILD_ID_LIMIT)
		return;
	const char *inside = op_after_prefix(op_elf_name(elf), search->root_name ?: "");
	op_auto_free char *beside = directory_of(inside ?: op_elf_name(elf));
	op_auto_free char *directory = directory_of(search->path);
	add_build_id_paths(&paths, wanted.build_id, directory);
	op_vector_push(&paths, op_format("%s%s", *path == '/' ? "" : beside, path));
	// A relative path starts where the file really is, and we may have come through a link.
	const char *in_store = strstr(path, ".dwz/");
	if (in_store)
		op_vector_push(&paths, op_format(DEBUG_ROOT "/%s", in_store));
	op_elf_attach(elf, OP_ELF_SHARED_DEBUG, try_all(&wanted, &paths));
}

void op_debug_attach(struct op_elf *elf, const struct op_debug_search *search)
{
	struct op_elf *holder =
		op_elf_has_dwarf(elf) ? elf : find_split(elf, op_elf_build_id(elf), search);

	if (holder)
		attach_shared(holder, search);
	if (holder != elf)
		op_elf_attach(elf, OP_ELF_SPLIT_DEBUG, holder);
}

struct op_elf *op_debug_open(struct op_bytes build_id, const struct op_debug_search *search)
{
	struct op_elf *found = find_split(NULL, build_id, search);

	if (found)
		attach_shared(found, search);
	return found;
}

bool op_debug_is_installed(const struct op_elf *elf)
{
	const struct op_elf *debug = op_elf_companion(elf, OP_ELF_SPLIT_DEBUG);
	struct op_image_info file = { 0 };
	struct stat ours;

	if (!debug || !op_after_prefix(op_elf_name(debug), DEBUG_ROOT "/.build-id/"))
		return false;
	// The same name may have been opened in a container's root.
	op_elf_identify(debug, &file);
	return !stat(op_elf_name(debug), &ours) && ours.st_dev == file.device &&
	       ours.st_ino == file.inode;
}

char *op_debug_copy_name(const struct op_elf *elf, const struct op_elf *companion)
{
	uint32_t crc;

	if (companion == op_elf_companion(elf, OP_ELF_SPLIT_DEBUG) &&
	    (op_elf_build_id(elf).size < 2 || !op_elf_build_id(companion).size))
		return read_debuglink(elf, &crc) ?: op_strdup(op_basename(op_elf_name(companion)));
	return build_id_name(op_elf_build_id(companion));
}
