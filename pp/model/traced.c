#include "pp/model/traced.h"

#include "pp/model/build.h"

uint32_t op_traced_context(struct op_profile *profile, uint32_t process)
{
	static const struct op_event_info event = {
		.name = "self-time",
		.description = "time on top of the stack, measured at each call",
		.unit = OP_UNIT_NANOSECONDS,
		.flags = OP_EVENT_USER | OP_EVENT_TRACED,
		.period = 1,
		.unit_mask_text = "",
	};
	struct op_profile_context context = { .cpu = OP_NO_CPU, .end = OP_END_LEAF_ONLY };

	context.event = op_profile_add_event(profile, &event, 0);
	context.thread =
		op_profile_add_thread(profile, process, &(struct op_thread_info){ .name = "" });
	return op_profile_add_context(profile, context);
}

static void scale(uint64_t *value, long double factor)
{
	*value = op_weight_round(*value * factor);
}

static void scale_durations(struct op_durations *durations, long double factor)
{
	bool timed = durations->count;

	scale(&durations->count, factor);
	scale(&durations->sum, factor);
	// The minimum and maximum hold however small the weight is.
	durations->count = OP_MAX(durations->count, (uint64_t)timed);
}

static void scale_totals(struct op_call_totals *totals, long double factor)
{
	scale(&totals->entered, factor);
	scale(&totals->calls_made, factor);
	scale_durations(&totals->total, factor);
	scale_durations(&totals->self, factor);
}

#define THREAD_SUMS(thread)                                                                       \
	{                                                                                         \
		&(thread)->calls, &(thread)->overflows, &(thread)->rejected, &(thread)->unwinds,  \
			&(thread)->profiled_time, &(thread)->overhead_time, &(thread)->sleep_time \
	}

static void scale_thread(struct op_call_thread *thread, long double factor)
{
	uint64_t *sums[] = THREAD_SUMS(thread);

	for (size_t i = 0; i < OP_LENGTH(sums); i++)
		scale(sums[i], factor);
}

void op_traced_add_function(struct op_traced *traced, struct op_traced_function function,
			    long double factor)
{
	uint64_t key = op_pair(function.context, function.node);
	uint64_t known = op_map_get(&traced->function_index, key);

	scale_totals(&function.totals, factor);
	if (known)
		op_call_totals_add(&traced->functions.items[known - 1].totals, &function.totals);
	else
		op_map_put(&traced->function_index, key,
			   op_vector_push(&traced->functions, function) + 1);
}

void op_traced_add_thread(struct op_traced *traced, struct op_traced_thread thread,
			  long double factor)
{
	uint64_t known = op_map_get(&traced->thread_index, thread.thread);

	thread.figures.name = "";
	scale_thread(&thread.figures, factor);
	if (!known) {
		op_map_put(&traced->thread_index, thread.thread,
			   op_vector_push(&traced->threads, thread) + 1);
		return;
	}
	struct op_call_thread *kept = &traced->threads.items[known - 1].figures;
	uint64_t *sums[] = THREAD_SUMS(kept);
	uint64_t *more[] = THREAD_SUMS(&thread.figures);

	for (size_t i = 0; i < OP_LENGTH(sums); i++)
		op_weight_add(sums[i], *more[i]);
	kept->deepest_stack = OP_MAX(kept->deepest_stack, thread.figures.deepest_stack);
	kept->state = thread.figures.state;
}

void op_traced_add_limit(struct op_profile *profile, struct op_call_limit limit, long double factor)
{
	struct op_traced *traced = &profile->traced;

	limit.name = op_profile_string(profile, limit.name);
	limit.setting = op_profile_string(profile, limit.setting);
	scale(&limit.missed, factor);
	const uint64_t key[] = { (uintptr_t)limit.name, limit.size };
	uint32_t id = op_intern_add(&traced->limit_index, key, sizeof(key));
	if (id > traced->limits.count)
		op_vector_push(&traced->limits, limit);
	else
		op_weight_add(&traced->limits.items[id - 1].missed, limit.missed);
}

void op_traced_add_module(struct op_traced *traced, struct op_traced_module module)
{
	const uint64_t key[] = { op_pair(module.process, module.segment.image),
				 module.segment.start, module.segment.end };
	uint32_t id = op_intern_add(&traced->module_index, key, sizeof(key));

	op_vector_extend(&traced->modules, id);
	traced->modules.items[id - 1] = module;
}

void op_traced_scale(struct op_traced *traced, long double factor)
{
	op_vector_each(function, &traced->functions)
		scale_totals(&function->totals, factor);
	op_vector_each(thread, &traced->threads)
		scale_thread(&thread->figures, factor);
	op_vector_each(limit, &traced->limits)
		scale(&limit->missed, factor);
}

bool op_traced_overflowed(const struct op_traced *traced)
{
	bool full = false;

	op_vector_each(function, &traced->functions)
		full |= function->totals.total.sum == UINT64_MAX ||
			function->totals.calls_made == UINT64_MAX;
	op_vector_each(thread, &traced->threads) {
		uint64_t *sums[] = THREAD_SUMS(&thread->figures);

		for (size_t i = 0; i < OP_LENGTH(sums); i++)
			full |= *sums[i] == UINT64_MAX;
	}
	return full;
}

void op_traced_cleanup(struct op_traced *traced)
{
	op_vector_cleanup(&traced->functions);
	op_vector_cleanup(&traced->threads);
	op_vector_cleanup(&traced->modules);
	op_vector_cleanup(&traced->limits);
	op_map_cleanup(&traced->function_index);
	op_map_cleanup(&traced->thread_index);
	op_intern_cleanup(&traced->module_index);
	op_intern_cleanup(&traced->limit_index);
}

const struct op_call_totals *op_traced_totals(const struct op_profile *profile,
					      const struct op_profile_sample *sample)
{
	uint64_t known =
		op_map_get(&profile->traced.function_index, op_pair(sample->context, sample->node));

	return known ? &profile->traced.functions.items[known - 1].totals : NULL;
}

uint64_t op_traced_amount(const struct op_profile *profile, uint64_t scaled)
{
	uint64_t rest = scaled % profile->denominator;

	return scaled / profile->denominator + (rest >= profile->denominator - rest);
}

void op_traced_weigh_by_calls(struct op_profile *profile)
{
	op_vector_each(sample, &profile->samples)
		if (op_traced_totals(profile, sample))
			sample->weight = sample->count;
	op_vector_each(event, &profile->events) {
		if (!(event->info.flags & OP_EVENT_TRACED))
			continue;
		event->weight = event->count;
		event->info.unit = OP_UNIT_COUNT;
		event->info.name = "calls";
		event->info.description = "times entered";
	}
}
