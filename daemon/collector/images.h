// The images that processes have mapped. Each is opened while it still can be, and what stacks
// touch of it is passed on to be named.
#pragma once

#include "daemon/collector/naming.h"
#include "libop/proc/maps.h"
#include "libop/session/samples.h"
#include "libop/unwind/native.h"

struct op_image {
	struct op_image_info info; // owns its path and build-id
	struct op_elf *elf; // once a stack has touched it, if it could be opened
	struct op_native_rules *rules; // likewise

	uint64_t key; // in the registry, or 0
	uint32_t users;
	uint64_t unused_since;
	int fd; // opened in advance, until a stack touches it
	bool not_elf;
	bool trusted; // only root or we can have written its file
	uint32_t opener; // the process through which it was opened, or 0
	uint64_t next_attempt; // to open it
	uint32_t slice; // the serial of the last slice that describes it
	struct op_map offsets; // touched in that slice
	op_u64_vector unnamed;
};

// Who has an image mapped, and where: the way to its file.
struct op_image_user {
	uint32_t tgid;
	uint32_t tid; // a thread that still runs, as far as we know
	uint32_t parent;
	uint64_t start;
	uint64_t size;
	uint64_t offset;
};

struct op_images;

OP_CHECK struct op_error *op_images_new(struct op_slice *slice, struct op_images **images);
void op_images_free(struct op_images *images);

// The image behind a mapping, with a reference for the caller. With `fresh`, the mapping has just
// been made, and the file is opened at once in case it is about to vanish.
struct op_image *op_images_get(struct op_images *images, const struct op_mapping *mapping,
			       const struct op_image_user *user, bool fresh);
// An image with no file, which is described in the slice but has no names.
struct op_image *op_images_create(struct op_images *images, enum op_image_kind kind,
				  const char *path);
struct op_image *op_image_hold(struct op_image *image);
void op_image_release(struct op_image *image);

// Anyone can give a file another's path and build-id. If the image was opened through a process
// with another file than `user` has, this swaps the reference for one to an image of its own.
// False if it must be asked again, since nothing has been opened yet.
bool op_images_confirm(struct op_images *images, struct op_image **image,
		       const struct op_image_user *user);
// Sets image->elf if it can be had. Stacks call this before they touch a file or a vDSO.
void op_images_load(struct op_images *images, struct op_image *image,
		    const struct op_image_user *user);
// Has an image that we created named by the kernel's symbols or a vmlinux.
void op_images_name_kernel(struct op_images *images, struct op_naming_image how);
// Describes the image in the slice, and gives its id.
uint32_t op_images_describe(struct op_images *images, struct op_image *image);
// The frame for an offset, which will be named.
struct op_frame op_images_touch(struct op_images *images, struct op_image *image, uint64_t offset);

void op_images_begin_slice(struct op_images *images);
// Hands the offsets touched so far to the naming thread; the kernel's only with `all`, because
// its symbols cannot vanish and are best read for many at a time.
void op_images_submit(struct op_images *images, bool all);
// Passes on the naming thread's warnings. With `wait`, returns when all names are on disk.
void op_images_collect(struct op_images *images, bool wait);
bool op_images_are_being_named(struct op_images *images);
// How many have their `elf`.
size_t op_images_open_count(const struct op_images *images);
// Closes what nothing has used for a while, or at once if more than `open_limit` are open.
void op_images_sweep(struct op_images *images, uint64_t now, size_t open_limit);
