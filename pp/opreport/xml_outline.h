// A profile added up and ordered as opreport -X nests it: owner, image, symbol.
#pragma once

#include "libop/base/intern.h"
#include "pp/model/arcs.h"
#include "pp/model/function_names.h"

// What a count is of.
struct op_xml_class {
	uint32_t event; // an index into the outline's `events`
	int32_t cpu; // or OP_NO_CPU
	uint64_t weight; // of all its samples
};

// An application or, if the report is split by threads, a thread.
struct op_xml_owner {
	const char *name;
	uint32_t executable;
	uint32_t process; // 0 for an application
	uint32_t tgid;
	uint32_t tid; // 0 if a process's threads are merged
};

struct op_xml_call {
	struct op_xml_entry *other;
	uint64_t *weights; // for each class
};

typedef OP_VECTOR(struct op_xml_call) op_xml_calls;

struct op_xml_detail {
	uint64_t address;
	uint32_t class;
	uint32_t location;
	uint64_t weight;
};

// One function of one owner or, with details, one compilation of it.
struct op_xml_entry {
	const struct op_xml_owner *owner;
	const struct op_profile_image *image;
	uint32_t function;
	uint32_t symbol; // or 0 if the function has no code of its own
	const char *name;
	uint64_t *weights; // for each class
	OP_VECTOR(struct op_xml_detail) details; // by address
	op_xml_calls callers; // lightest first
	op_xml_calls callees; // heaviest first. It is among them, with its own `weights`.
};

struct op_xml_shape {
	unsigned merge; // OP_MERGE_ flags
	bool details; // this needs OP_LOAD_ADDRESSES
	bool inlined; // this needs OP_LOAD_LINES
	const struct op_call_tree *calls; // or NULL for no callers and callees
};

struct op_xml_outline {
	const struct op_profile *profile;
	struct op_xml_shape shape;
	bool by_thread;
	struct op_columns events;
	size_t cpu_count; // 1 unless the report is split by CPUs
	OP_VECTOR(struct op_xml_class) classes;
	OP_VECTOR(struct op_xml_owner) owners;
	OP_VECTOR(struct op_xml_entry *) entries;

	struct op_function_names names;
	struct op_intern keys; // of the entries
	op_u32_vector class_of; // by context
	op_u32_vector owner_of; // by context
	op_u32_vector first_symbol; // by function
};

// Set `profile` and `shape`, and zero the rest. Call the clean-up either way.
OP_CHECK struct op_error *op_xml_outline_fill(struct op_xml_outline *outline);
void op_xml_outline_cleanup(struct op_xml_outline *outline);

// Whether the entry lies in its application's own binary, and so in no <module>.
static inline bool op_xml_in_binary(const struct op_xml_outline *outline,
				    const struct op_xml_entry *entry)
{
	return !outline->by_thread &&
	       ((outline->shape.merge & OP_MERGE_LIB) ||
		(entry->owner->executable &&
		 entry->image == &outline->profile->images.items[entry->owner->executable]));
}
