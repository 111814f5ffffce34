// opimport: converts other profilers' output into a session directory.
#include <errno.h>
#include <inttypes.h>

#include "libop/base/activity.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/cli/cli.h"
#include "libop/session/layout.h"
#include "pp/import/oprofile.h"
#include "pp/import/readers.h"
#include "pp/model/save.h"

static const char *session_dir;
static const char *format;
static const char *root;
static const char **image_path;
static const char *abi;
static int force;
static int verbose;

static const struct poptOption options[] = {
	{ "session-dir", 0, POPT_ARG_STRING, &session_dir, 0,
	  "the new session directory (default: $OP_SESSION_DIR, else ./oprofile_data)", "DIR" },
	{ "output", 'o', POPT_ARG_STRING, &session_dir, 0, "the same as --session-dir", "DIR" },
	{ "format", 0, POPT_ARG_STRING, &format, 0,
	  "read FILE as folded, perf-script or pprof (default: by its contents)", "FORMAT" },
	{ "root", 'R', POPT_ARG_STRING, &root, 0, "find the profiled binaries below this directory",
	  "DIR" },
	{ "image-path", 'p', POPT_ARG_ARGV, (void *)&image_path, 0,
	  "search below these directories for modules, and binaries that have moved", "LIST" },
	{ "verbose", 'V', POPT_ARG_NONE, &verbose, 0, "say how many samples each session holds",
	  NULL },
	{ "abi", 'a', POPT_ARG_STRING, &abi, 0, "obsolete; ignored", "FILE" },
	{ "force", 'f', POPT_ARG_NONE, &force, 0, "obsolete; ignored", NULL },
	POPT_TABLEEND
};

static const struct op_command command = {
	.name = "opimport",
	.arguments = "[OPTION...] FILE | - | OPROFILE_DATA_DIR",
	.summary = "Convert folded stacks, pprof, 'perf script' text or OProfile's recordings.",
	.epilogue = "Example: perf script | opimport --session-dir=imported -",
	.options = options,
};

static void summarise(const struct op_import *import)
{
	size_t count = import->sessions.count;

	op_vector_each(session, &import->sessions)
		if (verbose)
			op_cli_say("session:%s holds %" PRIu64 " samples", session->name,
				   session->samples);
	op_cli_say("imported %zu session%s; read with 'opreport --session-dir=%s session:%s'",
		   count, count == 1 ? "" : "s", import->session_dir,
		   import->sessions.items[0].name);
}

static struct op_error *import_directory(const char *from, const char *destination)
{
	op_auto(op_strings) op_strings directories = { 0 };
	op_auto(op_import) struct op_import import = { .session_dir = destination,
						       .search = { root, &directories } };
	op_auto_close int root_fd = -1;

	if (format)
		return op_error_new("--format is for files, and %s is a directory", from);
	if (root)
		OP_TRY(op_error_context(op_open_directory(AT_FDCWD, root, &root_fd), "--root"));
	op_cli_split_lists(image_path, &directories);
	struct op_error *error = op_import_oprofile(&import, from);
	op_vector_each(warning, &import.warnings.entries)
		op_cli_warn(op_error_new("%s", warning->data));
	if (!error)
		summarise(&import);
	return error;
}

// A path may name a pipe, as the shell's <(...) does.
static struct op_error *read_input(const char *path, struct op_profile *profile)
{
	bool piped = op_equal(path, "-");
	const char *name = piped ? "standard input" : path;
	op_auto_close int fd = piped ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	op_auto(op_buffer) struct op_buffer contents = { 0 };

	if (fd < 0)
		return op_error_sys(errno, "cannot open %s", name);
	op_auto(op_activity) struct op_activity reading = { .what = "reading the input" };
	if (!isatty(fd))
		op_activity_begin(&reading);
	OP_TRY(op_read_stream(fd, name, OP_IMPORT_SIZE_LIMIT, &contents));
	struct op_error *error = op_read_foreign(profile, op_buffer_bytes(&contents), format);
	op_vector_each(warning, &profile->warnings)
		op_cli_warn(op_error_new("%s: %s", name, *warning));
	return op_error_context(error, "%s", name);
}

static struct op_error *import_file(const char *path, const char *destination)
{
	op_auto(op_profile) struct op_profile *profile = op_profile_new();

	OP_TRY(op_profile_check_destination(destination));
	OP_TRY(read_input(path, profile));
	if (root || image_path)
		op_cli_warn(op_error_new("--root and --image-path are only for OProfile's "
					 "recordings, and were ignored"));
	OP_TRY(op_profile_save(profile, destination, OP_IMPORT_PRODUCER));
	uint64_t samples = op_profile_sample_count(profile);
	op_cli_say("imported %" PRIu64 " sample%s; read with 'opreport --session-dir=%s'", samples,
		   samples == 1 ? "" : "s", destination);
	return NULL;
}

static struct op_error *run(const char *const *words)
{
	op_auto_free char *destination = op_session_dir(session_dir, OP_LOCAL_SESSION_DIR);
	struct stat status;

	if (abi)
		op_cli_obsolete("--abi", "each sample file states its own version");
	if (force)
		op_cli_obsolete("--force",
				"recordings are always converted, and never overwritten");
	if (!words[0] || words[1])
		return op_error_new("give one directory or file to import, as in "
				    "'opimport --session-dir=imported stacks.folded'");
	if (session_dir && !*session_dir)
		return op_error_new("--session-dir needs a directory");
	if (!op_equal(words[0], "-") && !stat(words[0], &status) && S_ISDIR(status.st_mode))
		return import_directory(words[0], destination);
	return import_file(words[0], destination);
}

int main(int argc, const char **argv)
{
	return op_cli_finish(run(op_cli_parse(&command, argc, argv)));
}
