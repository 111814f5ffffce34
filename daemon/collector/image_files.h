// Gets at the contents of an image through a process that maps it.
#pragma once

#include <sys/stat.h>

#include "daemon/collector/images.h"

// The file that `user` has mapped as this image. Another process may have another.
OP_CHECK struct op_error *op_image_find_file(const struct op_image *image,
					     const struct op_image_user *user, int *fd,
					     struct stat *status);
// Makes that file the image's identity. Closes `*fd` if it is not an ELF file.
void op_image_adopt_file(struct op_image *image, int *fd, const struct stat *status);
bool op_image_was_overwritten(const struct op_image *image);

// Borrows `fd`.
OP_CHECK struct op_error *op_image_open_copy(int fd, const char *path, struct op_elf **elf);
OP_CHECK struct op_error *op_image_open_from_memory(const struct op_image *image,
						    const struct op_image_user *user,
						    struct op_elf **elf);
