// The formats that opexport writes.
#pragma once

#include "libop/base/buffer.h"
#include "libop/base/error.h"
#include "pp/model/call_tree.h"

struct op_export {
	const struct op_profile *profile;
	const struct op_call_tree *tree; // with inlined frames
	uint32_t event; // the one to write
	bool threads; // keep each thread's stacks apart
	uint32_t image; // the one to write, with OP_EXPORT_BINARY
};

enum {
	OP_EXPORT_TIMELINE = 1, // each thread's samples, with their times
	OP_EXPORT_SITES = 2, // the tree's `sites` option
	OP_EXPORT_WHOLE = 4, // every event and thread
	OP_EXPORT_BINARY = 8, // one binary, with source lines
	OP_EXPORT_PAGE = 16, // pp/viewer/page.h writes it, from one profile or two
};

struct op_export_format {
	const char *name;
	const char *extension;
	// Appends the whole file. NULL with OP_EXPORT_PAGE.
	void (*write)(struct op_buffer *out, const struct op_export *export);
	unsigned needs; // OP_EXPORT_ flags
};

// The format with this name; with none, the one that the path's extension stands for; with
// neither, folded.
OP_CHECK struct op_error *op_export_format_find(const char *name, const char *path,
						const struct op_export_format **format);
