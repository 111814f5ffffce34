// Turns the scopes of generated code into DWARF 4: one unit for each compilation.
#pragma once

#include "pp/jitconv/pack.h"

struct op_jo_debug {
	struct op_buffer abbreviations;
	struct op_buffer info;
	struct op_buffer lines;
	struct op_buffer strings;
	bool truncated; // the sections reached their limit, so some code has no unit
};

// Fills a zeroed `debug`. It stays empty if no code has scopes.
void op_jo_debug_build(struct op_jo_debug *debug, const struct op_code_file *file,
		       const struct op_jo_packing *packing);
void op_jo_debug_cleanup(struct op_jo_debug *debug);
