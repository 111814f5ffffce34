// ocount's command line.
#pragma once

#include <stdbool.h>

#include "libop/base/error.h"
#include "libop/base/vector.h"

enum ocount_mode { OCOUNT_COMMAND, OCOUNT_SYSTEM, OCOUNT_CPUS, OCOUNT_PROCESSES, OCOUNT_THREADS };

struct ocount_options {
	enum ocount_mode mode;
	const char *const *command; // NULL-terminated
	op_u32_vector ids; // of the CPUs, processes or threads: ascending, each once
	const char *const *events; // NULL-terminated, or NULL
	const char *output_file; // or NULL
	uint64_t interval; // 0 for none
	uint64_t interval_count; // 0 for no limit
	bool separate;
	bool brief;
	bool verbose;
};

// Call ocount_options_cleanup() either way.
OP_CHECK struct op_error *ocount_options_parse(int argc, const char **argv,
					       struct ocount_options *options);
void ocount_options_cleanup(struct ocount_options *options);

static inline bool ocount_watches_cpus(const struct ocount_options *options)
{
	return options->mode == OCOUNT_SYSTEM || options->mode == OCOUNT_CPUS;
}

static inline bool ocount_watches_tasks(const struct ocount_options *options)
{
	return options->mode == OCOUNT_PROCESSES || options->mode == OCOUNT_THREADS;
}
