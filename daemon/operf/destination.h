// The session that operf records into. Nothing already recorded changes until it is committed.
#pragma once

#include <stdbool.h>

#include "libop/base/error.h"

struct operf_destination {
	char *session_dir; // absolute
	const char *session;
	bool named; // by the user, rather than being "current" by default
	bool append;
};

// Creates and locks the session directory, and checks that the session can be written.
OP_CHECK struct op_error *operf_destination_claim(const struct operf_destination *destination,
						  int *lock);
// Makes "current" into "previous" where that is due. It only renames, so it is quick.
OP_CHECK struct op_error *operf_destination_commit(const struct operf_destination *destination);
// Undoes a commit that renamed "current", which must not have been filled again.
OP_CHECK struct op_error *operf_destination_revert(const struct operf_destination *destination);
// Deletes the session that the commit displaced.
OP_CHECK struct op_error *operf_destination_tidy(const struct operf_destination *destination);
// Removes a session directory that the claim created, since an empty one would hide the daemon's
// from reports. The lock must still be held.
void operf_destination_abandon(const struct operf_destination *destination);
// The command that shows this session from the current directory. The caller frees it.
char *operf_destination_report_command(const struct operf_destination *destination,
				       const char *option);
