#include "pp/push/series.h"

#include <ctype.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/control/push.h"
#include "libop/proc/cgroup_owner.h"
#include "pp/model/build.h"
#include "pp/model/metrics.h"
#include "pp/pprof/writer.h"

// Pyroscope's default limits for one profile are 4,000 samples or more, and 4 MiB unpacked.
enum { SAMPLE_LIMIT = 4000, SIZE_LIMIT = 3 << 20, SAMPLE_COST = 64, FRAME_COST = 3 };

static bool service_allows(char byte)
{
	return isalnum((unsigned char)byte) || strchr("_.-", byte);
}

static bool type_allows(char byte)
{
	return isalnum((unsigned char)byte);
}

static void add_mended(struct op_buffer *out, const char *text, bool (*allows)(char))
{
	for (text = *text ? text : "unknown"; *text; text++)
		op_buffer_add(out, allows(*text) ? text : "_", 1);
}

static void add_shared_labels(struct op_buffer *out, const struct op_profile *profile,
			      const op_strings *labels)
{
	const char *host = op_profile_property(profile, OP_PROPERTY_HOST);

	op_vector_each(label, labels) {
		const char *given = op_after_prefix(*label, "host=");

		if (given)
			host = given;
		else
			op_buffer_printf(out, "%s,", *label);
	}
	op_buffer_text(out, "host=");
	add_mended(out, host, op_push_label_allows);
}

// Scopes and containers are named anew at each start, so there the program is the service.
static char *series_name(const struct op_profile *profile, uint32_t process,
			 const op_strings *labels)
{
	const struct op_process_info *info = &profile->processes.items[process].info;
	op_auto(op_buffer) struct op_buffer name = { 0 };
	struct op_cgroup_owner owner;
	const char *service = "kernel";

	op_cgroup_owner_find(info->cgroup, &owner);
	if (owner.kind == OP_CGROUP_UNIT && op_has_suffix(owner.name, ".service")) {
		*strrchr(owner.name, '.') = 0;
		owner.name[strcspn(owner.name, "@")] = 0;
		service = owner.name;
	} else if (info->executable || *info->command) {
		service = op_application_name(profile, process, false);
	}
	add_mended(&name, service, service_allows);
	op_buffer_text(&name, "{");
	add_shared_labels(&name, profile, labels);
	if (owner.kind == OP_CGROUP_CONTAINER) {
		op_buffer_text(&name, ",container=");
		add_mended(&name, owner.name, op_push_label_allows);
	}
	op_buffer_text(&name, "}");
	return op_strdup(op_buffer_as_text(&name));
}

// Each text label of a sample makes a series, and a type's name becomes part of an identifier.
static void reword(struct op_profile *profile)
{
	op_vector_each(process, &profile->processes) {
		process->info.cgroup = "";
		if (!process->info.executable)
			process->info.comm = "";
	}
	op_vector_each(thread, &profile->threads)
		thread->info.name = "";
	op_vector_each(label, &profile->labels)
		if (op_equal(label->label.key, OP_LABEL_CLASS))
			label->label.value = "";
	op_each_id(id, &profile->events) {
		op_auto(op_buffer) struct op_buffer name = { 0 };

		add_mended(&name, profile->events.items[id].info.name, type_allows);
		profile->events.items[id].info.name =
			op_profile_string(profile, op_buffer_as_text(&name));
	}
}

struct ordering {
	const struct op_profile *profile;
	op_strings names; // by process
};

static const char *name_of(const struct ordering *ordering, const struct op_profile_sample *sample)
{
	return ordering->names.items[op_sample_process(ordering->profile, sample)];
}

// Pyroscope names a whole profile after one of its types, so each metric goes in its own.
static enum op_metric metric_of(const struct ordering *ordering,
				const struct op_profile_sample *sample)
{
	return op_context_metric(ordering->profile, sample->context);
}

static int compare_samples(const void *left, const void *right, void *ordering)
{
	const struct op_profile_sample *a = left;
	const struct op_profile_sample *b = right;

	return strcmp(name_of(ordering, a), name_of(ordering, b))		  ?:
		       OP_COMPARE(metric_of(ordering, a), metric_of(ordering, b)) ?:
		       OP_COMPARE(a->context, b->context)			  ?:
		       OP_COMPARE(a->node, b->node);
}

static size_t location_cost(const struct op_profile *profile, uint32_t id)
{
	const struct op_profile_location *location = &profile->locations.items[id];
	uint32_t function = profile->symbols.items[location->symbol].function;
	size_t cost = SAMPLE_COST + 2 * strlen(profile->functions.items[function].name);

	for (uint32_t at = location->line; at; at = profile->lines.items[at].caller) {
		const struct op_profile_line *line = &profile->lines.items[at];

		cost += strlen(line->file) +
			2 * strlen(profile->functions.items[line->function].name);
	}
	return cost;
}

// A generous guess at what a sample adds to a part. `holders` has each location's latest part.
static size_t sample_cost(const struct op_profile *profile, const struct op_profile_sample *sample,
			  uint32_t *holders, uint32_t part)
{
	size_t cost = SAMPLE_COST;

	for (uint32_t node = sample->node; node; node = profile->nodes.items[node].parent) {
		uint32_t location = profile->nodes.items[node].location;

		cost += FRAME_COST +
			(holders[location] == part ? 0 : location_cost(profile, location));
		holders[location] = part;
	}
	return cost;
}

void op_push_parts_make(struct op_profile *profile, const op_strings *labels, op_push_parts *parts)
{
	op_auto_free uint32_t *holders = op_alloc(profile->locations.count, sizeof(*holders));
	struct ordering ordering = { .profile = profile };
	op_profile_samples *samples = &profile->samples;
	size_t cost = 0;

	if (!samples->count)
		return;
	for (uint32_t process = 0; process < profile->processes.count; process++)
		op_vector_push(&ordering.names, series_name(profile, process, labels));
	reword(profile);
	qsort_r(samples->items, samples->count, sizeof(*samples->items), compare_samples,
		&ordering);
	for (size_t i = 0; i < samples->count; i++) {
		const char *name = name_of(&ordering, &samples->items[i]);
		const struct op_push_part *last = i ? &op_vector_last(parts) : NULL;
		bool same = last && op_equal(last->name, name) &&
			    metric_of(&ordering, &samples->items[i]) ==
				    metric_of(&ordering, &samples->items[last->first]);

		if (!same || last->count == SAMPLE_LIMIT || cost > SIZE_LIMIT) {
			op_vector_push(parts,
				       (struct op_push_part){ op_strdup(name), i, 0,
							      same ? last->earlier + 1 : 0 });
			cost = 0;
		}
		op_vector_last(parts).count++;
		cost += sample_cost(profile, &samples->items[i], holders, parts->count);
	}
	op_strings_cleanup(&ordering.names);
}

void op_push_parts_cleanup(op_push_parts *parts)
{
	op_vector_each(part, parts)
		free(part->name);
	op_vector_cleanup(parts);
}

void op_push_part_write(struct op_buffer *out, const struct op_profile *profile,
			const struct op_push_part *part, uint64_t start, uint64_t length)
{
	struct op_profile view = *profile;

	view.samples.items += part->first;
	view.samples.count = part->count;
	// A store may take two profiles with one series and time for copies of each other.
	view.recording.start = start + part->earlier * OP_MILLISECOND;
	view.recording.elapsed = length;
	view.recording.notices.count = 0;
	uint32_t context = view.samples.items[0].context;
	op_pprof_write(
		out, &view,
		op_context_metric(profile, context) ? profile->contexts.items[context].event : 1);
}
