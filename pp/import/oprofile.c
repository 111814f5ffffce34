#include "pp/import/oprofile.h"

#include <errno.h>

#include "libop/base/activity.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/session/layout.h"
#include "libop/session/staging.h"
#include "pp/import/oprofile_session.h"

// The real path of a file or, if it is missing, of its nearest ancestor. It ends in a slash.
// NULL if ".." follows a missing directory, which would lead elsewhere once that was made.
static char *nearest_existing(const char *path)
{
	op_auto_free char *shortened = op_absolute_path(path);

	for (;;) {
		op_auto_free char *real = realpath(shortened, NULL);
		char *slash = strrchr(shortened, '/');

		if (real || !slash)
			return op_format("%s/", real && real[1] ? real : "");
		if (op_equal(slash, "/.."))
			return NULL;
		*slash = 0;
	}
}

static struct op_error *check_apart(const char *from, const char *to)
{
	op_auto_free char *original = nearest_existing(from);
	op_auto_free char *destination = nearest_existing(to);

	if (!original || !destination)
		return op_error_sys(ENOENT, "cannot create %s", to);
	if (op_after_prefix(destination, original))
		return op_error_new(
			"the original is never changed; give a --session-dir outside %s", from);
	return NULL;
}

static struct op_error *begin(struct op_staging *staging, const char *target)
{
	struct op_error *error = op_staging_begin(staging, target);

	if (error && error->code == EEXIST)
		return op_error_remedy(error,
				       "nothing is overwritten, so give a new --session-dir");
	return error;
}

struct op_error *op_import_oprofile(struct op_import *import, const char *from)
{
	op_auto_free char *samples = op_format("%s/samples", import->session_dir);
	op_auto(op_strings) op_strings names = { 0 };
	op_auto(op_staging) struct op_staging staging = { 0 };
	// A directory that exists keeps its owner and mode, and may be a mount point.
	bool exists = !access(import->session_dir, F_OK);

	OP_TRY(op_error_remedy(op_session_list(from, &names),
			       "give the directory that holds OProfile's 'samples', such as "
			       "oprofile_data or /var/lib/oprofile"));
	OP_TRY(check_apart(from, samples));
	OP_TRY(begin(&staging, exists ? samples : import->session_dir));
	op_auto(op_activity) struct op_activity converting = { .what = "converting",
							       .total = names.count };
	op_activity_begin(&converting);
	op_vector_each(name, &names) {
		op_auto_free char *old = op_session_path(from, *name);
		op_auto_free char *new =
			op_format("%s%s/%s", staging.path, exists ? "" : "/samples", *name);

		OP_TRY(op_oprofile_convert_session(import, old, new));
		converting.done++;
	}
	if (!import->sessions.count)
		return op_error_new("%s holds no OProfile samples that can be read", from);
	return op_staging_commit(&staging);
}
