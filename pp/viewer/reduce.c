#include "pp/viewer/reduce.h"

#include "libop/base/clock.h"
#include "libop/base/units.h"
#include "pp/model/category.h"

#define FOLDED_FRAME "[rare calls]"
#define OTHER_THREADS "[other threads]"

enum {
	MOST_BUCKETS = 1000,
	FEWEST_BUCKETS = 100, // to which a reduction may go
	FEWEST_THREADS = 16,
	FEWEST_NODES = 16,
};

// The least of 1, 2, 5, 10, 20, 50 and so on that is at least `least`.
static uint64_t round_step(uint64_t least)
{
	uint64_t power = 1;

	while (power * 5 < least)
		power *= 10;
	if (power >= least)
		return power;
	return power * 2 >= least ? power * 2 : power * 5;
}

static int compare_samples(const void *left, const void *right)
{
	const struct op_page_sample *a = left;
	const struct op_page_sample *b = right;

	return OP_COMPARE(a->context, b->context)   ?:
		       OP_COMPARE(a->time, b->time) ?:
		       OP_COMPARE(a->node, b->node) ?:
						      OP_COMPARE(a->place, b->place);
}

static void merge_samples(struct op_page_tables *tables)
{
	struct op_page_sample *items = tables->samples.items;
	size_t count = 0;

	op_vector_each(sample, &tables->samples)
		sample->time -= tables->step ? sample->time % tables->step : 0;
	op_vector_sort(&tables->samples, compare_samples);
	op_vector_each(sample, &tables->samples) {
		if (count && !compare_samples(&items[count - 1], sample))
			items[count - 1].amount += sample->amount;
		else
			items[count++] = *sample;
	}
	tables->samples.count = count;
}

static void share_out(struct op_page_tables *tables, size_t index)
{
	struct op_page_sample part = tables->samples.items[index];
	double end = (double)part.time;
	double start = OP_MAX(end - part.stretch, 0);
	double rate = part.amount / (end - start);

	// What is left over stays in the sample's own step, so the total is unchanged.
	for (part.time = (uint64_t)start / tables->step * tables->step;
	     (double)(part.time + tables->step) < end; part.time += tables->step) {
		part.amount = rate * ((double)(part.time + tables->step) -
				      OP_MAX(start, (double)part.time));
		tables->samples.items[index].amount -= part.amount;
		op_vector_push(&tables->samples, part);
	}
	tables->samples.items[index].time = part.time;
}

// Divides each wall sample among the steps that it covers, first widening those if need be.
static void spread_stretches(struct op_page_tables *tables, size_t most)
{
	size_t count = tables->samples.count;
	double total = 0;

	op_vector_each(sample, &tables->samples)
		total += OP_MIN(sample->stretch, (double)sample->time);
	while (total / (double)tables->step > (double)most && tables->step < tables->length)
		tables->step = round_step(tables->step + 1);
	for (size_t i = 0; i < count; i++)
		if (tables->samples.items[i].time && tables->samples.items[i].stretch > 0)
			share_out(tables, i);
}

static const struct op_page_context *context_of(const struct op_page_tables *tables,
						const struct op_page_sample *sample)
{
	return op_intern_get(&tables->contexts, sample->context);
}

// Each sample's share of its event on its side, so that no event crowds out another.
static double *sample_shares(const struct op_page_tables *tables)
{
	op_auto_free double *totals =
		op_alloc((tables->events.count + 1) * OP_PAGE_SIDES, sizeof(*totals));
	double *shares = op_alloc(tables->samples.count + 1, sizeof(*shares));

	op_vector_each(sample, &tables->samples) {
		const struct op_page_context *context = context_of(tables, sample);

		totals[context->event * OP_PAGE_SIDES + context->side] += sample->amount;
	}
	op_vector_each(sample, &tables->samples) {
		const struct op_page_context *context = context_of(tables, sample);

		shares[sample - tables->samples.items] =
			sample->amount /
			(totals[context->event * OP_PAGE_SIDES + context->side] ?: 1);
	}
	return shares;
}

struct ranked {
	double share;
	uint32_t id;
};

static int compare_ranks(const void *left, const void *right)
{
	const struct ranked *a = left;
	const struct ranked *b = right;

	return OP_COMPARE(b->share, a->share) ?: OP_COMPARE(a->id, b->id);
}

// For ids 1 to `count`, whether each is among the `most` largest. Ties go to the smaller id.
static bool *choose_largest(const double *shares, size_t count, size_t most)
{
	op_auto(op_vector) OP_VECTOR(struct ranked) ranks = { 0 };
	bool *chosen = op_alloc(count + 1, sizeof(*chosen));

	for (uint32_t id = 1; id <= count; id++)
		op_vector_push(&ranks, (struct ranked){ shares[id], id });
	op_vector_sort(&ranks, compare_ranks);
	for (size_t i = 0; i < OP_MIN(most, ranks.count); i++)
		chosen[ranks.items[i].id] = true;
	return chosen;
}

static bool *choose_nodes(const struct op_page_tables *tables, size_t most)
{
	size_t count = op_intern_count(&tables->nodes);
	op_auto_free double *shares = sample_shares(tables);
	op_auto_free double *totals = op_alloc(count + 1, sizeof(*totals));

	for (size_t i = 0; i < tables->samples.count; i++)
		totals[tables->samples.items[i].node] += shares[i];
	for (uint32_t id = count; id; id--) {
		const struct op_page_node *node = op_intern_get(&tables->nodes, id);

		totals[node->parent] += totals[id];
	}
	return choose_largest(totals, count, most);
}

// Keeps the `most` heaviest nodes. The rest become one child of each caller, and not the caller's
// own samples, which would make it look busy.
static void fold_nodes(struct op_page_tables *tables, size_t most)
{
	size_t count = op_intern_count(&tables->nodes);
	op_auto_free bool *kept = choose_nodes(tables, most);
	op_auto_free uint32_t *moved = op_alloc(count + 1, sizeof(*moved));
	const char *name = op_intern_string(&tables->strings, FOLDED_FRAME);
	uint32_t function = op_page_add(&tables->functions, op_page_function, name, name,
					op_intern_string(&tables->strings, ""), true);
	uint32_t folded = op_page_add(&tables->frames, op_page_frame, function, OP_CATEGORY_OTHER);
	struct op_intern nodes = { 0 };

	kept[0] = true;
	for (uint32_t id = 1; id <= count; id++) {
		const struct op_page_node *node = op_intern_get(&tables->nodes, id);

		moved[id] = moved[node->parent];
		if (kept[node->parent])
			moved[id] = op_page_add(&nodes, op_page_node, moved[id],
						kept[id] ? node->frame : folded);
	}
	op_vector_each(sample, &tables->samples)
		sample->node = moved[sample->node];
	op_intern_cleanup(&tables->nodes);
	tables->nodes = nodes;
}

// Keeps the `most` heaviest threads. The rest become one in each process that keeps a thread, and
// one for all the other processes.
static void fold_threads(struct op_page_tables *tables, size_t most)
{
	size_t count = op_intern_count(&tables->threads);
	op_auto_free double *shares = sample_shares(tables);
	op_auto_free double *totals = op_alloc(count + 1, sizeof(*totals));
	const char *name = op_intern_string(&tables->strings, OTHER_THREADS);
	uint32_t others = op_page_add(&tables->processes, op_page_process,
				      op_intern_string(&tables->strings, "[other processes]"),
				      op_intern_string(&tables->strings, ""), 0, 0);
	op_auto_free bool *stays = op_alloc(op_intern_count(&tables->processes) + 1, sizeof(bool));

	for (size_t i = 0; i < tables->samples.count; i++)
		totals[context_of(tables, &tables->samples.items[i])->thread] += shares[i];
	op_auto_free bool *kept = choose_largest(totals, count, most);
	for (uint32_t id = 1; id <= count; id++) {
		const struct op_page_thread *thread = op_intern_get(&tables->threads, id);

		stays[thread->process] |= kept[id];
	}
	op_vector_each(sample, &tables->samples) {
		struct op_page_context context = *context_of(tables, sample);
		const struct op_page_thread *thread =
			op_intern_get(&tables->threads, context.thread);

		if (kept[context.thread])
			continue;
		context.thread = op_page_add(&tables->threads, op_page_thread, name, 0,
					     stays[thread->process] ? thread->process : others);
		sample->context = op_intern_add(&tables->contexts, &context, sizeof(context));
	}
}

// Gives false if nothing is left to give up.
static bool tighten(struct op_page_tables *tables, struct op_page_limits *limits)
{
	// The new step must be a multiple of the old: 1, 2, 10, 20, or 5, 10.
	uint64_t wider = round_step(tables->step * 2);

	if (tables->step && wider % tables->step)
		wider *= 2;
	if (tables->step && tables->length / wider >= FEWEST_BUCKETS) {
		tables->step = wider;
		return true;
	}
	size_t before = limits->nodes + limits->threads;
	if (limits->nodes > FEWEST_NODES) {
		limits->nodes = OP_MIN(limits->nodes, op_intern_count(&tables->nodes)) / 2;
		fold_nodes(tables, limits->nodes);
	}
	if (limits->threads > FEWEST_THREADS) {
		limits->threads /= 2;
		fold_threads(tables, limits->threads);
	}
	return limits->nodes + limits->threads < before;
}

void op_page_reduce(struct op_page_tables *tables, struct op_page_limits limits)
{
	size_t nodes = op_intern_count(&tables->nodes);
	size_t threads = op_intern_count(&tables->threads);

	if (tables->step) {
		// A bucket shorter than a sample would show a busy thread as flickering.
		double sample = tables->events.count ? tables->events.items[0].nanoseconds : 0;
		uint64_t least = (tables->length + MOST_BUCKETS - 1) / MOST_BUCKETS;

		least = OP_MAX(least, ((uint64_t)sample + OP_MILLISECOND - 1) / OP_MILLISECOND);
		tables->step = round_step(OP_MAX(least, tables->step));
	}
	uint64_t step = tables->step;
	if (step)
		spread_stretches(tables, limits.samples);
	if (nodes > limits.nodes)
		fold_nodes(tables, limits.nodes);
	if (threads > limits.threads)
		fold_threads(tables, limits.threads);
	merge_samples(tables);
	while (tables->samples.count > limits.samples && tighten(tables, &limits))
		merge_samples(tables);

	if (nodes > limits.nodes)
		op_vector_push(&tables->reductions,
			       op_format("the %zu heaviest of %zu call paths are kept, and the "
					 "rest are " FOLDED_FRAME " under their callers",
					 limits.nodes, nodes));
	if (threads > limits.threads)
		op_vector_push(&tables->reductions,
			       op_format("the %zu busiest of %zu threads are kept, and the rest "
					 "are " OTHER_THREADS,
					 limits.threads, threads));
	if (tables->step > step)
		op_vector_push(&tables->reductions,
			       op_format("time is in steps of %s, not %s",
					 op_format_duration(tables->step * OP_MILLISECOND).text,
					 op_format_duration(step * OP_MILLISECOND).text));
}
