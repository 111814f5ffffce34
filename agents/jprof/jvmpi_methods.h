// JVMPI names a method only when its class is loaded, so this remembers the names.
// Nothing here is thread-safe. What does not fit in memory is left out.
#pragma once

#include <stdint.h>

#include "agents/jprof/jvmpi_interface.h"

struct jprof_known_method {
	jmethodID id;
	char *name; // "Lpkg/Class;run(I)V"
	const char *file; // "pkg/Class.java", or ""
	uint64_t log_id; // of its METHOD record, or 0
	uint32_t compilations; // that are loaded
	uint64_t address; // of the only one; 0 if there have been several at once
};

// Its methods replace any that had the same ids.
void jprof_class_remember(const struct jvmpi_class *class);
void jprof_class_forget(void *id);
// NULL if it is unknown. Valid until the next of the calls above.
struct jprof_known_method *jprof_method_recall(jmethodID id);
