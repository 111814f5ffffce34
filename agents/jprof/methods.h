// Java methods: their names, and the METHOD record that each gets when it is first referred to.
#pragma once

#include <jvmti.h>

#include "libop/base/map.h"
#include "libop/session/code.h"

// All zeros is an empty cache. It is not thread-safe.
struct jprof_methods {
	// From a jmethodID to its id in the log and its index in the last code that referred to it.
	struct op_map known;
	uint32_t last_id;
	struct op_buffer used; // the ids that the current code refers to, as uint32_t
	struct op_buffer list; // the same as varints: the `methods` of struct op_code
	struct op_buffer name, file, lines; // of the method being described
};

// Replaces `name` with "Lpkg/Class;run(I)V", or with nothing if the JVM cannot tell.
void jprof_method_name(jmethodID method, struct op_buffer *name);
bool jprof_method_is_native(jmethodID method);

// Starts on a new piece of code, with an empty `list`.
void jprof_methods_begin(struct jprof_methods *methods);
// Gives the method's index in `list`, and puts its record in `chunk` if the log lacks it.
// False if the JVM cannot name it or memory ran out.
bool jprof_methods_refer(struct jprof_methods *methods, jmethodID method, struct op_buffer *chunk,
			 uint32_t *index);
// The same for a record that refers to methods by id. 0 on failure.
uint32_t jprof_methods_id(struct jprof_methods *methods, jmethodID method, struct op_buffer *chunk);
// Call this when a chunk did not reach the log, so that its methods are written again.
void jprof_methods_forget(struct jprof_methods *methods);
