// The images of one OProfile session: finds their files, and stores the names of what was sampled.
#pragma once

#include "libop/base/intern.h"
#include "libop/image/kernel.h"
#include "libop/session/slice_writer.h"
#include "pp/import/import.h"
#include "pp/import/oprofile_file.h"

struct op_imported_image;

// Set the first three fields, and zero the rest.
struct op_oprofile_images {
	struct op_import *import;
	struct op_slice_writer *out;
	uint64_t recorded; // when the session began, in nanoseconds since 1970

	struct op_intern paths;
	OP_VECTOR(struct op_oprofile_path) facts; // by the path's id
	struct op_intern keys;
	OP_VECTOR(struct op_imported_image *) list; // id - 1
	struct op_kernel *kernel;
};

// What the headers of a session say about one path.
struct op_oprofile_path {
	uint64_t time;
	bool conflicting; // they give it several times
	bool kernel;
};

// Learns from a file's header. Give it every file before asking for an image.
void op_oprofile_images_learn(struct op_oprofile_images *images,
			      const struct op_oprofile_file *file);
// The id of one of the file's three images.
uint32_t op_oprofile_image_id(struct op_oprofile_images *images,
			      const struct op_oprofile_file *file,
			      const struct op_oprofile_image *image);
// The frame for a key of OProfile's, which this will name.
struct op_frame op_oprofile_frame(struct op_oprofile_images *images, uint32_t image, uint64_t key);
// Puts the images and their names into the slice.
void op_oprofile_images_store(struct op_oprofile_images *images);
void op_oprofile_images_cleanup(struct op_oprofile_images *images);
