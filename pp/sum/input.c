#include "pp/sum/input.h"

#include <errno.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/session/layout.h"
#include "pp/model/session_advice.h"

// What we may not look at counts as there, so that loading it names the real cause.
static bool exists(const char *path)
{
	return !access(path, F_OK) || errno == EACCES;
}

static bool holds_slices(const char *path)
{
	op_auto(op_strings) op_strings slices = { 0 };

	op_error_free(op_session_slices(path, &slices));
	return slices.count;
}

static void choose(struct op_input *input, const char *session_dir, const char *name)
{
	op_input_cleanup(input);
	input->session_dir = op_session_dir(session_dir, NULL);
	input->name = op_strdup(name);
	input->path = op_session_path(input->session_dir, name);
}

static bool choose_directory(struct op_input *input, const char *word)
{
	op_auto_free char *samples = op_format("%s/samples", word);

	if (exists(samples)) {
		choose(input, word, OP_CURRENT_SESSION);
		return true;
	}
	op_auto_free char *path = holds_slices(word) ? realpath(word, NULL) : NULL;
	if (!path)
		return false;
	op_auto_free char *parent = op_strndup(path, op_basename(path) - path);
	if (op_has_suffix(parent, "/samples/") && *op_basename(path) != '.') {
		parent[strlen(parent) - strlen("samples/")] = 0;
		choose(input, parent, op_basename(path));
	} else {
		choose(input, path, path);
	}
	return true;
}

struct op_error *op_input_resolve(struct op_input *input, const char *word, const char *session_dir)
{
	const char *name = op_after_prefix(word, "session:");

	if (!name && *word && choose_directory(input, word))
		return NULL;
	name = name ?: word;
	op_auto(op_error) struct op_error *not_a_name = op_session_check_name(name);
	if (not_a_name)
		return op_error_new("'%s' is neither a session directory nor a session; give a "
				    "directory that operf recorded into",
				    word);
	choose(input, session_dir, name);
	if (exists(input->path))
		return NULL;
	return op_suggest_sessions(
		op_error_new("'%s' is neither a session directory nor a session in %s", word,
			     input->session_dir),
		input->session_dir, name);
}

struct op_error *op_input_slices(const struct op_input *input, op_strings *slices)
{
	return op_list_slices(input->session_dir, input->name, input->path, slices);
}

struct op_error *op_input_load(const struct op_input *input, struct op_load_options options,
			       struct op_profile **profile)
{
	char *name = input->name;
	struct op_spec spec = { .sessions = { .items = &name, .count = 1 } };

	options.session_dir = input->session_dir;
	options.spec = &spec;
	return op_profile_load(&options, profile);
}

void op_input_cleanup(struct op_input *input)
{
	free(input->session_dir);
	free(input->name);
	free(input->path);
	*input = (struct op_input){ 0 };
}
