#include "pp/model/load.h"

#include <inttypes.h>
#include <errno.h>

#include "libop/base/activity.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/base/units.h"
#include "libop/session/layout.h"
#include "pp/model/late_names.h"
#include "pp/model/memory_load.h"
#include "pp/model/session_advice.h"
#include "pp/model/slice_choice.h"
#include "pp/model/slice_samples.h"
#include "pp/model/traced_load.h"

struct loader {
	const struct op_load_options *options;
	struct op_profile *profile;
	struct op_late_names *late_names;
	struct op_memory_loader memory;
	struct op_map last_dumps; // see op_find_last_dumps()
	struct op_intern seen; // the sessions' devices and inodes
	struct op_error *out_of_range; // of the first session that has nothing in the range
};

static void loader_cleanup(struct loader *loader)
{
	op_profile_cleanup(&loader->profile);
	op_late_names_free(loader->late_names);
	op_memory_loader_cleanup(&loader->memory);
	op_map_cleanup(&loader->last_dumps);
	op_intern_cleanup(&loader->seen);
	op_error_free(loader->out_of_range);
}

static struct op_error *load_slice(struct loader *loader, const char *path, bool live)
{
	op_auto(op_slice) struct op_slice slice = {
		.profile = loader->profile, .options = loader->options, .path = path, .live = live
	};

	slice.late_names = loader->options->late_names ?: loader->late_names;
	OP_TRY(op_slice_open(&slice));
	OP_TRY(op_slice_load_samples(&slice));
	op_slice_load_calls(&slice, &loader->last_dumps);
	op_memory_loader_add(&loader->memory, &slice);
	op_slice_finish(&slice);
	return NULL;
}

// A session that is named twice must not count twice.
static bool first_visit(struct loader *loader, const char *path)
{
	size_t before = op_intern_count(&loader->seen);
	struct stat status;

	if (stat(path, &status))
		return true;
	const uint64_t identity[] = { status.st_dev, status.st_ino };
	return op_intern_add(&loader->seen, identity, sizeof(identity)) > before;
}

static struct op_error *load_session(struct loader *loader, const char *name)
{
	const char *session_dir = loader->options->session_dir;
	op_auto_free char *path = op_session_path(session_dir, name);
	op_auto(op_strings) op_strings slices = { 0 };
	size_t before = loader->profile->slices.count;

	if (!first_visit(loader, path))
		return NULL;
	OP_TRY(op_list_slices(session_dir, name, path, &slices));
	if (op_session_is_oprofiles(path))
		op_profile_warn(
			loader->profile,
			op_error_new("%s also holds OProfile's samples, which are left out; "
				     "opimport converts them",
				     path));
	bool recording =
		!op_equal(name, OP_PREVIOUS_SESSION) && op_session_lock_holder(session_dir) > 0;
	op_auto(op_strings) op_strings chosen = { 0 };
	op_auto(op_error) struct op_error *nothing =
		op_choose_slices(&slices, loader->profile->recording.range, &chosen);
	if (!loader->out_of_range)
		loader->out_of_range = op_take(&nothing);
	op_map_cleanup(&loader->last_dumps);
	op_find_last_dumps(&chosen, &loader->last_dumps);
	op_auto(op_activity) struct op_activity reading = { .total = chosen.count };
	op_activity_begin(&reading);
	op_vector_each(slice, &chosen) {
		bool newest = op_equal(*slice, op_vector_last(&slices));
		struct op_error *error = load_slice(loader, *slice, recording && newest);

		// The recorder removes old slices at any time.
		if (error && error->code == ENOENT && access(*slice, F_OK))
			op_error_free(op_take(&error));
		if (error && slice == &op_vector_last(&chosen) &&
		    loader->profile->slices.count == before)
			return error;
		op_profile_warn(loader->profile, op_error_context(error, "skipped a slice"));
		reading.done++;
	}
	return NULL;
}

static void add_session(const struct op_spec *spec, const char *name, op_strings *names)
{
	for (size_t i = 0; spec && i < spec->excluded_sessions.count; i++)
		if (op_equal(name, spec->excluded_sessions.items[i]))
			return;
	op_vector_push(names, op_strdup(name));
}

// Appends the names of the sessions that a specification, or NULL, selects. None is an error.
static struct op_error *session_names(const struct op_spec *spec, op_strings *names)
{
	if (spec && spec->sessions.count) {
		op_vector_each(name, &spec->sessions)
			add_session(spec, *name, names);
	} else {
		add_session(spec, OP_CURRENT_SESSION, names);
	}
	return names->count ? NULL : op_error_new("session-exclude: leaves no session to read");
}

static void warn_of_uncertain_names(struct op_profile *profile)
{
	uint64_t uncertain = 0;
	uint64_t total = 0;
	bool any = false;

	op_vector_each(symbol, &profile->symbols)
		any |= symbol->code_flags & OP_CODE_UNCERTAIN;
	if (!any)
		return;
	op_vector_each(sample, &profile->samples) {
		uint32_t symbol = op_sample_leaf(profile, sample)->symbol;

		total += sample->count;
		if (profile->symbols.items[symbol].code_flags & OP_CODE_UNCERTAIN)
			uncertain += sample->count;
	}
	if (uncertain)
		op_profile_warn(
			profile,
			op_error_new("%" PRIu64 " samples (%.1f%%) have uncertain names: they "
				     "are in generated code whose address had another name too",
				     uncertain / profile->denominator,
				     op_percent(uncertain, total)));
}

// When the earliest of the sessions starts.
static uint64_t find_origin(const char *session_dir, const op_strings *names)
{
	uint64_t origin = 0;

	op_vector_each(name, names) {
		op_auto_free char *path = op_session_path(session_dir, *name);
		op_auto(op_strings) op_strings slices = { 0 };

		op_error_free(op_session_slices(path, &slices));
		if (slices.count && (!origin || op_slice_start(slices.items[0]) < origin))
			origin = op_slice_start(slices.items[0]);
	}
	return origin;
}

static struct op_error *find_range(const struct op_load_options *options, const op_strings *names,
				   struct op_time_range *range)
{
	const struct op_spec *spec = options->spec;
	const char *from = spec && spec->from.count ? spec->from.items[0] : NULL;
	const char *to = spec && spec->to.count ? spec->to.items[0] : NULL;
	bool from_origin = (from && *from == '+') || (to && *to == '+');

	*range = options->range;
	if (!from && !to)
		return NULL;
	return op_time_range_parse(from, to, options->now ?: op_wall_clock(),
				   from_origin ? find_origin(options->session_dir, names) : 0,
				   range);
}

struct op_error *op_profile_load(const struct op_load_options *options, struct op_profile **profile)
{
	op_auto(loader) struct loader loader = { .options = options,
						 .profile = op_profile_new(),
						 .late_names = op_late_names_new() };
	op_auto(op_strings) op_strings names = { 0 };
	struct op_error *error = session_names(options->spec, &names);

	if (error)
		return op_suggest_sessions(error, options->session_dir, "");
	OP_TRY(find_range(options, &names, &loader.profile->recording.range));
	op_auto(op_activity) struct op_activity reading = { .what = "reading the recording",
							    .total = names.count };
	op_activity_begin(&reading);
	op_vector_each(name, &names) {
		OP_TRY(load_session(&loader, *name));
		reading.done++;
	}
	if (loader.out_of_range && loader.profile->slices.count == 1)
		return op_take(&loader.out_of_range);
	op_memory_loader_finish(&loader.memory, loader.profile);
	warn_of_uncertain_names(loader.profile);
	op_warn_of_call_limits(loader.profile);
	*profile = op_take(&loader.profile);
	return NULL;
}
