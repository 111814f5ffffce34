// Turns what JVMTI says about a compiled method's lines and inlining into scopes.
#pragma once

#include "agents/jprof/methods.h"

// The arguments of CompiledMethodLoad, valid only during the callback.
struct jprof_compilation {
	jmethodID method;
	uint64_t address;
	uint32_t size;
	const jvmtiAddrLocationMap *map;
	size_t map_length;
	const void *compile_info;
};

// Replaces `scopes` and `methods->list`. The records of new methods go in `chunk`.
void jprof_scopes_build(const struct jprof_compilation *compilation, struct jprof_methods *methods,
			struct op_buffer *chunk, struct op_buffer *scopes);
