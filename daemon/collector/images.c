#include "daemon/collector/images.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "daemon/collector/image_files.h"
#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/image/debug_files.h"
#include "libop/proc/task.h"

#define KEEP_UNUSED (10 * OP_SECOND) // the next process of a build will want it again
#define KEEP_SYMBOLS (30 * OP_SECOND)
enum { MOST_OPENED_IN_ADVANCE = 4096, MOST_UNUSED = 4096 };

struct op_images {
	struct op_slice *slice;
	struct op_naming *naming;
	OP_VECTOR(struct op_image *) all;
	struct op_map by_key;
	OP_VECTOR(struct op_image *) with_unnamed;
	uint32_t last_id;
	size_t open_count;
	ssize_t spare_descriptors; // for opening in advance
	uint64_t next_cache_drop;
};

struct op_error *op_images_new(struct op_slice *slice, struct op_images **result)
{
	op_auto_free struct op_images *images = op_new(struct op_images);
	struct rlimit files = { 0 };

	getrlimit(RLIMIT_NOFILE, &files);
	images->spare_descriptors = (ssize_t)OP_MIN(files.rlim_cur / 8, MOST_OPENED_IN_ADVANCE);
	images->slice = slice;
	OP_TRY(op_naming_start(slice->options->dwarf_limit, &images->naming));
	*result = op_take(&images);
	return NULL;
}

static int take_descriptor(struct op_images *images, struct op_image *image)
{
	images->spare_descriptors += image->fd >= 0;
	return op_take_fd(&image->fd);
}

static void unregister(struct op_images *images, struct op_image *image)
{
	if (image->key)
		op_map_put(&images->by_key, image->key, 0);
	image->key = 0;
}

static void destroy(struct op_images *images, struct op_image *image)
{
	int fd = take_descriptor(images, image);

	op_descriptor_cleanup(&fd);
	unregister(images, image);
	images->open_count -= image->elf != NULL;
	if (image->elf)
		op_naming_forget(images->naming, image->info.id);
	op_native_rules_free(image->rules);
	op_elf_cleanup(&image->elf);
	op_map_cleanup(&image->offsets);
	op_vector_cleanup(&image->unnamed);
	free((void *)image->info.path);
	free((void *)image->info.build_id.data);
	free(image);
}

void op_images_free(struct op_images *images)
{
	if (!images)
		return;
	op_vector_each(image, &images->all)
		destroy(images, *image);
	op_naming_free(images->naming);
	op_vector_cleanup(&images->all);
	op_vector_cleanup(&images->with_unnamed);
	op_map_cleanup(&images->by_key);
	free(images);
}

struct op_image *op_images_create(struct op_images *images, enum op_image_kind kind,
				  const char *path)
{
	struct op_image *image = op_new(struct op_image);

	image->info = (struct op_image_info){ .id = ++images->last_id,
					      .kind = kind,
					      .path = op_strdup(path) };
	image->fd = -1;
	image->users = 1;
	op_vector_push(&images->all, image);
	return image;
}

struct op_image *op_image_hold(struct op_image *image)
{
	if (image)
		image->users++;
	return image;
}

void op_image_release(struct op_image *image)
{
	if (image && !--image->users)
		image->unused_since = 0;
}

static void set_build_id(struct op_image *image, struct op_bytes id)
{
	uint8_t *copy = op_memdup(id.data, id.size);

	free((void *)image->info.build_id.data);
	image->info.build_id = (struct op_bytes){ copy, id.size };
}

static struct op_error *open_file(struct op_image *image, const struct op_image_user *user, int *fd)
{
	struct stat status;

	OP_TRY(op_image_find_file(image, user, fd, &status));
	op_image_adopt_file(image, fd, &status);
	image->opener = user->tgid;
	return NULL;
}

static struct op_image *get_file(struct op_images *images, const struct op_mapping *mapping,
				 const char *path)
{
	uint64_t identity[] = { op_hash(path, strlen(path)),
				op_hash(mapping->build_id.data, mapping->build_id.size),
				mapping->device, mapping->inode };
	uint64_t key = op_hash(identity, sizeof(identity)) | 1;
	struct op_image *image = op_map_get_pointer(&images->by_key, key);

	if (image && !op_image_was_overwritten(image))
		return op_image_hold(image);
	if (image)
		unregister(images, image);
	image = op_images_create(images, OP_IMAGE_FILE, path);
	set_build_id(image, mapping->build_id);
	image->info.device = mapping->device;
	image->info.inode = mapping->inode;
	image->key = key;
	op_map_put_pointer(&images->by_key, key, image);
	return image;
}

// Files that are only a way to get memory, as JIT compilers use them.
static bool is_plain_memory(const char *path)
{
	return path[0] != '/' || op_equal(path, OP_ANONYMOUS_PATH) || op_equal(path, "/dev/zero") ||
	       op_equal(path, "/anon_hugepage") || op_after_prefix(path, "/SYSV");
}

static struct op_image *create_anonymous(struct op_images *images, const char *path,
					 const struct op_image_user *user)
{
	// Ours stands in for every 64-bit process's vDSO; a 32-bit one lies in the low 4 GiB.
	bool vdso = op_equal(path, "[vdso]") && user->start > UINT32_MAX;
	uint64_t vdso_key = 2;
	struct op_image *image = vdso ? op_map_get_pointer(&images->by_key, vdso_key) : NULL;

	if (image)
		return op_image_hold(image);
	image = op_images_create(images, vdso ? OP_IMAGE_VDSO : OP_IMAGE_ANONYMOUS,
				 path[0] == '[' ? path : "anon");
	if (vdso) {
		image->key = vdso_key;
		op_map_put_pointer(&images->by_key, vdso_key, image);
	} else {
		image->info.start = user->start;
		image->info.end = user->start + user->size;
		image->info.tgid = user->tgid;
	}
	return image;
}

// Opens the image twice, since the naming thread needs one of its own.
static struct op_error *open_elves(struct op_images *images, struct op_image *image,
				   const struct op_image_user *user, struct op_elf *elves[2])
{
	op_auto_close int fd = take_descriptor(images, image);
	const char *path = image->info.path;
	op_auto(op_error) struct op_error *missing =
		fd < 0 && image->info.kind == OP_IMAGE_FILE ? open_file(image, user, &fd) : NULL;

	for (int i = 0; i < 2 && !image->not_elf; i++) {
		struct op_error *error;

		if (image->info.kind == OP_IMAGE_VDSO)
			error = op_elf_open_vdso(&elves[i]);
		else if (fd >= 0)
			error = op_image_open_copy(fd, path, &elves[i]);
		else
			error = op_image_open_from_memory(image, user, &elves[i]);
		if (error && missing) {
			op_error_free(error);
			return op_take(&missing);
		}
		if (error)
			return error;
	}
	return NULL;
}

static struct op_error *load(struct op_images *images, struct op_image *image,
			     const struct op_image_user *user)
{
	struct op_elf *elves[2] = { NULL, NULL };

	if (op_image_was_overwritten(image))
		return op_error_new("%s was overwritten while it ran", image->info.path);
	struct op_error *error = open_elves(images, image, user, elves);
	if (error || image->not_elf) {
		op_elf_cleanup(&elves[0]);
		return error;
	}
	image->elf = elves[0];
	image->opener = image->opener ?: user->tgid;
	images->open_count++;
	int root =
		open(op_proc_path((pid_t)user->tid, "root").text, O_PATH | O_DIRECTORY | O_CLOEXEC);
	op_debug_attach(image->elf, &(struct op_debug_search){ .root = root,
							       .path = image->info.path,
							       .section = ".debug_frame" });
	image->rules = op_native_rules_new(OP_HOST_CPU, image->elf);
	if (op_elf_build_id(image->elf).size)
		set_build_id(image, op_elf_build_id(image->elf));
	op_naming_add(images->naming,
		      (struct op_naming_image){ image->info.id, .elf = elves[1], .root = root });
	// Whatever was touched before it could be opened can be named after all.
	image->slice = 0;
	if (image->offsets.count && !image->unnamed.count)
		op_vector_push(&images->with_unnamed, op_image_hold(image));
	image->unnamed.count = 0;
	op_map_each(slot, &image->offsets)
		op_vector_push(&image->unnamed, slot->key);
	return NULL;
}

void op_images_load(struct op_images *images, struct op_image *image,
		    const struct op_image_user *user)
{
	if (image->elf || image->not_elf || image->info.kind == OP_IMAGE_ANONYMOUS ||
	    op_now() < image->next_attempt)
		return;
	image->next_attempt = op_now() + OP_SECOND;
	op_slice_notice(images->slice, user->tgid, "image",
			op_error_remedy(load(images, image, user), "its functions have no names"));
}

static void open_in_advance(struct op_images *images, struct op_image *image,
			    const struct op_image_user *user)
{
	if (image->elf || image->fd >= 0 || image->not_elf || images->spare_descriptors <= 0)
		return;
	struct op_error *error = open_file(image, user, &image->fd);
	images->spare_descriptors -= image->fd >= 0;
	// With no file to be had, what the process has in memory is the last chance.
	if (error)
		op_error_free(load(images, image, user));
	op_error_free(error);
}

struct op_image *op_images_get(struct op_images *images, const struct op_mapping *mapping,
			       const struct op_image_user *user, bool fresh)
{
	op_auto_free char *path = op_strip_deleted(mapping->path);

	if (is_plain_memory(path))
		return create_anonymous(images, path, user);
	struct op_image *image = get_file(images, mapping, path);
	bool memfd = op_after_prefix(path, "/memfd:");
	if (fresh || memfd)
		open_in_advance(images, image, user);
	if (!memfd || image->elf || image->fd >= 0 || image->info.build_id.size)
		return image;
	op_image_release(image);
	return create_anonymous(images, path, user);
}

static bool holds_file(const struct op_image *image, const struct stat *status)
{
	return (image->elf || image->fd >= 0) && image->info.device == status->st_dev &&
	       image->info.inode == status->st_ino;
}

// An image of the same path and build-id, for the file in `*fd` alone, or for no file.
static struct op_image *namesake(struct op_images *images, const struct op_image *image, int *fd,
				 const struct stat *status)
{
	struct op_mapping mapping = { .build_id = image->info.build_id,
				      .device = status->st_dev,
				      .inode = status->st_ino };
	struct op_image *other = *fd < 0 ? NULL : get_file(images, &mapping, image->info.path);

	if (other && holds_file(other, status))
		return other;
	if (!other || other->opener) {
		op_image_release(other);
		other = op_images_create(images, OP_IMAGE_FILE, image->info.path);
		set_build_id(other, image->info.build_id);
	}
	if (*fd >= 0) {
		op_image_adopt_file(other, fd, status);
		other->fd = op_take_fd(fd);
		images->spare_descriptors -= other->fd >= 0;
	}
	return other;
}

bool op_images_confirm(struct op_images *images, struct op_image **image,
		       const struct op_image_user *user)
{
	op_auto_close int fd = -1;
	struct stat status = { 0 };

	if ((*image)->info.kind != OP_IMAGE_FILE || (*image)->trusted)
		return true;
	if (!(*image)->opener || (*image)->opener == user->tgid)
		return (*image)->opener;
	op_error_free(op_image_find_file(*image, user, &fd, &status));
	// Without privilege, an image read from memory came from one of our own processes.
	if (fd < 0 ? !(*image)->info.size && geteuid() : holds_file(*image, &status))
		return true;
	struct op_image *own = namesake(images, *image, &fd, &status);
	own->opener = own->opener ?: user->tgid;
	op_image_release(*image);
	*image = own;
	return true;
}

void op_images_name_kernel(struct op_images *images, struct op_naming_image how)
{
	op_naming_add(images->naming, how);
}

uint32_t op_images_describe(struct op_images *images, struct op_image *image)
{
	if (image->slice != images->slice->serial) {
		image->slice = images->slice->serial;
		op_image_info_put(&images->slice->info, &image->info);
	}
	return image->info.id;
}

struct op_frame op_images_touch(struct op_images *images, struct op_image *image, uint64_t offset)
{
	if (image->info.kind != OP_IMAGE_ANONYMOUS && !op_map_get(&image->offsets, offset)) {
		op_map_put(&image->offsets, offset, 1);
		if (!op_vector_push(&image->unnamed, offset))
			op_vector_push(&images->with_unnamed, op_image_hold(image));
	}
	return (struct op_frame){ OP_FRAME_ADDRESS, op_images_describe(images, image), offset };
}

void op_images_begin_slice(struct op_images *images)
{
	op_vector_each(image, &images->all)
		op_map_cleanup(&(*image)->offsets);
	op_naming_begin_slice(images->naming, images->slice);
}

void op_images_submit(struct op_images *images, bool all)
{
	size_t kept = 0;

	op_vector_each(item, &images->with_unnamed) {
		struct op_image *image = *item;

		if (image->info.kind == OP_IMAGE_KERNEL && !all) {
			images->with_unnamed.items[kept++] = image;
			continue;
		}
		op_naming_name(images->naming, image->info.id, &image->unnamed);
		op_image_release(image);
	}
	images->with_unnamed.count = kept;
}

void op_images_collect(struct op_images *images, bool wait)
{
	op_naming_collect(images->naming, images->slice, wait);
}

bool op_images_are_being_named(struct op_images *images)
{
	return op_naming_is_busy(images->naming);
}

size_t op_images_open_count(const struct op_images *images)
{
	return images->open_count;
}

void op_images_sweep(struct op_images *images, uint64_t now, size_t open_limit)
{
	size_t unused = 0;
	size_t kept = 0;

	op_vector_each(item, &images->all) {
		struct op_image *image = *item;
		bool worth_keeping = image->key && images->spare_descriptors > 0 &&
				     unused < MOST_UNUSED && images->open_count <= open_limit;

		unused += !image->users && worth_keeping;
		if (!image->users && !image->unused_since)
			image->unused_since = now;
		if (image->users || (worth_keeping && now - image->unused_since < KEEP_UNUSED))
			images->all.items[kept++] = image;
		else
			destroy(images, image);
	}
	images->all.count = kept;
	if (now >= images->next_cache_drop) {
		images->next_cache_drop = now + KEEP_SYMBOLS;
		op_naming_drop_caches(images->naming);
	}
}
