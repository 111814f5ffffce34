// The text after "=" in -agentpath:libjprof.so=dir=/tmp,code=no.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// All zeros is the default.
struct jprof_options {
	char *directory;
	bool omit_code;
	uint64_t alloc_interval; // bytes, or 0
	bool live;
	uint64_t lock_interval; // nanoseconds, or 0
};

// Changes only the options that `text`, which may be NULL, names. Reports and skips bad ones.
void jprof_options_parse(struct jprof_options *options, const char *text);
