#include "pp/export/llvm_sample.h"

#include <inttypes.h>

#include "libop/base/intern.h"
#include "libop/base/map.h"
#include "libop/base/text.h"
#include "pp/model/build.h"

// A function, a call that was inlined into its parent, or with no name a line of its parent.
struct entry {
	uint32_t id;
	uint32_t parent;
	uint32_t offset; // in lines, from the start of the parent's function
	uint32_t discriminator;
	const char *name;
	uint64_t samples;
	uint64_t head_samples; // on a function's first instruction
};

struct tree {
	const struct op_profile *profile;
	struct op_intern names;
	struct op_intern keys;
	OP_VECTOR(struct entry) entries; // by id - 1, until they are sorted
	struct op_map first_children; // once they are: by parent, to the index + 1
};

static void tree_cleanup(struct tree *tree)
{
	op_intern_cleanup(&tree->names);
	op_intern_cleanup(&tree->keys);
	op_vector_cleanup(&tree->entries);
	op_map_cleanup(&tree->first_children);
}

// The binary in which a sample of the event fell on a known line, or 0.
static uint32_t binary_of(const struct op_profile *profile, const struct op_profile_sample *sample,
			  uint32_t event)
{
	const struct op_profile_location *leaf = op_sample_leaf(profile, sample);
	enum op_code_origin origin = profile->symbols.items[leaf->symbol].origin;

	if (profile->contexts.items[sample->context].event != event ||
	    !profile->lines.items[leaf->line].function_line ||
	    (origin != OP_ORIGIN_NATIVE && origin != OP_ORIGIN_KERNEL))
		return 0;
	return op_symbol_image(profile, leaf->symbol);
}

// A few samples in a library that has lines must not pass for the profile of a program with none.
static struct op_error *check_programs(const struct op_profile *profile, uint32_t event,
				       const uint64_t *on_lines, uint32_t chosen)
{
	op_auto_free uint64_t *weights = op_alloc(profile->images.count, sizeof(*weights));

	op_vector_each(sample, &profile->samples) {
		uint32_t image = op_symbol_image(profile, op_sample_leaf(profile, sample)->symbol);
		uint32_t process = op_sample_process(profile, sample);

		if (profile->contexts.items[sample->context].event != event || on_lines[image] ||
		    image != profile->processes.items[process].info.executable)
			continue;
		op_weight_add(&weights[image], sample->weight);
		if (weights[image] > on_lines[chosen])
			return op_error_new(
				"%s has no source lines; build it with -g "
				"-fdebug-info-for-profiling and record again, or choose "
				"a library with lib-image:NAME",
				profile->images.items[image].name);
	}
	return NULL;
}

struct op_error *op_llvm_sample_binary(const struct op_profile *profile, uint32_t event,
				       uint32_t *image, bool *others)
{
	op_auto_free uint64_t *weights = op_alloc(profile->images.count, sizeof(*weights));

	*image = 0;
	*others = false;
	op_vector_each(sample, &profile->samples) {
		uint32_t binary = binary_of(profile, sample, event);

		if (!binary)
			continue;
		*others |= *image && binary != *image;
		op_weight_add(&weights[binary], sample->weight);
		if (weights[binary] > weights[*image])
			*image = binary;
	}
	return *image ? check_programs(profile, event, weights, *image) :
			op_error_new("no sample is on a known source line of a binary; build it "
				     "with -g -fdebug-info-for-profiling and record again");
}

// The name that the compiler knows, before it splits or clones the function.
static const char *source_name(struct tree *tree, uint32_t function)
{
	static const char *const suffixes[] = { ".llvm.", ".cold",	 ".part.",
						".isra.", ".constprop.", "@" };
	op_auto(op_buffer) struct op_buffer text = { 0 };

	op_append_printable(&text, tree->profile->functions.items[function].name);
	op_auto_free char *name = op_strdup(op_buffer_as_text(&text));
	for (size_t i = 0; i < OP_LENGTH(suffixes); i++) {
		char *suffix = strstr(name, suffixes[i]);

		if (suffix && suffix != name)
			*suffix = '\0';
	}
	// These would read as indentation, a count, a comment, a calling context or metadata.
	if (*name && strchr(" 0123456789#[!", *name))
		*name = '_';
	return op_intern_string(&tree->names, name);
}

// LLVM packs several numbers into a DWARF discriminator, each in 1, 7 or 14 bits: the one that
// profiles use, then how many times unrolling or vectorising multiplied the code.
static uint32_t take_component(uint32_t *packed)
{
	uint32_t bits = *packed;

	if (bits & 1) {
		*packed >>= 1;
		return 0;
	}
	*packed >>= bits & 0x40 ? 14 : 7;
	return (bits >> 1 & 0x1f) | (bits & 0x40 ? bits >> 2 & 0xfe0 : 0);
}

static struct entry *entry_for(struct tree *tree, struct entry entry)
{
	const uint64_t key[] = { entry.parent, op_pair(entry.offset, entry.discriminator),
				 (uintptr_t)entry.name };

	entry.id = op_intern_add(&tree->keys, key, sizeof(key));
	if (entry.id > tree->entries.count)
		op_vector_push(&tree->entries, entry);
	return &tree->entries.items[entry.id - 1];
}

static void add_instruction(struct tree *tree, const struct op_profile_location *location,
			    uint64_t samples)
{
	const struct op_profile *profile = tree->profile;
	const struct op_profile_line *line = &profile->lines.items[location->line];
	op_auto(op_vector) op_u32_vector chain = { 0 };
	struct entry next = { 0 };
	uint32_t packed = line->discriminator;

	take_component(&packed);
	samples = op_weight_times(samples, take_component(&packed) ?: 1);
	for (uint32_t id = location->line; id; id = profile->lines.items[id].caller)
		op_vector_push(&chain, id);
	while (chain.count) {
		line = &profile->lines.items[chain.items[--chain.count]];
		next.name = source_name(tree, line->function);
		struct entry *function = entry_for(tree, next);

		op_weight_add(&function->samples, samples);
		if (location->address == profile->symbols.items[location->symbol].address)
			op_weight_add(&function->head_samples, samples);
		if (!line->line)
			return;
		packed = line->discriminator;
		next = (struct entry){ .parent = function->id,
				       .offset = (line->line - line->function_line) & 0xffff,
				       .discriminator = take_component(&packed) };
	}
	// The compiler wants to know how often a line ran, which more instructions do not raise.
	struct entry *body = entry_for(tree, next);
	body->samples = OP_MAX(body->samples, samples);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left;
	const struct entry *b = right;

	if (a->parent != b->parent)
		return OP_COMPARE(a->parent, b->parent);
	if (!a->name != !b->name)
		return a->name ? 1 : -1;
	return OP_COMPARE(op_pair(a->offset, a->discriminator), op_pair(b->offset, b->discriminator)) ?:
		       strcmp(a->name ?: "", b->name ?: "");
}

static void write_entry(struct op_buffer *out, const struct entry *entry, size_t depth)
{
	if (!depth) {
		op_buffer_printf(out, "%s:%" PRIu64 ":%" PRIu64 "\n", entry->name, entry->samples,
				 entry->head_samples);
		return;
	}
	op_buffer_printf(out, "%*s%" PRIu32, (int)depth, "", entry->offset);
	if (entry->discriminator)
		op_buffer_printf(out, ".%" PRIu32, entry->discriminator);
	op_buffer_printf(out, ": %s%s%" PRIu64 "\n", entry->name ?: "", entry->name ? ":" : "",
			 entry->samples);
}

static void write_tree(struct op_buffer *out, struct tree *tree)
{
	op_auto(op_vector) op_u32_vector pending = { 0 }; // at each depth, an index + 1, or 0
	size_t count = tree->entries.count;

	op_vector_sort(&tree->entries, compare_entries);
	for (size_t i = count; i; i--)
		op_map_put(&tree->first_children, tree->entries.items[i - 1].parent, i);
	op_vector_push(&pending, count ? 1 : 0);
	while (pending.count) {
		uint32_t at = op_vector_last(&pending);

		if (!at) {
			pending.count--;
			continue;
		}
		const struct entry *entry = &tree->entries.items[at - 1];
		write_entry(out, entry, pending.count - 1);
		op_vector_last(&pending) =
			at < count && entry[1].parent == entry->parent ? at + 1 : 0;
		op_vector_push(&pending, op_map_get(&tree->first_children, entry->id));
	}
}

void op_llvm_sample_write(struct op_buffer *out, const struct op_profile *profile, uint32_t event,
			  uint32_t image)
{
	op_auto(tree) struct tree tree = { .profile = profile };
	op_auto_free uint64_t *weights = op_alloc(profile->locations.count, sizeof(*weights));

	op_vector_each(sample, &profile->samples)
		if (binary_of(profile, sample, event) == image)
			op_weight_add(&weights[profile->nodes.items[sample->node].location],
				      sample->weight);
	op_each_id(id, &profile->locations) {
		uint64_t samples = op_profile_amount(profile, event, weights[id]);

		if (samples)
			add_instruction(&tree, &profile->locations.items[id], samples);
	}
	write_tree(out, &tree);
}
