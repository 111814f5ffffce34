#include "libop/session/samples.h"

static const struct {
	const char *name;
	const char *description;
} ends[OP_END_COUNT] = {
	[OP_END_LEAF_ONLY] = { "leaf-only", "recorded without stacks" },
	[OP_END_ROOT] = { "whole", "reached the thread's first frame" },
	[OP_END_UNCHECKED] = { "unchecked", "frame pointers or an import; may be whole" },
	[OP_END_COPY_EXHAUSTED] = { "copy-exhausted", "deeper than the copy of the stack" },
	[OP_END_UNKNOWN_CODE] = { "unknown-code", "reached code that nothing describes" },
	[OP_END_NO_RULE] = { "no-rule", "reached code with no unwind information" },
	[OP_END_BAD_FRAME] = { "bad-frame", "a frame was half built or overwritten" },
	[OP_END_TOO_DEEP] = { "too-deep", "more frames than the limit" },
	[OP_END_UNKNOWN_RUNTIME] = { "unknown-runtime",
				     "in a JVM whose tables are not understood" },
	[OP_END_DEOPTIMISING] = { "deoptimising", "the JVM was rebuilding the frames" },
	[OP_END_NO_USER_STACK] = { "no-user-stack", "the thread was starting, in exec or exiting" },
	[OP_END_DAMAGED] = { "damaged", "part of the stack was in a damaged chunk" },
	[OP_END_CONTINUATION] = { "virtual-thread", "the older frames were on the heap" },
};

const char *op_marker_name(enum op_marker marker)
{
	static const char *const names[] = {
		[OP_MARKER_UNKNOWN] = "[unknown]",
		[OP_MARKER_INTERPRETED] = "[interpreted]",
		[OP_MARKER_CONTINUATION] = "[virtual thread]",
		[OP_MARKER_NO_STACK] = "[no stack]",
	};

	return names[marker < OP_LENGTH(names) ? marker : OP_MARKER_UNKNOWN];
}

const char *op_stack_end_name(enum op_stack_end end)
{
	return ends[end].name;
}

const char *op_stack_end_description(enum op_stack_end end)
{
	return ends[end].description;
}
