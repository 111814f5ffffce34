// Joins the slices' memory files into a profile's trace. Private to the loader.
#pragma once

#include "pp/model/slice.h"

// All zeros is ready.
struct op_memory_loader {
	struct op_intern owners; // ids are indexes of tracks plus one
	OP_VECTOR(struct op_memory_piece) pieces;
	bool warned;
};

// Reads the slice's memory file, if it has one and the options ask for it.
void op_memory_loader_add(struct op_memory_loader *loader, struct op_slice *slice);
void op_memory_loader_finish(struct op_memory_loader *loader, struct op_profile *profile);
void op_memory_loader_cleanup(struct op_memory_loader *loader);
