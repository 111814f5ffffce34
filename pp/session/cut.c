#include "pp/session/cut.h"

#include <errno.h>

#include "libop/base/activity.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/session/layout.h"
#include "libop/session/staging.h"
#include "pp/model/save.h"
#include "pp/session/cut_slice.h"

// The copy is open to no one who cannot read the original.
static void restrict_mode(const struct op_input *input, mode_t *mode)
{
	const char *paths[] = { input->session_dir, input->path };
	struct stat status;

	for (size_t i = 0; i < OP_LENGTH(paths); i++)
		if (!stat(paths[i], &status))
			*mode &= status.st_mode | S_IRWXU;
}

static struct op_error *cut_slices(const struct op_profile *survey, const char *session,
				   op_strings *warnings)
{
	op_auto(op_activity) struct op_activity cutting = { .what = "cutting out the range",
							    .total = survey->slices.count - 1 };

	op_activity_begin(&cutting);
	op_each_id(id, &survey->slices) {
		const char *path = survey->slices.items[id].path;
		struct op_error *error = op_cut_slice(path, survey->recording.range, session);

		if (error && error->code == ENOENT && access(path, F_OK)) {
			op_vector_push(warnings, op_format("%s was removed meanwhile", path));
			op_error_free(op_take(&error));
		}
		OP_TRY(op_error_context(error, "%s", path));
		cutting.done++;
	}
	op_vector_each(warning, &survey->warnings)
		op_vector_push(warnings, op_strdup(*warning));
	return NULL;
}

struct op_error *op_cut_sessions(const struct op_cut_request *request, op_strings *warnings)
{
	op_auto(op_spec) struct op_spec spec = { 0 };
	op_auto(op_staging) struct op_staging staging = { 0 };
	op_auto(op_profile) struct op_profile *survey = NULL;
	op_auto_free char *target = op_session_dir(request->output, NULL);
	op_auto_free char *session_dir = NULL;
	mode_t mode = 0777;
	struct stat status;

	OP_TRY(op_profile_check_destination(target));
	for (const char *const *word = request->words; *word; word++) {
		op_auto(op_input) struct op_input input = { 0 };

		OP_TRY(op_input_resolve(&input, *word, request->session_dir));
		restrict_mode(&input, &mode);
		op_vector_push(&spec.sessions, op_take(&input.path));
		session_dir = session_dir ?: op_take(&input.session_dir);
	}
	if (!session_dir)
		return op_error_new("there is nothing to cut; give an input, such as current");
	struct op_spec ranged = { .sessions = spec.sessions,
				  .from = request->spec->from,
				  .to = request->spec->to };
	OP_TRY(op_profile_load(
		&(struct op_load_options){ .session_dir = session_dir, .spec = &ranged }, &survey));
	if (!survey->samples.count)
		op_vector_push(warnings, op_strdup("the range has no samples"));
	OP_TRY(op_staging_begin(&staging, target));
	if (stat(staging.path, &status) || chmod(staging.path, status.st_mode & mode))
		return op_error_sys(errno, "cannot protect %s", staging.path);
	op_auto_free char *session = op_session_path(staging.path, OP_CURRENT_SESSION);
	OP_TRY(cut_slices(survey, session, warnings));
	return op_staging_commit(&staging);
}
