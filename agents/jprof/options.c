#include "agents/jprof/options.h"

#include "agents/jprof/agent.h"
#include "libop/base/clock.h"
#include "libop/base/text.h"

struct unit {
	const char *suffix;
	uint64_t factor;
};

static const struct interval_option {
	const char *name;
	const char *range;
	uint64_t fallback, least, most;
	struct unit units[4];
} alloc_option = { "alloc",
		   "16K to 1G",
		   OP_ALLOC_INTERVAL_DEFAULT,
		   OP_ALLOC_INTERVAL_LEAST,
		   OP_ALLOC_INTERVAL_MOST,
		   { { "", 1 }, { "k", 1 << 10 }, { "m", 1 << 20 }, { "g", 1 << 30 } } },
  lock_option = {
	  "lock",
	  "10us to 2s",
	  OP_LOCK_INTERVAL_DEFAULT,
	  OP_LOCK_INTERVAL_LEAST,
	  OP_LOCK_INTERVAL_MOST,
	  { { "ns", 1 }, { "us", OP_MICROSECOND }, { "ms", OP_MILLISECOND }, { "s", OP_SECOND } }
  };

// False if the text is about another option.
static bool apply_interval(const struct interval_option *option, const char *text,
			   uint64_t *interval)
{
	const char *value = op_after_prefix(text, option->name);
	char *suffix;

	if (!value || (*value && *value != '='))
		return false;
	if (!*value) {
		*interval = option->fallback;
		return true;
	}
	uint64_t number = strtoull(value + 1, &suffix, 10);
	for (size_t i = 0; i < OP_LENGTH(option->units); i++) {
		const struct unit *unit = &option->units[i];

		if (!strcasecmp(suffix, unit->suffix) && number <= option->most / unit->factor &&
		    number * unit->factor >= option->least) {
			*interval = number * unit->factor;
			return true;
		}
	}
	jprof_say("ignoring '%.200s'; give a whole number and a unit, from %s", text,
		  option->range);
	return true;
}

static void apply(struct jprof_options *options, const char *option)
{
	const char *directory = op_after_prefix(option, "dir=");

	if (apply_interval(&alloc_option, option, &options->alloc_interval) ||
	    apply_interval(&lock_option, option, &options->lock_interval))
		return;
	if (directory && *directory) {
		free(options->directory);
		options->directory = strdup(directory);
	} else if (op_equal(option, "code=no") || op_equal(option, "code=yes")) {
		options->omit_code = op_equal(option, "code=no");
	} else if (op_equal(option, "live") || op_equal(option, "live=yes") ||
		   op_equal(option, "live=no")) {
		options->live = !op_equal(option, "live=no");
	} else if (op_equal(option, "version")) {
		jprof_say("version " PACKAGE_VERSION);
	} else if (*option && !op_equal(option, "debug")) {
		jprof_say("ignoring '%.200s'; the options are dir=DIRECTORY, code=yes|no, "
			  "alloc[=SIZE], live and lock[=DURATION]",
			  option);
	}
}

void jprof_options_parse(struct jprof_options *options, const char *text)
{
	op_auto_free char *copy = text ? strdup(text) : NULL;

	for (char *rest = copy; rest;)
		apply(options, strsep(&rest, ","));
}
