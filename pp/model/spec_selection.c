#include <fnmatch.h>

#include "libop/base/intern.h"
#include "libop/base/map.h"
#include "libop/base/text.h"
#include "pp/model/selection.h"

enum { VALUES_LISTED = 12 };
enum verdict { UNDECIDED, KEEP, DROP };

static struct op_subject subject_of(const struct op_profile *profile,
				    const struct op_profile_sample *sample,
				    struct op_cgroup_owner *owner)
{
	return (struct op_subject){
		.owner = owner,
		.profile = profile,
		.context = &profile->contexts.items[sample->context],
		.image = op_symbol_image(profile, op_sample_leaf(profile, sample)->symbol),
	};
}

static bool item_matches(enum op_tag_kind kind, const char *item, const char *value)
{
	if (op_equal(item, value))
		return true;
	if (kind == OP_TAG_GLOB)
		return !fnmatch(item, value, 0);
	if (kind == OP_TAG_CGROUP)
		return *value && !fnmatch(item, value, FNM_LEADING_DIR);
	if (kind != OP_TAG_BINARY)
		return kind == OP_TAG_NUMBER && op_equal(item, "all");
	const char *slash = strrchr(value, '/');
	return !fnmatch(item, value, 0) ||
	       (slash && (op_equal(item, slash + 1) || !fnmatch(item, slash + 1, 0)));
}

static enum verdict judge(const struct op_tag *tag, const op_strings *items,
			  struct op_subject *subject)
{
	for (size_t i = 0; i < OP_LENGTH(tag->values) && tag->values[i]; i++) {
		const char *value = tag->values[i](subject);

		op_vector_each(item, items)
			if (item_matches(tag->kind, *item, value))
				return tag->excludes ? DROP : KEEP;
	}
	return tag->excludes ? KEEP : DROP;
}

struct held_value {
	uint64_t count;
	const char *text;
};

static int commonest_first(const void *left, const void *right)
{
	const struct held_value *a = left;
	const struct held_value *b = right;

	return OP_COMPARE(b->count, a->count) ?: strcmp(a->text, b->text);
}

static void list_values(struct op_buffer *out, const struct op_profile *profile,
			const struct op_tag *tag)
{
	op_auto(op_intern) struct op_intern texts = { 0 };
	op_auto(op_vector) OP_VECTOR(struct held_value) held = { 0 };
	struct op_cgroup_owner owner;

	op_vector_each(sample, &profile->samples) {
		struct op_subject subject = subject_of(profile, sample, &owner);

		for (size_t i = 0; i < OP_LENGTH(tag->values) && tag->values[i]; i++) {
			const char *text = tag->values[i](&subject);

			if (!*text)
				continue;
			uint32_t id = op_intern_add(&texts, text, strlen(text));
			op_vector_extend(&held, id);
			held.items[id - 1].text = op_intern_get(&texts, id);
			op_weight_add(&held.items[id - 1].count, sample->count);
		}
	}
	op_vector_sort(&held, commonest_first);
	for (size_t i = 0; i < OP_MIN(held.count, VALUES_LISTED); i++)
		op_buffer_printf(out, "%s%s%s", i ? ", " : "", tag->excludes ? "" : tag->prefix,
				 held.items[i].text);
	if (!held.count)
		op_buffer_printf(out, "no value for %s", tag->prefix);
	if (held.count > VALUES_LISTED)
		op_buffer_printf(out, " and %zu more", held.count - VALUES_LISTED);
}

static struct op_error *nothing_matches(const struct op_profile *profile, const struct op_tag *tag,
					const op_strings *items, bool narrowed)
{
	op_auto(op_buffer) struct op_buffer asked = { 0 };
	op_auto(op_buffer) struct op_buffer held = { 0 };

	op_vector_each(item, items)
		op_buffer_printf(&asked, "%s%s", asked.size ? "," : tag->prefix, *item);
	list_values(&held, profile, tag);
	return op_error_new("no samples match '%s'; %s %s", op_buffer_as_text(&asked),
			    narrowed ? "the rest of the specification leaves" :
				       "the recording holds",
			    op_buffer_as_text(&held));
}

// Gives how many samples pass, after moving those to the front.
static size_t apply(const struct op_profile *profile, op_profile_samples *samples,
		    const struct op_tag *tag, const op_strings *items)
{
	op_auto(op_map) struct op_map verdicts = { 0 };
	struct op_cgroup_owner owner;
	size_t kept = 0;

	op_vector_each(sample, samples) {
		struct op_subject subject = subject_of(profile, sample, &owner);
		uint64_t key = op_pair(sample->context, subject.image);
		enum verdict verdict = op_map_get(&verdicts, key);

		if (verdict == UNDECIDED) {
			verdict = judge(tag, items, &subject);
			op_map_put(&verdicts, key, verdict);
		}
		if (verdict == KEEP)
			samples->items[kept++] = *sample;
	}
	return kept;
}

static bool selects_track(const struct op_profile *profile, const struct op_spec *spec,
			  const struct op_memory_track *track)
{
	const op_strings *const applicable[] = {
		&spec->applications, &spec->binaries, &spec->excluded_binaries,
		&spec->tgids,	     &spec->tids,     &spec->comms,
		&spec->cgroups
	};
	// Tags ask about a sample, so this makes a profile whose only thread is the track's.
	struct op_profile_thread thread = { .process = track->process,
					    .info = { track->owner.tid, 0, track->owner.name } };
	struct op_profile alone = *profile;
	struct op_cgroup_owner owner;
	struct op_subject subject = { .profile = &alone,
				      .context = &profile->contexts.items[0],
				      .owner = &owner };

	alone.threads.items = &thread;
	for (const struct op_tag *tag = op_tags; tag->prefix; tag++) {
		const op_strings *items = op_spec_list(spec, tag);

		for (size_t i = 0; items->count && i < OP_LENGTH(applicable); i++)
			if (items == applicable[i] && judge(tag, items, &subject) == DROP)
				return false;
	}
	return true;
}

void op_select_memory(struct op_profile *profile, const struct op_spec *spec)
{
	op_auto(op_map) struct op_map processes = { 0 };
	struct op_memory_trace *trace = &profile->memory;
	size_t kept = 0;

	op_vector_each(track, &trace->tracks)
		if (!track->process || selects_track(profile, spec, track))
			op_map_put(&processes, track->process, true);
	op_vector_each(track, &trace->tracks) {
		if (track->owner.kind == OP_OWNER_THREAD ? selects_track(profile, spec, track) :
							   op_map_get(&processes, track->process))
			trace->tracks.items[kept++] = *track;
		else
			op_memory_track_cleanup(track);
	}
	trace->tracks.count = kept;
}

struct op_error *op_select_spec(struct op_profile *profile, const struct op_spec *spec)
{
	size_t loaded = profile->samples.count;

	op_select_memory(profile, spec);
	for (const struct op_tag *tag = op_tags; tag->prefix; tag++) {
		const op_strings *items = op_spec_list(spec, tag);

		if (!items->count || !tag->values[0])
			continue;
		size_t kept = apply(profile, &profile->samples, tag, items);
		bool narrowed = profile->samples.count < loaded;

		if (!kept && tag->label)
			OP_TRY(op_select_labelled(profile, tag->label));
		if (!kept)
			return nothing_matches(profile, tag, items, narrowed);
		profile->samples.count = kept;
		profile->calls.count = apply(profile, &profile->calls, tag, items);
	}
	return NULL;
}
