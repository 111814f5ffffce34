#include "libop/image/elf.h"

#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/io.h"
#include "libop/image/sections.h"

struct op_elf {
	char *name;
	int fd; // -1 if the image is in memory
	struct stat status;
	char *memory;
	size_t memory_size;
	bool outline;

	Elf *handle;
	GElf_Ehdr header;
	OP_VECTOR(struct op_elf_segment) segments;
	uint8_t build_id[OP_BUILD_ID_LIMIT];
	size_t build_id_size;
	struct op_elf *companions[OP_ELF_COMPANIONS];
};

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

Elf *op_elf_new_handle(const struct op_elf *elf)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_libelf);
	return elf->memory ? elf_memory(elf->memory, elf->memory_size) :
			     elf_begin(elf->fd, ELF_C_READ, NULL);
}

size_t op_elf_read_offset(const struct op_elf *elf, uint64_t offset, void *data, size_t size)
{
	if (!elf->memory) {
		ssize_t got = op_read_at(elf->fd, data, size, offset);

		return OP_MAX(got, 0);
	}
	if (offset >= elf->memory_size)
		return 0;
	size = OP_MIN(size, elf->memory_size - offset);
	memcpy(data, elf->memory + offset, size);
	return size;
}

// libelf allocates for every section at once, so a count in the millions must not reach it.
static struct op_error *check_header(const struct op_elf *elf)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;
	const unsigned char *ident = header.wide.e_ident;

	if (op_elf_read_offset(elf, 0, &header, sizeof(header)) != sizeof(header) ||
	    memcmp(ident, ELFMAG, SELFMAG) != 0)
		return op_error_new("%s is not an ELF file", elf->name);
	if (ident[EI_DATA] != ELFDATA2LSB)
		return op_error_new("%s is not for a little-endian CPU", elf->name);
	if (ident[EI_CLASS] == ELFCLASS64 ? header.wide.e_shoff && !header.wide.e_shnum :
					    header.narrow.e_shoff && !header.narrow.e_shnum)
		return op_error_new("%s has more sections than the limit of %d", elf->name,
				    SHN_LORESERVE - 1);
	return NULL;
}

static void read_build_id(struct op_elf *elf, uint64_t offset, uint64_t size, uint64_t alignment)
{
	op_auto(op_buffer) struct op_buffer notes = { 0 };

	op_elf_read_table(elf, offset, OP_MIN(size, OP_ELF_NOTES_LIMIT), &notes);
	struct op_bytes id = op_notes_build_id(op_buffer_bytes(&notes), alignment);
	if (id.size)
		memcpy(elf->build_id, id.data, id.size);
	elf->build_id_size = id.size;
}

static struct op_error *read_headers(struct op_elf *elf)
{
	OP_TRY(check_header(elf));
	elf->handle = op_elf_new_handle(elf);
	if (!elf->handle || !gelf_getehdr(elf->handle, &elf->header))
		return op_error_new("%s is damaged: %s", elf->name, elf_errmsg(-1));
	if (elf->header.e_phnum > OP_ELF_SEGMENT_LIMIT)
		return op_error_new("%s has more segments than the limit of %d", elf->name,
				    OP_ELF_SEGMENT_LIMIT);
	for (int i = 0; i < elf->header.e_phnum; i++) {
		GElf_Phdr segment;

		if (!gelf_getphdr(elf->handle, i, &segment))
			return op_error_new("%s is damaged: %s", elf->name, elf_errmsg(-1));
		if (segment.p_type == PT_NOTE && !elf->build_id_size)
			read_build_id(elf, segment.p_offset, segment.p_filesz, segment.p_align);
		if (segment.p_type == PT_LOAD && segment.p_filesz &&
		    segment.p_filesz <= UINT64_MAX - OP_MAX(segment.p_offset, segment.p_vaddr))
			op_vector_push(&elf->segments,
				       (struct op_elf_segment){ segment.p_offset, segment.p_filesz,
								segment.p_vaddr,
								segment.p_flags & PF_X });
	}
	// Modules and some debug files have notes but no segment for them.
	GElf_Shdr notes;
	if (!elf->build_id_size && op_section_named(elf, ".note.gnu.build-id", &notes))
		read_build_id(elf, notes.sh_offset, notes.sh_size, notes.sh_addralign);
	return NULL;
}

struct op_error *op_elf_open_fd(int fd, const char *name, struct op_elf **elf)
{
	op_auto(op_elf) struct op_elf *opened = op_new(struct op_elf);

	opened->name = op_strdup(name);
	opened->fd = fd;
	if (fstat(fd, &opened->status))
		return op_error_sys(errno, "cannot read %s", name);
	OP_TRY(read_headers(opened));
	*elf = op_take(&opened);
	return NULL;
}

struct op_error *op_elf_open(const char *path, struct op_elf **elf)
{
	int fd;

	OP_TRY(op_open_regular(AT_FDCWD, path, 0, &fd, NULL));
	return op_elf_open_fd(fd, path, elf);
}

struct op_error *op_elf_open_memory(struct op_bytes bytes, const char *name, struct op_elf **elf)
{
	op_auto(op_elf) struct op_elf *opened = op_new(struct op_elf);

	opened->name = op_strdup(name);
	opened->fd = -1;
	opened->memory = op_memdup(bytes.data, bytes.size);
	opened->memory_size = bytes.size;
	OP_TRY(read_headers(opened));
	*elf = op_take(&opened);
	return NULL;
}

struct op_error *op_elf_open_outline(struct op_bytes bytes, const char *name, struct op_elf **elf)
{
	OP_TRY(op_elf_open_memory(bytes, name, elf));
	(*elf)->outline = true;
	return NULL;
}

struct op_error *op_elf_open_vdso(struct op_elf **elf)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return op_error_new("this kernel provides no vDSO");
	// The kernel maps the whole file, which its section headers end.
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	return op_elf_open_memory((struct op_bytes){ (const uint8_t *)header, size }, OP_VDSO_NAME,
				  elf);
}

static bool is_recorded(const struct op_elf *elf, const struct op_image_info *image)
{
	struct op_image_info found = { 0 };

	op_elf_identify(elf, &found);
	if (image->build_id.size)
		return op_elf_has_build_id(elf, image->build_id);
	return image->kind == OP_IMAGE_FILE && found.device == image->device &&
	       found.inode == image->inode && found.size == image->size &&
	       found.modified == image->modified;
}

struct op_error *op_elf_open_recorded(const struct op_image_info *image, const char *root,
				      struct op_elf **elf)
{
	op_auto(op_elf) struct op_elf *opened = NULL;
	op_auto_free char *path = op_format("%s%s", root ? root : "", image->path);

	if (image->kind == OP_IMAGE_ANONYMOUS || image->kind == OP_IMAGE_SYNTHETIC)
		return op_error_new("%s has no file behind it", image->path);
	OP_TRY(image->kind == OP_IMAGE_VDSO ? op_elf_open_vdso(&opened) :
					      op_elf_open(path, &opened));
	if (!is_recorded(opened, image))
		return op_error_new(
			"%s has changed since it was profiled (its %s differs); restore that build or record again",
			opened->name, image->build_id.size ? "build-id" : "inode, size or time");
	*elf = op_take(&opened);
	return NULL;
}

void op_elf_attach(struct op_elf *elf, enum op_elf_companion role, struct op_elf *companion)
{
	op_elf_free(elf->companions[role]);
	elf->companions[role] = companion;
}

const struct op_elf *op_elf_companion(const struct op_elf *elf, enum op_elf_companion role)
{
	return elf->companions[role];
}

// NOLINTNEXTLINE(misc-no-recursion): companions nest two deep
void op_elf_free(struct op_elf *elf)
{
	if (!elf)
		return;
	for (int role = 0; role < OP_ELF_COMPANIONS; role++)
		op_elf_free(elf->companions[role]);
	elf_end(elf->handle);
	op_descriptor_cleanup(&elf->fd);
	op_vector_cleanup(&elf->segments);
	free(elf->memory);
	free(elf->name);
	free(elf);
}

void op_elf_identify(const struct op_elf *elf, struct op_image_info *image)
{
	image->build_id = op_elf_build_id(elf);
	image->device = elf->status.st_dev;
	image->inode = elf->status.st_ino;
	image->size = elf->status.st_size;
	image->modified = op_from_timespec(elf->status.st_mtim);
}

bool op_elf_changed(const struct op_elf *elf)
{
	struct stat now;

	// Not the change time, which a harmless unlink or rename also moves.
	return !elf->memory &&
	       (fstat(elf->fd, &now) || now.st_size != elf->status.st_size ||
		op_from_timespec(now.st_mtim) != op_from_timespec(elf->status.st_mtim));
}

uid_t op_elf_owner(const struct op_elf *elf)
{
	return elf->status.st_uid;
}

const char *op_elf_name(const struct op_elf *elf)
{
	return elf->name;
}

struct op_bytes op_elf_build_id(const struct op_elf *elf)
{
	return (struct op_bytes){ elf->build_id, elf->build_id_size };
}

bool op_elf_has_build_id(const struct op_elf *elf, struct op_bytes id)
{
	// Some of the kernel's records pad a short one with zeros.
	while (id.size > elf->build_id_size && !id.data[id.size - 1])
		id.size--;
	return id.size && id.size == elf->build_id_size && !memcmp(id.data, elf->build_id, id.size);
}

unsigned op_elf_machine(const struct op_elf *elf)
{
	return elf->header.e_machine;
}

bool op_elf_is_64_bit(const struct op_elf *elf)
{
	return elf->header.e_ident[EI_CLASS] == ELFCLASS64;
}

Elf *op_elf_handle(const struct op_elf *elf)
{
	return elf->handle;
}

const struct op_elf_segment *op_elf_segments(const struct op_elf *elf, size_t *count)
{
	*count = elf->segments.count;
	return elf->segments.items;
}

const struct op_elf_segment *op_elf_segment_at(const struct op_elf *elf, uint64_t address)
{
	op_vector_each(segment, &elf->segments)
		if (address - segment->address < segment->size)
			return segment;
	return NULL;
}

bool op_elf_offset_to_address(const struct op_elf *elf, uint64_t offset, uint64_t *address)
{
	op_vector_each(segment, &elf->segments) {
		if (offset - segment->offset < segment->size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

bool op_elf_address_to_offset(const struct op_elf *elf, uint64_t address, uint64_t *offset)
{
	const struct op_elf_segment *segment = op_elf_segment_at(elf, address);

	if (segment)
		*offset = address - segment->address + segment->offset;
	return segment;
}

size_t op_elf_read(const struct op_elf *elf, uint64_t address, void *data, size_t size)
{
	const struct op_elf_segment *segment = op_elf_segment_at(elf, address);

	if (!segment || elf->outline)
		return 0;
	uint64_t skip = address - segment->address;
	return op_elf_read_offset(elf, segment->offset + skip, data,
				  OP_MIN(size, segment->size - skip));
}
