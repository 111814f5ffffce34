// The text after "=" in -agentpath:libjprof.so=dir=/tmp,code=no.
#pragma once

#include <stdbool.h>

// All zeros is the default.
struct jprof_options {
	char *directory;
	bool omit_code;
};

// Changes only the options that `text`, which may be NULL, names. Reports and skips bad ones.
void jprof_options_parse(struct jprof_options *options, const char *text);
