#include "pp/export/timeline.h"

#include "libop/base/clock.h"

double op_export_quantity(const struct op_export *export, uint64_t weight)
{
	return (double)weight / (double)export->profile->denominator;
}

double op_export_samples(const struct op_export *export, uint64_t weight)
{
	uint64_t period = op_profile_period(export->profile, export->event);

	return op_export_quantity(export, weight) / (double)OP_MAX(period, 1);
}

const char *op_export_title(const struct op_export *export)
{
	const char *command = op_profile_property(export->profile, OP_PROPERTY_COMMAND);

	return *command ? command : export->profile->events.items[export->event].info.name;
}

struct op_function_source *op_function_sources(const struct op_profile *profile)
{
	struct op_function_source *sources = op_alloc(profile->functions.count, sizeof(*sources));

	op_vector_each(symbol, &profile->symbols)
		if (*symbol->file && !sources[symbol->function].file)
			sources[symbol->function] =
				(struct op_function_source){ symbol->file, symbol->line };
	// A symbol's line is that of its first instruction, so a declaration's is better.
	op_vector_each(line, &profile->lines) {
		struct op_function_source *source = &sources[line->function];

		if (*line->file &&
		    (!source->file || (line->function_line && !strcmp(source->file, line->file))))
			*source = (struct op_function_source){ line->file, line->function_line };
	}
	return sources;
}

static int compare_moments(const void *left, const void *right)
{
	const struct op_moment *a = left;
	const struct op_moment *b = right;

	return OP_COMPARE(a->time, b->time) ?: OP_COMPARE(a->node, b->node);
}

static int compare_tracks(const void *left, const void *right)
{
	const struct op_track *a = left;
	const struct op_track *b = right;

	return OP_COMPARE(a->process->id.tgid, b->process->id.tgid)	    ?:
		       OP_COMPARE(a->thread->process, b->thread->process)   ?:
		       OP_COMPARE(op_track_is_main(b), op_track_is_main(a)) ?:
		       OP_COMPARE(a->thread->info.tid, b->thread->info.tid) ?:
		       OP_COMPARE(a->thread, b->thread);
}

static void gather(struct op_timeline *timeline, const struct op_export *export)
{
	const struct op_profile *profile = export->profile;
	op_auto_free size_t *track_of = op_alloc(profile->threads.count, sizeof(*track_of));

	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct op_profile_sample *sample = &profile->samples.items[i];
		const struct op_profile_context *context =
			&profile->contexts.items[sample->context];
		const struct op_profile_thread *thread = &profile->threads.items[context->thread];

		if (context->event != export->event)
			continue;
		if (!track_of[context->thread]) {
			struct op_track added = {
				.thread = thread,
				.process = &profile->processes.items[thread->process].info,
			};

			track_of[context->thread] = op_vector_push(&timeline->tracks, added) + 1;
		}
		struct op_track *track = &timeline->tracks.items[track_of[context->thread] - 1];
		op_vector_push(&track->moments,
			       (struct op_moment){ sample->time, sample->weight,
						   export->tree->of_sample.items[i] });
		op_weight_add(&track->weight, sample->weight);
		if (sample->time && (!timeline->start || sample->time < timeline->start))
			timeline->start = sample->time;
	}
}

static void place(const struct op_timeline *timeline, const struct op_export *export,
		  struct op_track *track)
{
	uint64_t untimed = 0;

	op_vector_sort(&track->moments, compare_moments);
	op_vector_each(moment, &track->moments) {
		if (moment->time) {
			moment->time -= timeline->start;
			continue;
		}
		double length =
			op_export_samples(export, moment->weight) * (double)timeline->interval;
		moment->time = untimed;
		op_weight_add(&untimed, length < 0x1p63 ? (uint64_t)length : UINT64_MAX);
	}
	if (untimed)
		op_vector_sort(&track->moments, compare_moments);
}

void op_timeline_build(struct op_timeline *timeline, const struct op_export *export)
{
	const struct op_event_info *event = &export->profile->events.items[export->event].info;

	if (event->unit == OP_UNIT_NANOSECONDS)
		timeline->interval = op_profile_period(export->profile, export->event);
	else if (event->frequency)
		timeline->interval = OP_SECOND / event->frequency;
	if (!timeline->interval)
		timeline->interval = OP_MILLISECOND;
	gather(timeline, export);
	op_vector_sort(&timeline->tracks, compare_tracks);
	op_vector_each(track, &timeline->tracks) {
		place(timeline, export, track);
		if (track->weight > timeline->tracks.items[timeline->heaviest].weight)
			timeline->heaviest = track - timeline->tracks.items;
	}
}

void op_timeline_cleanup(struct op_timeline *timeline)
{
	op_vector_each(track, &timeline->tracks)
		op_vector_cleanup(&track->moments);
	op_vector_cleanup(&timeline->tracks);
}
