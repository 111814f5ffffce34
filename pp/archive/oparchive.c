// oparchive: a recording with its binaries and debug files, to be read on another machine.
#include <errno.h>

#include "libop/base/activity.h"
#include "libop/base/text.h"
#include "pp/archive/copy.h"
#include "pp/archive/plan.h"
#include "pp/command/command.h"

static const char *output_directory;
static int list_files;
static int exclude_dependent;

static const struct poptOption options[] = {
	{ "output-directory", 'o', POPT_ARG_STRING, &output_directory, 0,
	  "make the archive in this directory", "DIR" },
	{ "list-files", 'l', POPT_ARG_NONE, &list_files, 0,
	  "only print the paths of the files that would be copied", NULL },
	{ "exclude-dependent", 'x', POPT_ARG_NONE, &exclude_dependent, 0,
	  "leave out the files of libraries and the kernel", NULL },
	OP_SESSION_OPTIONS,
	POPT_TABLEEND
};

static const struct op_command command = {
	.name = "oparchive",
	.arguments = "[OPTION...] [PROFILE SPECIFICATION]",
	.summary = "Copy a recording with its binaries and debug files, to read it elsewhere.",
	.epilogue = OP_SPECIFICATION_HELP,
	.options = options,
};

// A recording that others may not read must stay so, along with what it led to.
static struct op_error *make_archive(const struct op_profile *profile, char **directory)
{
	mode_t mode = 0777;
	struct stat status;

	op_each_id(id, &profile->slices) {
		op_auto_free char *path = op_strdup(profile->slices.items[id].path);

		// The slice, its session, "samples" and the session directory.
		for (int level = 0; level < 4 && op_basename(path) > path + 1; level++) {
			if (!stat(path, &status))
				mode &= status.st_mode | S_IRWXU;
			path[op_basename(path) - path - 1] = 0;
		}
	}
	OP_TRY(op_make_directories(output_directory, mode));
	*directory = realpath(output_directory, NULL);
	if (!*directory)
		return op_error_sys(errno, "cannot open %s", output_directory);
	if (op_equal(*directory, "/"))
		return op_error_new("an archive in / would replace this machine's own files; give "
				    "another directory");
	return NULL;
}

static struct op_error *list(const struct op_archive_plan *plan)
{
	op_auto(op_buffer) struct op_buffer out = { 0 };

	op_vector_each(item, &plan->items) {
		if (item->contents.size)
			continue;
		op_append_printable(&out, item->source);
		op_buffer_text(&out, "\n");
	}
	return op_report_write(NULL, &out);
}

static struct op_error *copy(const struct op_archive_plan *plan)
{
	op_auto(op_activity) struct op_activity copying = { .what = "copying files",
							    .total = plan->items.count };

	op_activity_begin(&copying);
	op_vector_each(item, &plan->items) {
		op_auto_free char *target = op_format("%s%s", plan->directory, item->target);

		OP_TRY(item->contents.size ?
			       op_archive_store(op_buffer_bytes(&item->contents), target) :
			       op_archive_copy(item->source, target));
		copying.done++;
	}
	return NULL;
}

static struct op_error *run(const char *const *words)
{
	op_auto(op_report_input) struct op_report_input input = { .every_event = true,
								  .idle = true };
	op_auto_free char *directory = NULL;

	if (!list_files && (!output_directory || !*output_directory))
		return op_error_new(
			"give the archive's directory with -o DIR, or -l to list its files");
	OP_TRY(op_report_input_select(&input, words, OP_LOAD_STACKS));
	if (!list_files)
		OP_TRY(make_archive(input.profile, &directory));
	struct op_image_search search = { *input.root ? input.root : NULL, &input.image_path };
	op_auto(op_archive_plan) struct op_archive_plan plan = { .profile = input.profile,
								 .search = &search,
								 .directory = directory };

	OP_TRY(op_archive_plan_sessions(&plan));
	op_archive_plan_images(&plan, !exclude_dependent);
	op_vector_each(warning, &plan.warnings)
		op_cli_say("warning: %s", *warning);
	return list_files ? list(&plan) : copy(&plan);
}

int main(int argc, const char **argv)
{
	return op_cli_finish(run(op_cli_parse(&command, argc, argv)));
}
