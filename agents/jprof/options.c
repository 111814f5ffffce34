#include "agents/jprof/options.h"

#include "agents/jprof/agent.h"
#include "libop/base/text.h"

static void apply(struct jprof_options *options, const char *option)
{
	const char *directory = op_after_prefix(option, "dir=");

	if (directory && *directory) {
		free(options->directory);
		options->directory = strdup(directory);
	} else if (op_equal(option, "code=no") || op_equal(option, "code=yes")) {
		options->omit_code = op_equal(option, "code=no");
	} else if (op_equal(option, "version")) {
		jprof_say("version " PACKAGE_VERSION);
	} else if (*option && !op_equal(option, "debug")) {
		jprof_say("ignoring '%.200s'; the options are dir=DIRECTORY and code=yes|no",
			  option);
	}
}

void jprof_options_parse(struct jprof_options *options, const char *text)
{
	op_auto_free char *copy = text ? strdup(text) : NULL;

	for (char *rest = copy; rest;)
		apply(options, strsep(&rest, ","));
}
