// Removes the files that runtimes wrote only because operf switched them on.
#pragma once

#include <stdbool.h>

#include "libop/base/error.h"
#include "libop/base/map.h"

// What operf asked for. All zeros removes nothing.
struct operf_litter {
	bool node_maps;
	bool python_maps;
	char *dotnet_directory; // where .NET writes its dumps, or NULL
	uint64_t since; // CLOCK_REALTIME_COARSE, which files are stamped by, before the command ran
	struct op_map tgids; // of the command and its descendants
};

// Spares a file that is older than the command, another process's, or another runtime's.
// It goes on after a failure, and returns the first.
OP_CHECK struct op_error *operf_litter_remove(const struct operf_litter *litter);
void operf_litter_cleanup(struct operf_litter *litter);
