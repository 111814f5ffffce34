#include "pp/model/columns.h"

#include "libop/base/map.h"
#include "libop/base/text.h"

enum { AXIS_COUNT = OP_AXIS_TID + 1 };

struct op_error *op_merge_parse(const char *word, unsigned *merge)
{
	static const struct {
		const char *word;
		unsigned flags;
	} words[] = {
		{ "cpu", OP_MERGE_CPU },
		{ "tid", OP_MERGE_TID },
		{ "tgid", OP_MERGE_TGID | OP_MERGE_TID },
		{ "unitmask", OP_MERGE_UNIT_MASK },
		{ "lib", OP_MERGE_LIB },
		{ "all",
		  OP_MERGE_CPU | OP_MERGE_TID | OP_MERGE_TGID | OP_MERGE_UNIT_MASK | OP_MERGE_LIB },
	};

	for (size_t i = 0; i < OP_LENGTH(words); i++)
		if (op_equal(word, words[i].word)) {
			*merge |= words[i].flags;
			return NULL;
		}
	return op_error_new("cannot merge by '%s'; use cpu, tid, tgid, unitmask, lib or all", word);
}

// The first event with samples that differs from this one in its unit mask alone, or itself.
static uint32_t without_unit_mask(const struct op_profile *profile, uint32_t event)
{
	const struct op_event_info *own = &profile->events.items[event].info;

	for (uint32_t id = 1; id < event; id++) {
		const struct op_event_info *other = &profile->events.items[id].info;

		if (profile->events.items[id].count && op_equal(other->name, own->name) &&
		    other->period == own->period && other->flags == own->flags &&
		    other->unit == own->unit)
			return id;
	}
	return event;
}

// Where a context lies along each axis. An axis that is merged gives 0.
struct point {
	uint32_t along[AXIS_COUNT];
};

static struct point point_of(const struct op_profile *profile, uint32_t id, unsigned merge)
{
	const struct op_profile_context *context = &profile->contexts.items[id];
	const struct op_profile_thread *thread = &profile->threads.items[context->thread];
	struct point point = { { [OP_AXIS_EVENT] = context->event } };

	if (merge & OP_MERGE_UNIT_MASK)
		point.along[OP_AXIS_EVENT] = without_unit_mask(profile, context->event);
	if (!(merge & OP_MERGE_CPU))
		point.along[OP_AXIS_CPU] = context->cpu;
	if (!(merge & OP_MERGE_TGID))
		point.along[OP_AXIS_TGID] = profile->processes.items[thread->process].info.id.tgid;
	if (!(merge & OP_MERGE_TID))
		point.along[OP_AXIS_TID] = thread->info.tid;
	return point;
}

static struct op_error *too_many_axes(const bool varies[AXIS_COUNT])
{
	static const char *const names[] = { "event", "CPU", "process", "thread" };
	op_auto(op_buffer) struct op_buffer list = { 0 };
	const char *merge = varies[OP_AXIS_TGID] ? "tgid" : "tid";

	for (int axis = 0; axis < AXIS_COUNT; axis++)
		if (varies[axis])
			op_buffer_printf(&list, "%sby %s", list.size ? " and " : "", names[axis]);
	if (!varies[OP_AXIS_EVENT] && !varies[OP_AXIS_CPU])
		merge = "tid";
	else if (!varies[OP_AXIS_TGID] && !varies[OP_AXIS_TID])
		merge = "cpu";
	else if (varies[OP_AXIS_EVENT] && varies[OP_AXIS_CPU])
		merge = "cpu,tgid";
	return op_error_new("the samples are split %s, and columns can show only one split; add "
			    "--merge=%s",
			    op_buffer_as_text(&list), merge);
}

void op_used_contexts(const struct op_profile *profile, op_u32_vector *contexts)
{
	op_auto_free bool *used = op_alloc(profile->contexts.count, sizeof(*used));

	op_vector_each(sample, &profile->samples)
		used[sample->context] = true;
	op_vector_each(call, &profile->calls)
		used[call->context] = true;
	op_each_id(id, &profile->contexts)
		if (used[id])
			op_vector_push(contexts, id);
}

static struct op_error *choose_axis(const struct op_profile *profile, const op_u32_vector *contexts,
				    unsigned merge, enum op_axis *chosen)
{
	bool varies[AXIS_COUNT] = { false };
	bool single_threaded = true;
	int count = 0;

	op_vector_each(id, contexts) {
		struct point first = point_of(profile, contexts->items[0], merge);
		struct point point = point_of(profile, *id, merge);

		for (int axis = 0; axis < AXIS_COUNT; axis++)
			varies[axis] |= point.along[axis] != first.along[axis];
		single_threaded &= point.along[OP_AXIS_TGID] == point.along[OP_AXIS_TID];
	}
	for (int axis = 0; axis < AXIS_COUNT; axis++)
		if (varies[axis] && !(axis == OP_AXIS_TGID && single_threaded)) {
			*chosen = axis;
			count++;
		}
	return count > 1 ? too_many_axes(varies) : NULL;
}

static int compare_columns(const void *left, const void *right)
{
	const struct op_column *a = left;
	const struct op_column *b = right;

	return OP_COMPARE(op_pair(a->event, a->value), op_pair(b->event, b->value));
}

static struct op_column column_of(const struct op_profile *profile, uint32_t context,
				  unsigned merge, enum op_axis axis)
{
	struct point point = point_of(profile, context, merge);

	return (struct op_column){ .event = point.along[OP_AXIS_EVENT],
				   .value = axis == OP_AXIS_EVENT ? 0 : point.along[axis] };
}

struct op_error *op_columns_split(struct op_columns *columns, const struct op_profile *profile,
				  unsigned merge)
{
	op_auto(op_map) struct op_map seen = { 0 };
	op_auto(op_vector) op_u32_vector contexts = { 0 };

	if (!op_profile_separates(profile, "cpu"))
		merge |= OP_MERGE_CPU;
	if (!op_profile_separates(profile, "thread"))
		merge |= OP_MERGE_TGID | OP_MERGE_TID;
	op_used_contexts(profile, &contexts);
	OP_TRY(choose_axis(profile, &contexts, merge, &columns->axis));
	op_vector_each(id, &contexts) {
		struct op_column column = column_of(profile, *id, merge, columns->axis);

		if (!op_map_get(&seen, op_pair(column.event, column.value)))
			op_vector_push(&columns->list, column);
		op_map_put(&seen, op_pair(column.event, column.value), true);
	}
	op_vector_sort(&columns->list, compare_columns);
	for (size_t i = 0; i < columns->list.count; i++)
		op_map_put(&seen,
			   op_pair(columns->list.items[i].event, columns->list.items[i].value),
			   i + 1);
	op_vector_extend(&columns->of_context, profile->contexts.count);
	op_vector_each(id, &contexts) {
		struct op_column column = column_of(profile, *id, merge, columns->axis);

		columns->of_context.items[*id] =
			op_map_get(&seen, op_pair(column.event, column.value)) - 1;
	}
	op_vector_each(sample, &profile->samples)
		op_weight_add(&columns->list.items[op_sample_column(columns, sample)].weight,
			      sample->weight);
	return NULL;
}

void op_columns_cleanup(struct op_columns *columns)
{
	op_vector_cleanup(&columns->list);
	op_vector_cleanup(&columns->of_context);
}
