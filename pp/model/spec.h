// The profile specification: the words on a report's command line that select its samples.
#pragma once

#include "libop/base/error.h"
#include "libop/base/units.h"
#include "libop/proc/cgroup_owner.h"
#include "pp/model/profile.h"

// One list for each tag. Tags are ANDed, and a list's items ORed. All zeros selects everything in
// the current session.
struct op_spec {
	op_strings archive; // one absolute path at most
	op_strings sessions; // names, or paths that start with "/" or "."
	op_strings excluded_sessions;
	op_strings events;
	op_strings counts; // numbers are in decimal
	op_strings unit_masks;
	op_strings applications; // globs
	op_strings images;
	op_strings binaries; // bare words, which match either
	op_strings excluded_binaries;
	op_strings cpus;
	op_strings tgids;
	op_strings tids;
	op_strings comms; // globs
	op_strings cgroups;
	op_strings states;
	op_strings classes; // globs
	op_strings from; // one time at most, as it was typed
	op_strings to;
};

// What a tag can ask about a sample.
struct op_subject {
	const struct op_profile *profile;
	const struct op_profile_context *context;
	uint32_t image; // of its leaf
	struct op_quantity room; // for a value that has to be formatted
	struct op_cgroup_owner *owner; // likewise
};

enum op_tag_kind {
	OP_TAG_NAME, // must be equal
	OP_TAG_STATE, // likewise, and must be a thread state
	OP_TAG_NUMBER, // likewise, or "all"
	OP_TAG_BINARY, // a glob on the path, or on the last part of it
	OP_TAG_GLOB,
	OP_TAG_CGROUP, // a glob that also matches what lies below
	OP_TAG_DIRECTORY, // one, not a list
	OP_TAG_TIME, // likewise
};

struct op_tag {
	const char *prefix; // "" for bare words
	size_t list; // where it is in struct op_spec
	enum op_tag_kind kind;
	const char *example;
	// What the items are compared with; any may match. With none, the loader applies the
	// tag.
	const char *(*values[3])(struct op_subject *subject);
	unsigned detail; // the OP_LOAD_ flags that those need
	const char *label; // the key of the label that it asks about, if any
	bool excludes;
};

// Ends with a NULL prefix.
extern const struct op_tag op_tags[];

static inline const op_strings *op_spec_list(const struct op_spec *spec, const struct op_tag *tag)
{
	return (const op_strings *)((const char *)spec + tag->list);
}

// Adds NULL-terminated words to `spec`. Call op_spec_cleanup() either way.
OP_CHECK struct op_error *op_spec_parse(struct op_spec *spec, const char *const *words);
// The OP_LOAD_ flags that selecting by it needs.
unsigned op_spec_detail(const struct op_spec *spec);
// Whether it names the event wall, or a state.
bool op_spec_asks_for_wall(const struct op_spec *spec);
void op_spec_cleanup(struct op_spec *spec);

// The words of each side of "COMMON { FIRST } { SECOND }", NULL-terminated and not copied.
struct op_spec_sides {
	OP_VECTOR(const char *) first;
	OP_VECTOR(const char *) second;
};

// Fills a zeroed `sides`, which stays empty if there are no braces. Call the clean-up either way.
OP_CHECK struct op_error *op_spec_split(const char *const *words, struct op_spec_sides *sides);
void op_spec_sides_cleanup(struct op_spec_sides *sides);
