// Sorts a profile's samples into the groups of `opreport --by`.
#pragma once

#include "libop/base/buffer.h"
#include "libop/base/error.h"
#include "libop/base/intern.h"
#include "pp/model/profile.h"

// What a group is known by. Contexts with equal keys are one group.
struct op_group_key {
	struct op_buffer name;
	struct op_buffer detail; // tells apart groups of one name
	uint64_t instance; // likewise, but is never shown
	const char *own_name; // if not NULL, replaces `name` when all the group's contexts agree
};

// One way to group samples. A new one is an entry of the table in groups.c.
struct op_group_kind {
	const char *word; // for --by
	void (*describe)(const struct op_profile *profile, const struct op_profile_context *context,
			 struct op_group_key *key);
	const char *detail_key; // what the detail is called, or NULL if there is none
	bool numeric_detail; // programs get it as a number
	const char *label; // the key of the label that it groups by, if any
};

OP_CHECK struct op_error *op_group_kind_parse(const char *word, const struct op_group_kind **kind);

struct op_group {
	const char *name;
	const char *detail;
	uint32_t processes; // that have samples
	uint32_t threads; // likewise, without the idle ones that were folded
	uint32_t folded;
};

struct op_groups {
	const struct op_group_kind *kind;
	OP_VECTOR(struct op_group) list;
	op_u32_vector of_context; // for each context that has samples, an index into `list`
	struct op_intern strings;
};

// Fills a zeroed `groups`. The profile needs OP_LOAD_THREADS.
void op_groups_split(struct op_groups *groups, const struct op_profile *profile,
		     const struct op_group_kind *kind);
void op_groups_cleanup(struct op_groups *groups);
