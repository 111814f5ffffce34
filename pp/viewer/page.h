// The viewer: one HTML file that holds a recording, or two, and the code that shows it.
#pragma once

#include "libop/base/error.h"
#include "libop/image/locate.h"
#include "pp/model/profile.h"

struct op_call_tree;

enum { OP_PAGE_SIDES = 2 };

struct op_page_side {
	const char *label;
	// With stacks, lines, threads and times. It may have no samples.
	const struct op_profile *profile;
	const struct op_call_tree *tree; // with inlined frames and call sites
	uint32_t default_event;
};

// The most that a page holds. A recording that has more is reduced.
struct op_page_limits {
	size_t nodes;
	size_t samples; // that differ in thread, stack, time bucket or listed instruction
	size_t threads;
};

#define OP_PAGE_LIMITS ((struct op_page_limits){ 400000, 600000, 2000 })

struct op_page {
	struct op_page_side sides[OP_PAGE_SIDES];
	size_t side_count; // 2 in a comparison
	struct op_page_limits limits;

	bool listings; // of the last side's hottest functions
	struct op_image_search search; // where its binaries are
	void (*warn)(struct op_error *warning); // takes it over
};

// Appends the whole file.
void op_page_write(struct op_buffer *out, const struct op_page *page);
