#include "agents/jprof/scopes.h"

#include <jvmticmlr.h>

#include "libop/session/scopes.h"

struct builder {
	const struct jprof_compilation *compilation;
	struct jprof_methods *methods;
	struct op_buffer *chunk;
	struct op_buffer *scopes;
	struct op_scope_range last;
	// The last chain and its methods. Neighbouring ranges share most of theirs.
	struct op_scope chain[OP_INLINE_LIMIT];
	jmethodID chain_methods[OP_INLINE_LIMIT];
};

static void put_range(struct builder *builder, const void *end, size_t depth)
{
	uint64_t start = builder->compilation->address;
	uint64_t offset = OP_MAX((uintptr_t)end, start) - start;

	op_scopes_put(builder->scopes, &builder->last, OP_MIN(offset, builder->compilation->size),
		      builder->chain, depth);
}

static bool set_scope(struct builder *builder, size_t depth, jmethodID method, int32_t position)
{
	uint32_t index;

	if (!method)
		return false;
	if (builder->chain_methods[depth] != method) {
		if (!jprof_methods_refer(builder->methods, method, builder->chunk, &index))
			return false;
		builder->chain_methods[depth] = method;
		builder->chain[depth].method = index;
	}
	builder->chain[depth].position = position;
	return true;
}

// HotSpot notes a position after emitting its instructions, so a descriptor covers the code
// before its pc. Its frames are listed innermost first.
static void add_descriptor(struct builder *builder, const PCStackInfo *descriptor)
{
	size_t depth = 0;

	for (jint frame = descriptor->numstackframes - 1; frame >= 0 && depth < OP_INLINE_LIMIT;
	     frame--, depth++)
		if (!set_scope(builder, depth, descriptor->methods[frame], descriptor->bcis[frame]))
			break;
	put_range(builder, descriptor->pc, depth);
}

// An entry of the address map covers the code from its address to the next entry's.
static void add_address_map(struct builder *builder)
{
	const struct jprof_compilation *compilation = builder->compilation;
	size_t depth = 0;

	for (size_t i = 0; i < compilation->map_length; i++) {
		put_range(builder, compilation->map[i].start_address, depth);
		depth = set_scope(builder, 0, compilation->method,
				  (int32_t)compilation->map[i].location);
	}
	if (depth)
		op_scopes_put(builder->scopes, &builder->last, compilation->size, builder->chain,
			      depth);
}

static const jvmtiCompiledMethodLoadInlineRecord *find_inline_record(const void *compile_info)
{
	const jvmtiCompiledMethodLoadRecordHeader *header = compile_info;

	while (header && (header->kind != JVMTI_CMLR_INLINE_INFO ||
			  header->majorinfoversion != JVMTI_CMLR_MAJOR_VERSION_1))
		header = header->next;
	return (const jvmtiCompiledMethodLoadInlineRecord *)header;
}

void jprof_scopes_build(const struct jprof_compilation *compilation, struct jprof_methods *methods,
			struct op_buffer *chunk, struct op_buffer *scopes)
{
	const jvmtiCompiledMethodLoadInlineRecord *record =
		find_inline_record(compilation->compile_info);
	struct builder builder = {
		.compilation = compilation, .methods = methods, .chunk = chunk, .scopes = scopes
	};
	uint32_t index;

	op_buffer_clear(scopes);
	jprof_methods_begin(methods);
	// The compiled method comes first, even if no range refers to it.
	if (!jprof_methods_refer(methods, compilation->method, chunk, &index))
		return;
	if (record && record->numpcs > 0)
		for (jint i = 0; i < record->numpcs; i++)
			add_descriptor(&builder, &record->pcinfo[i]);
	else if (compilation->map)
		add_address_map(&builder);
}
