// Decides which files an archive needs, and where in it each goes.
#pragma once

#include "libop/base/intern.h"
#include "libop/image/locate.h"
#include "pp/model/profile.h"

struct op_archive_item {
	char *source;
	char *target; // from the archive's root, starting with "/"
	struct op_buffer contents; // of the vDSO, which has no file
};

// Set the first three fields, and zero the rest.
struct op_archive_plan {
	const struct op_profile *profile; // with OP_LOAD_STACKS
	const struct op_image_search *search;
	const char *directory; // the archive, which may hold files already, or NULL

	OP_VECTOR(struct op_archive_item) items;
	op_strings warnings; // for the user: what cannot be archived
	struct op_intern targets; // each item's, at its index + 1
	OP_VECTOR(int) pins; // each session's oldest slice, which holds retention back
};

// Adds every file of the profile's slices. Two recordings may not meet in one session.
OP_CHECK struct op_error *op_archive_plan_sessions(struct op_archive_plan *plan);
// Adds the binaries and debug files of the samples' applications and, with `dependent`, of all
// their frames.
void op_archive_plan_images(struct op_archive_plan *plan, bool dependent);
void op_archive_plan_cleanup(struct op_archive_plan *plan);
