#include "pp/live/window.h"

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/session/layout.h"
#include "pp/model/idle.h"
#include "pp/model/late_names.h"
#include "pp/model/selection.h"
#include "pp/model/slice_choice.h"
#include "pp/model/slice_samples.h"

// The recorder writes each second, and later when it is busy.
#define WRITING_DELAY (3 * OP_SECOND)

struct op_followed_slice {
	char *path;
	struct op_load_options options;
	struct op_slice slice;
	struct op_slice_tail *tail;
};

static void unfollow(struct op_followed_slice *followed)
{
	if (followed->tail)
		op_slice_tail_free(followed->tail);
	op_slice_cleanup(&followed->slice);
	op_profile_free(followed->slice.profile);
	free(followed->path);
	free(followed);
}

static void follow(struct op_window *window, const char *path)
{
	op_vector_each(known, &window->slices)
		if (op_equal((*known)->path, path))
			return;
	struct op_followed_slice *followed = op_new(struct op_followed_slice);

	followed->path = op_strdup(path);
	followed->options =
		(struct op_load_options){ .detail = op_spec_detail(window->spec), .time_step = 1 };
	if (!window->idle && op_spec_asks_for_wall(window->spec))
		followed->options.detail |= OP_IDLE_DETAIL;
	followed->slice = (struct op_slice){ .profile = op_profile_new(),
					     .options = &followed->options,
					     .path = followed->path,
					     .live = true,
					     .late_names = window->late_names };
	followed->slice.profile->demangling = window->demangling;
	op_auto(op_error) struct op_error *error = op_slice_open(&followed->slice);
	// A new slice gets its files at the first flush, so the next update tries again.
	if (error || followed->slice.info.fd < 0 || followed->slice.names.fd < 0) {
		unfollow(followed);
		return;
	}
	followed->tail = op_slice_tail_new(&followed->slice);
	op_vector_push(&window->slices, followed);
}

static struct op_error *follow_slices(struct op_window *window, uint64_t since)
{
	op_auto(op_strings) op_strings all = { 0 };
	op_auto(op_strings) op_strings recent = { 0 };
	size_t kept = 0;

	op_vector_each(followed, &window->slices) {
		op_slice_catch_up(&(*followed)->slice);
		if ((*followed)->slice.profile->recording.end > since)
			window->slices.items[kept++] = *followed;
		else
			unfollow(*followed);
	}
	window->slices.count = kept;
	OP_TRY(op_session_slices(window->session, &all));
	if (all.count)
		op_error_free(op_choose_slices(&all, (struct op_time_range){ since, 0 }, &recent));
	op_vector_each(path, &recent)
		follow(window, *path);
	return NULL;
}

static void select_samples(struct op_profile *profile, const struct op_spec *spec, uint64_t start)
{
	size_t kept = 0;

	op_vector_each(sample, &profile->samples)
		if (sample->time >= start)
			profile->samples.items[kept++] = *sample;
	profile->samples.count = kept;
	op_auto(op_error) struct op_error *no_match = op_select_spec(profile, spec);
	if (no_match)
		profile->samples.count = 0;
}

struct op_error *op_window_update(struct op_window *window)
{
	uint64_t now = op_wall_clock();
	uint64_t since = now - OP_MIN(window->length + WRITING_DELAY, now - 1);

	window->late_names = window->late_names ?: op_late_names_new();
	window->profiles.count = 0;
	window->end = now - WRITING_DELAY;
	OP_TRY(follow_slices(window, since));
	op_vector_each(followed, &window->slices) {
		struct op_profile *profile = (*followed)->slice.profile;

		profile->recording.range.from = since;
		op_slice_tail_read((*followed)->tail);
		window->end = OP_MAX(window->end, OP_MIN(profile->recording.end, now));
		op_vector_push(&window->profiles, profile);
	}
	op_vector_each(profile, &window->profiles)
		select_samples(*profile, window->spec,
			       window->end - OP_MIN(window->length, window->end));
	return NULL;
}

void op_window_cleanup(struct op_window *window)
{
	op_vector_each(followed, &window->slices)
		unfollow(*followed);
	op_vector_cleanup(&window->slices);
	op_vector_cleanup(&window->profiles);
	if (window->late_names)
		op_late_names_free(window->late_names);
}
