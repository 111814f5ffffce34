// The profile model, which every report and export renders.
//
// It is a set of dense tables that refer to one another by index. Entry 0 of each stands for
// "none": it is zeros, with empty strings. No string is NULL, and all live as long as the profile.
// They are as the profiled program gave them, so a renderer must escape them.
// load.h fills a profile from sessions, and build.h from anything else.
#pragma once

#include "libop/base/vector.h"
#include "libop/image/demangle.h"
#include "libop/session/code.h"
#include "libop/session/info.h"
#include "libop/session/samples.h"
#include "pp/model/memory.h"
#include "pp/model/time_range.h"
#include "pp/model/traced.h"

// Loops over the ids of a table, without 0.
#define op_each_id(id, table) for (uint32_t id = 1; (id) < (table)->count; (id)++)

struct op_profile_event {
	struct op_event_info info; // `period` is the smallest that any slice gave
	uint64_t weight; // of all its samples
	uint64_t count;
};

struct op_profile_image {
	struct op_image_info info; // generated code: OP_IMAGE_SYNTHETIC, with the path "TGID.jo"
	const char *name; // as reports show it: the path, or "anon (tgid:N range:0xA-0xB)"
	const char *short_name; // the same without directories
	uint32_t process; // whose generated code it holds, or 0
};

// The values are stored in names files.
enum op_naming {
	OP_NAMED, // by a symbol or a method
	OP_NAMED_BY_ADDRESS, // "image+0xADDRESS"
	OP_NAMED_BY_IMAGE, // the image has no symbols, so this stands for all of it
	OP_NAMED_BY_MARKER, // see enum op_marker
};

// One per image and name, so all the compilations of a Java method are one function.
struct op_profile_function {
	uint32_t image;
	enum op_naming naming;
	const char *name; // not demangled: see op_function_name()
};

enum op_code_origin {
	OP_ORIGIN_NATIVE,
	OP_ORIGIN_KERNEL,
	OP_ORIGIN_JIT,
	OP_ORIGIN_INTERPRETED,
	OP_ORIGIN_MARKER,
};

// One range of an image, one compilation, or one method as the interpreter runs it.
struct op_profile_symbol {
	uint32_t function;
	enum op_code_origin origin;
	uint64_t address; // as the image's own symbols give it; for generated code, at run time
	uint64_t offset; // in the image, as in frames; 0 for generated code
	uint64_t size; // 0 if it has no known bounds
	const char *file; // where it begins; for generated code, only with OP_LOAD_LINES
	uint32_t line;

	// Generated code is `code` in the code file and the .jo of its image's process in `slice`.
	uint32_t slice;
	uint64_t code;
	enum op_code_kind code_kind;
	uint32_t code_flags;
	uint32_t tier;
};

// One step of an inline chain.
struct op_profile_line {
	uint32_t function;
	uint32_t caller; // the line that this one is inlined into, or 0
	const char *file; // "" if unknown. Java: "pkg/Class.java".
	uint32_t line; // 0 if unknown
	uint32_t function_line;
	uint32_t discriminator;
};

// Without OP_LOAD_ADDRESSES, each symbol has one location, at its start.
struct op_profile_location {
	uint32_t symbol;
	uint32_t line; // the innermost, or 0. The outermost belongs to the symbol's function.
	uint64_t address; // in the same terms as the symbol's
	uint64_t offset; // in the image; in generated code, from its start; interpreted, a position
};

// A stack is a path from its leaf to parent 0. Without OP_LOAD_STACKS, it is the leaf alone.
struct op_profile_node {
	uint32_t parent; // always a smaller id
	uint32_t location;
};

struct op_profile_process {
	struct op_process_info info; // `executable` is one of this profile's images, or 0
	bool has_named_code; // some of its generated code has a name, though perhaps only as a
			     // caller
};

struct op_profile_thread {
	uint32_t process;
	struct op_thread_info info;
	uint32_t folded; // how many idle threads it stands for: see idle.h
};

// A set of labels is a path through these, to `next` 0.
struct op_profile_label {
	struct op_label label;
	uint32_t next;
};

struct op_profile_context {
	uint32_t event;
	uint32_t thread;
	int32_t cpu; // or OP_NO_CPU
	uint32_t labels;
	enum op_stack_end end;
};

// All that was seen with one context, stack and time. Its event, thread and node are never 0.
struct op_profile_sample {
	uint32_t context;
	uint32_t node;
	uint64_t time; // where its bucket starts, in nanoseconds since 1970; 0 if not loaded
	uint64_t weight; // in the event's unit, times the profile's denominator
	uint64_t count; // likewise scaled
};

typedef OP_VECTOR(struct op_profile_sample) op_profile_samples;

struct op_profile_slice {
	const char *path;
};

// What is known about the recording as a whole.
struct op_recording {
	OP_VECTOR(struct op_property) properties; // where slices differ, the last holds
	OP_VECTOR(struct op_notice) notices; // each text once
	uint64_t start; // nanoseconds since 1970, or 0
	uint64_t end; // likewise
	struct op_time_range range; // what was asked for; the other fields describe only that
	double magnification; // see op_profile_magnification(); 0 stands for 1
	bool measured; // whether the fields below are known
	uint64_t elapsed;
	uint64_t cpu_time;
	uint64_t lost_samples;
	uint64_t lost_records;
	uint64_t throttles;
};

struct op_profile {
	OP_VECTOR(struct op_profile_event) events;
	OP_VECTOR(struct op_profile_image) images;
	OP_VECTOR(struct op_profile_function) functions;
	OP_VECTOR(struct op_profile_symbol) symbols;
	OP_VECTOR(struct op_profile_line) lines;
	OP_VECTOR(struct op_profile_location) locations;
	OP_VECTOR(struct op_profile_node) nodes;
	OP_VECTOR(struct op_profile_process) processes;
	OP_VECTOR(struct op_profile_thread) threads;
	OP_VECTOR(struct op_profile_label) labels;
	OP_VECTOR(struct op_profile_context) contexts;
	OP_VECTOR(struct op_profile_slice) slices;
	op_profile_samples samples; // not a table: entry 0 is a sample
	// Call arcs that were recorded as such, loaded with OP_LOAD_STACKS. Each one's node is the
	// callee, whose parent is the caller. They have no time, and add to no event's totals.
	op_profile_samples calls;

	enum op_demangle_mode demangling; // how names are shown
	uint64_t denominator; // divides every weight and count
	double filtered; // the op_sample_worth() of what op_select_stacks() removed
	struct op_recording recording;
	struct op_memory_trace memory;
	struct op_traced traced;
	op_strings warnings; // for the user: what was damaged or missing
	struct op_profile_index *index; // private to build.c
};

struct op_profile *op_profile_new(void);
void op_profile_free(struct op_profile *profile);
OP_DEFINE_AUTO(op_profile)

// The value of an OP_PROPERTY_ key, or "".
const char *op_profile_property(const struct op_profile *profile, const char *key);
// Whether the recording asked for reports to be split by `axis`: "thread" or "cpu".
bool op_profile_separates(const struct op_profile *profile, const char *axis);

// The weight of one sample of the event: its nominal period, or else the mean.
uint64_t op_profile_period(const struct op_profile *profile, uint32_t event);
// Dividing a count by this and the denominator gives at most the samples that were really taken.
double op_profile_magnification(const struct op_profile *profile);
// How many samples were taken, of all events.
uint64_t op_profile_sample_count(const struct op_profile *profile);
// A weight as people read it: in samples for an OP_EVENT_SAMPLED event, else in the event's unit.
uint64_t op_profile_amount(const struct op_profile *profile, uint32_t event, uint64_t weight);

// Fills an empty vector with each function's symbol of the lowest address, or 0 if it has none.
void op_first_symbols(const struct op_profile *profile, op_u32_vector *symbols);

// The demangled name. The caller frees it.
char *op_function_name(const struct op_profile *profile, uint32_t function);
// The process's executable, else its comm.
const char *op_application_name(const struct op_profile *profile, uint32_t process, bool full_path);

static inline const struct op_profile_location *
op_sample_leaf(const struct op_profile *profile, const struct op_profile_sample *sample)
{
	return &profile->locations.items[profile->nodes.items[sample->node].location];
}

// The function that was running: the symbol's, or with `inlined` the innermost.
static inline uint32_t op_sample_function(const struct op_profile *profile,
					  const struct op_profile_sample *sample, bool inlined)
{
	const struct op_profile_location *leaf = op_sample_leaf(profile, sample);

	return inlined && leaf->line ? profile->lines.items[leaf->line].function :
				       profile->symbols.items[leaf->symbol].function;
}

static inline uint32_t op_sample_process(const struct op_profile *profile,
					 const struct op_profile_sample *sample)
{
	return profile->threads.items[profile->contexts.items[sample->context].thread].process;
}

// Takes a call arc too.
static inline bool op_sample_is_traced(const struct op_profile *profile,
				       const struct op_profile_sample *sample)
{
	return profile->events.items[profile->contexts.items[sample->context].event].info.flags &
	       OP_EVENT_TRACED;
}

static inline uint32_t op_symbol_image(const struct op_profile *profile, uint32_t symbol)
{
	return profile->functions.items[profile->symbols.items[symbol].function].image;
}

// Weights come from files, so their sums stop at the largest value instead of wrapping.
static inline void op_weight_add(uint64_t *sum, uint64_t weight)
{
	if (__builtin_add_overflow(*sum, weight, sum))
		*sum = UINT64_MAX;
}
