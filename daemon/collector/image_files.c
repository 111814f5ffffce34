#include "daemon/collector/image_files.h"

#include <elf.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/image/loaded.h"
#include "libop/proc/task.h"

struct op_error *op_image_open_copy(int fd, const char *path, struct op_elf **elf)
{
	return op_elf_open_fd(fcntl(fd, F_DUPFD_CLOEXEC, 0), path, elf);
}

static bool is_mapped_file(const struct op_mapping *mapping, int fd, const struct stat *status)
{
	op_auto(op_elf) struct op_elf *elf = NULL;

	if (!mapping->build_id.size)
		return status->st_ino == mapping->inode;
	op_error_free(op_image_open_copy(fd, mapping->path, &elf));
	return elf && op_elf_has_build_id(elf, mapping->build_id);
}

struct op_error *op_image_find_file(const struct op_image *image, const struct op_image_user *user,
				    int *fd, struct stat *status)
{
	struct op_mapping mapping = { .start = user->start,
				      .size = user->size,
				      .inode = image->info.inode,
				      .build_id = image->info.build_id,
				      .path = image->info.path };
	struct op_mapped_file_search search = { (pid_t)user->tid, (pid_t)user->parent, &mapping,
						is_mapped_file };

	return op_proc_open_mapped(&search, fd, status);
}

void op_image_adopt_file(struct op_image *image, int *fd, const struct stat *status)
{
	char magic[SELFMAG] = "";

	image->info.device = status->st_dev;
	image->info.inode = status->st_ino;
	image->info.size = status->st_size;
	image->info.modified = op_from_timespec(status->st_mtim);
	image->trusted = op_is_trusted_file(status, 0);
	image->not_elf = pread(*fd, magic, SELFMAG, 0) < 0 || memcmp(magic, ELFMAG, SELFMAG) != 0;
	if (image->not_elf)
		close(op_take_fd(fd));
}

bool op_image_was_overwritten(const struct op_image *image)
{
	struct stat status;

	if (image->fd < 0)
		return image->elf && op_elf_changed(image->elf);
	return fstat(image->fd, &status) || (uint64_t)status.st_size != image->info.size ||
	       op_from_timespec(status.st_mtim) != image->info.modified;
}

static bool read_user(void *context, uint64_t address, void *data, size_t size)
{
	const struct op_image_user *user = context;

	return op_proc_read_memory((pid_t)user->tid, address, data, size);
}

struct op_error *op_image_open_from_memory(const struct op_image *image,
					   const struct op_image_user *user, struct op_elf **elf)
{
	struct op_memory_reader memory = { read_user, (void *)user };
	uint64_t page = sysconf(_SC_PAGESIZE);

	// Some linkers put code a page further from the header in memory than in the file.
	for (int gap = image->info.build_id.size ? 1 : 0; gap >= 0; gap--) {
		op_error_free(op_elf_open_loaded(memory, user->start - user->offset - gap * page,
						 image->info.path, elf));
		if (*elf &&
		    (!image->info.build_id.size || op_elf_has_build_id(*elf, image->info.build_id)))
			return NULL;
		op_elf_cleanup(elf);
		*elf = NULL;
	}
	return op_error_new("cannot read %s from memory", image->info.path);
}
