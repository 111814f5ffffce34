#include "pp/model/session_advice.h"

#include <errno.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/session/layout.h"

enum { SESSIONS_LISTED = 20 };

struct op_error *op_suggest_sessions(struct op_error *error, const char *session_dir,
				     const char *except)
{
	op_auto(op_strings) op_strings names = { 0 };
	op_auto(op_buffer) struct op_buffer list = { 0 };
	size_t listed = 0;

	op_error_free(op_session_list(session_dir, &names));
	op_vector_each(name, &names)
		if (!op_equal(*name, except) && listed++ < SESSIONS_LISTED)
			op_buffer_printf(&list, "%ssession:%s", list.size ? ", " : "", *name);
	if (!listed)
		return op_error_remedy(error, "record with 'operf COMMAND' or 'opcontrol --start', "
					      "or give another --session-dir");
	return op_error_remedy(error, "choose from %s%s, or record with 'operf COMMAND'",
			       op_buffer_as_text(&list),
			       listed > SESSIONS_LISTED ? " and more" : "");
}

static struct op_error *suggest_import(const char *session_path)
{
	op_auto_free char *holder =
		op_strndup(session_path, op_basename(session_path) - session_path);
	op_auto(op_buffer) struct op_buffer command = { 0 };

	if (op_has_suffix(holder, "/samples/"))
		holder[strlen(holder) - strlen("/samples/")] = 0;
	op_append_command(&command,
			  (const char *[]){ "opimport", "--session-dir=NEW", holder, NULL });
	return op_error_new("%s was recorded by OProfile; convert it with \"%s\", then report with "
			    "--session-dir=NEW",
			    session_path, op_buffer_as_text(&command));
}

struct op_error *op_list_slices(const char *session_dir, const char *name, const char *path,
				op_strings *slices)
{
	struct op_error *error = op_session_slices(path, slices);

	if (!error && !slices->count && op_session_is_oprofiles(path))
		return suggest_import(path);
	if (error && error->code == EACCES)
		return op_error_remedy(error, "run this as the user who recorded it");
	if (error && error->code != ENOENT)
		return error;
	if (error) {
		op_error_free(error);
		error = op_error_new("there is no session at %s", path);
	} else if (!slices->count) {
		error = op_error_new("the session at %s holds no recording", path);
	}
	return error ? op_suggest_sessions(error, session_dir, name) : NULL;
}
