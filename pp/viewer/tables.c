#include "pp/viewer/tables.h"

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "pp/model/build.h"
#include "pp/model/call_tree.h"
#include "pp/model/function_names.h"
#include "pp/model/metrics.h"

// Translates one side.
struct reader {
	struct op_page_tables *tables;
	const struct op_page *page;
	uint32_t side;
	const struct op_profile *profile;
	struct op_function_names names;
	op_u32_vector contexts; // for each of the profile's, the page's or 0
	op_u32_vector nodes; // likewise for the tree's
};

static void reader_cleanup(struct reader *reader)
{
	op_function_names_cleanup(&reader->names);
	op_vector_cleanup(&reader->contexts);
	op_vector_cleanup(&reader->nodes);
}

static const char *keep(struct op_page_tables *tables, const char *text)
{
	return op_intern_string(&tables->strings, text);
}

// The weight that is an amount of 1.
static double unit_weight(const struct op_profile *profile, uint32_t event)
{
	bool sampled = profile->events.items[event].info.flags & OP_EVENT_SAMPLED;

	return sampled ? (double)OP_MAX(op_profile_period(profile, event), 1) : 1;
}

static uint32_t add_event(struct reader *reader, uint32_t event)
{
	static const char *const units[] = { [OP_UNIT_COUNT] = "count",
					     [OP_UNIT_NANOSECONDS] = "nanoseconds",
					     [OP_UNIT_BYTES] = "bytes" };
	const struct op_profile_event *events = reader->profile->events.items;
	const struct op_event_info *info = &events[event].info;
	struct op_page_tables *tables = reader->tables;
	unsigned twins = 0;

	for (uint32_t earlier = 1; earlier < event; earlier++)
		twins += op_equal(events[earlier].info.name, info->name);
	op_auto_free char *name =
		twins ? op_format("%s (%u)", info->name, twins + 1) : op_format("%s", info->name);
	uint32_t id = op_intern_add(&tables->event_keys, name, strlen(name));
	if (id > tables->events.count) {
		struct op_page_event added = {
			.name = keep(tables, name),
			.unit = info->flags & OP_EVENT_SAMPLED ? "samples" : units[info->unit],
		};

		if (info->unit == OP_UNIT_NANOSECONDS)
			added.nanoseconds = unit_weight(reader->profile, event);
		op_vector_push(&tables->events, added);
	}
	return id;
}

uint32_t op_page_add_process(struct op_page_tables *tables, const struct op_page *page,
			     const struct op_profile *profile, uint32_t process)
{
	const struct op_process_info *info = &profile->processes.items[process].info;
	const char *name = keep(tables, info->comm);

	if (page->side_count > 1)
		return op_page_add(&tables->processes, op_page_process, name, keep(tables, ""), 0,
				   0);
	return op_page_add(&tables->processes, op_page_process, name, keep(tables, info->cgroup),
			   info->id.tgid, process);
}

static uint32_t add_context(struct reader *reader, const struct op_profile_context *context)
{
	struct op_page_tables *tables = reader->tables;
	const struct op_profile *profile = reader->profile;
	const struct op_profile_thread *thread = &profile->threads.items[context->thread];
	uint32_t process = op_page_add_process(tables, reader->page, profile, thread->process);
	const char *name = thread->info.tid && !*thread->info.name ?
				   profile->processes.items[thread->process].info.comm :
				   thread->info.name;
	uint32_t id = op_page_add(&tables->threads, op_page_thread, keep(tables, name),
				  reader->page->side_count > 1 ? 0 : thread->info.tid, process);

	// The page has a colour for these states alone, and an import may bring any word.
	enum op_state state = op_state_named(op_context_label(profile, context, OP_LABEL_STATE));

	return op_page_add(&tables->contexts, op_page_context,
			   keep(tables, state < OP_STATES ? op_state_names[state] : ""),
			   reader->side, add_event(reader, context->event), id,
			   op_stack_is_cut(context->end));
}

static uint32_t add_function(struct reader *reader, uint32_t id)
{
	struct op_page_tables *tables = reader->tables;
	const struct op_profile_function *function = &reader->profile->functions.items[id];
	const struct op_profile_image *image = &reader->profile->images.items[function->image];
	// That image's own name holds a process id, which would keep the sides from matching.
	bool generated = image->process && reader->page->side_count > 1;

	return op_page_add(&tables->functions, op_page_function,
			   keep(tables, op_function_names_get(&reader->names, id, OP_NAME_SHORT)),
			   keep(tables, op_function_names_get(&reader->names, id, OP_NAME_LONG)),
			   keep(tables, generated ? "generated code" : image->short_name),
			   function->naming != OP_NAMED_BY_ADDRESS &&
				   function->naming != OP_NAMED_BY_IMAGE);
}

static void add_tree(struct reader *reader, const struct op_call_tree *tree)
{
	struct op_page_tables *tables = reader->tables;

	tables->function_of.count = 0;
	op_vector_extend(&tables->function_of, reader->profile->functions.count);
	op_vector_extend(&reader->nodes, tree->nodes.count);
	op_each_id(id, &tree->nodes) {
		const struct op_tree_site *site = op_call_tree_site(tree, id);
		uint32_t *function = &tables->function_of.items[site->function];

		if (!*function)
			*function = add_function(reader, site->function);
		uint32_t frame =
			op_page_add(&tables->frames, op_page_frame, *function, site->category);
		reader->nodes.items[id] =
			op_page_add(&tables->nodes, op_page_node,
				    reader->nodes.items[tree->nodes.items[id].parent], frame);
	}
}

static void include_time(uint64_t time, uint64_t *first, uint64_t *last)
{
	if (time && (!*first || time < *first))
		*first = time;
	*last = OP_MAX(*last, time);
}

// How long before its time a sample began.
static uint64_t stretch_of(const struct op_profile *profile, const struct op_profile_sample *sample)
{
	if (op_context_metric(profile, sample->context) != OP_METRIC_WALL)
		return 0;
	return OP_MIN(sample->weight / profile->denominator,
		      sample->time - OP_MIN(sample->time, profile->recording.start));
}

static void measure_time(struct reader *reader)
{
	struct op_page_tables *tables = reader->tables;
	const struct op_profile *profile = reader->profile;
	uint64_t first = 0;
	uint64_t last = 0;
	uint64_t grain = 0;

	op_vector_each(sample, &profile->samples) {
		include_time(sample->time, &first, &last);
		include_time(sample->time - stretch_of(profile, sample), &first, &last);
	}
	// Buckets that are finer than the recording's own would be empty by turns.
	op_vector_each(sample, &profile->samples)
		if (sample->time)
			grain = op_greatest_common_divisor(
				stretch_of(profile, sample) ? OP_MILLISECOND : sample->time - first,
				grain);
	if (reader->page->side_count == 1 && profile->memory.tracks.count) {
		include_time(profile->memory.start, &first, &last);
		include_time(profile->memory.end, &first, &last);
		grain = OP_MIN(grain, profile->memory.period);
	}
	first -= first % OP_MILLISECOND;
	tables->start = first;
	if (first == last)
		return;
	tables->length = OP_MAX(tables->length, (last - first) / OP_MILLISECOND + 1);
	tables->step = OP_MAX(tables->step, OP_MAX(grain / OP_MILLISECOND, 1));
}

static void add_samples(struct reader *reader, const struct op_call_tree *tree,
			const uint32_t *place_of)
{
	struct op_page_tables *tables = reader->tables;
	const struct op_profile *profile = reader->profile;

	op_vector_extend(&reader->contexts, profile->contexts.count);
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct op_profile_sample *sample = &profile->samples.items[i];
		const struct op_profile_context *context =
			&profile->contexts.items[sample->context];
		uint32_t *id = &reader->contexts.items[sample->context];

		if (!*id)
			*id = add_context(reader, context);
		const struct op_page_context *own = op_intern_get(&tables->contexts, *id);
		// Both sides of a comparison count in samples of one length.
		double unit = tables->events.items[own->event - 1].nanoseconds ?:
				      unit_weight(profile, context->event);
		struct op_page_sample added = {
			.context = *id,
			.node = reader->nodes.items[tree->of_sample.items[i]],
			.place = place_of ? place_of[profile->nodes.items[sample->node].location] :
					    0,
			.time = op_page_time(tables, sample->time),
			.stretch = (double)stretch_of(profile, sample) / OP_MILLISECOND,
			.amount = (double)sample->weight / (double)profile->denominator / unit,
		};

		op_vector_push(&tables->samples, added);
	}
}

static uint32_t function_at(struct reader *reader, uint32_t node)
{
	const struct op_profile_sample at = { .node = node };

	return node ? add_function(reader, op_sample_function(reader->profile, &at, false)) : 0;
}

static void add_calls(struct reader *reader, const op_profile_samples *samples)
{
	const struct op_profile *profile = reader->profile;

	op_vector_each(sample, samples) {
		if (!op_sample_is_traced(profile, sample))
			continue;
		const struct op_call_totals *totals = op_traced_totals(profile, sample);
		struct op_page_calls added = {
			.context = add_context(reader, &profile->contexts.items[sample->context]),
			.count = op_traced_amount(profile, sample->count),
			.total = totals ? op_traced_amount(profile, totals->total.sum) : 0,
		};

		added.caller = function_at(reader, profile->nodes.items[sample->node].parent);
		added.function = function_at(reader, sample->node);
		op_vector_push(&reader->tables->calls, added);
	}
}

void op_page_tables_build(struct op_page_tables *tables, const struct op_page *page,
			  const uint32_t *place_of)
{
	for (uint32_t i = 0; i < page->side_count; i++) {
		const struct op_page_side *side = &page->sides[i];
		op_auto(reader) struct reader reader = { .tables = tables,
							 .page = page,
							 .side = i,
							 .profile = side->profile,
							 .names.profile = side->profile };

		if (side->default_event)
			add_event(&reader, side->default_event);
		add_tree(&reader, side->tree);
		measure_time(&reader);
		add_samples(&reader, side->tree, i + 1 == page->side_count ? place_of : NULL);
		add_calls(&reader, &side->profile->samples);
		add_calls(&reader, &side->profile->calls);
	}
}

void op_page_tables_cleanup(struct op_page_tables *tables)
{
	op_intern_cleanup(&tables->strings);
	op_intern_cleanup(&tables->event_keys);
	op_vector_cleanup(&tables->events);
	op_intern_cleanup(&tables->processes);
	op_intern_cleanup(&tables->threads);
	op_intern_cleanup(&tables->functions);
	op_intern_cleanup(&tables->frames);
	op_intern_cleanup(&tables->nodes);
	op_intern_cleanup(&tables->contexts);
	op_vector_cleanup(&tables->samples);
	op_vector_cleanup(&tables->calls);
	op_vector_cleanup(&tables->function_of);
	op_strings_cleanup(&tables->reductions);
}
