// Symbols and lines that a slice lacks, from files that are here now: debug files installed after
// the recording, vmlinux and kernel modules. Nothing is opened until something is asked for.
// Results are valid until the next call.
#pragma once

#include "pp/model/slice.h"

// One serves all the slices of a profile, or of several: see struct op_load_options.
struct op_late_names *op_late_names_new(void);
void op_late_names_free(struct op_late_names *names);

// The path of a kernel module's file below --image-path, or NULL.
const char *op_late_module_file(struct op_slice *slice, const struct op_stored_image *image);
// The named function at an offset. `known` is the slice's symbol there, or NULL. Its file and line
// are set only if lines are being loaded.
bool op_late_symbol(struct op_slice *slice, struct op_stored_image *image, uint64_t offset,
		    const struct op_symbol_info *known, struct op_symbol_info *symbol);
bool op_late_place(struct op_slice *slice, struct op_stored_image *image, uint64_t offset,
		   const struct op_symbol_info *known, struct op_place_info *place);
