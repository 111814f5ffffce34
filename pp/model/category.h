// The kinds of frame that viewers tell apart by colour.
#pragma once

#include "pp/model/profile.h"

enum op_category {
	OP_CATEGORY_OTHER, // markers, and what stands for a process or a thread
	OP_CATEGORY_COMPILED,
	OP_CATEGORY_INLINED,
	OP_CATEGORY_INTERPRETED,
	OP_CATEGORY_NATIVE, // with a runtime's stubs
	OP_CATEGORY_KERNEL, // inlined or not
	OP_CATEGORIES
};

struct op_category_style {
	const char *key; // a stable word
	const char *label; // for people
	const char *hue; // the colour's name in the Firefox Profiler
	const char *fill; // "#rrggbb", light enough for black text
};

extern const struct op_category_style op_category_styles[OP_CATEGORIES];

// Of a frame in the symbol's own function, or in one that is inlined into it.
enum op_category op_category_of(const struct op_profile *profile, uint32_t symbol, bool inlined);
