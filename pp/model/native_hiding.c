#include "pp/model/native_hiding.h"

#include "libop/base/text.h"
#include "pp/model/build.h"

// A function whose name is unknown stays too, or its caller would be blamed.
static bool is_shown(const struct op_profile *profile, uint32_t location)
{
	const struct op_profile_symbol *symbol =
		&profile->symbols.items[profile->locations.items[location].symbol];
	const struct op_profile_function *function = &profile->functions.items[symbol->function];

	if (symbol->origin == OP_ORIGIN_JIT)
		return symbol->code_kind != OP_CODE_STUB &&
		       symbol->code_kind != OP_CODE_INTERPRETER;
	if (symbol->origin == OP_ORIGIN_MARKER)
		return op_equal(function->name, op_marker_name(OP_MARKER_INTERPRETED)) ||
		       op_equal(function->name, op_marker_name(OP_MARKER_CONTINUATION));
	return symbol->origin == OP_ORIGIN_INTERPRETED ||
	       profile->images.items[function->image].info.kind == OP_IMAGE_ANONYMOUS;
}

void op_hide_native_frames(struct op_profile *profile)
{
	size_t count = profile->nodes.count;
	op_auto_free uint32_t *shown = op_alloc(count, sizeof(*shown));

	for (size_t id = 1; id < count; id++) {
		struct op_profile_node node = profile->nodes.items[id];

		shown[id] =
			is_shown(profile, node.location) ?
				op_profile_add_node(profile, shown[node.parent], node.location) :
				shown[node.parent];
	}
	op_vector_each(sample, &profile->samples)
		sample->node = shown[sample->node] ?: sample->node;
}
