#include "libop/event/event.h"

#include <inttypes.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/event/catalog.h"
#include "libop/event/machine.h"
#include "libop/event/open.h"
#include "libop/event/pfm.h"

// The kernel silently lengthens shorter periods.
enum { LEAST_CLOCK_PERIOD = 10000, LEAST_HARDWARE_PERIOD = 2 };

struct builder {
	const struct op_event_request *request;
	op_strings *notices;
	struct op_event_list list;
	uint64_t rate_limit;
	uint64_t frequency;
	bool used_frequency;
	bool substituted; // cpu-clock stands in for a cycles event
};

static void event_cleanup(struct op_event *event)
{
	free((char *)event->info.name);
	free((char *)event->info.description);
	free((char *)event->info.unit_mask_text);
}

void op_event_list_cleanup(struct op_event_list *list)
{
	op_vector_each(event, list)
		event_cleanup(event);
	op_vector_cleanup(list);
}

bool op_event_is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

static uint64_t rate_limit(void)
{
	long limit = op_kernel_setting("perf_event_max_sample_rate", 0);

	return limit > 0 ? (uint64_t)limit : OP_SECOND / LEAST_CLOCK_PERIOD;
}

uint64_t op_event_least_count(const struct perf_event_attr *attr)
{
	if (!op_event_is_clock(attr))
		return attr->type == PERF_TYPE_SOFTWARE ? 1 : LEAST_HARDWARE_PERIOD;
	uint64_t rate = rate_limit();

	return OP_MAX((OP_SECOND + rate - 1) / rate, LEAST_CLOCK_PERIOD);
}

static void rename_spec(struct op_event_spec *spec, const char *name)
{
	free(spec->name);
	spec->name = op_strdup(name);
}

// Settles what "default" means, and replaces cycles where they cannot be sampled.
static void choose_time_event(struct builder *builder, struct op_event_spec *spec)
{
	const struct op_generic_event *cycles = op_generic_event_find("cycles");
	bool elsewhere = builder->request->hypothetical;

	if (op_equal(spec->name, "default")) {
		rename_spec(spec,
			    !elsewhere && op_generic_event_probe(cycles) ? "cpu-clock" : "cycles");
		return;
	}
	if (elsewhere || op_generic_event_find(spec->name) != cycles ||
	    !op_event_is_unsupported(op_generic_event_probe(cycles)))
		return;
	op_auto_free char *rate = op_format(" at %" PRIu64 " Hz", builder->frequency);

	op_vector_push(
		builder->notices,
		op_format("this machine has no hardware counter for %s; using cpu-clock%s instead",
			  spec->name, builder->request->counted ? "" : rate));
	rename_spec(spec, "cpu-clock");
	free(op_take(&spec->unit_mask_name));
	spec->unit_mask = 0;
	spec->count = 0;
	builder->substituted = true;
}

static struct op_error *encode(const struct op_event_spec *spec, bool counted,
			       struct op_event *event)
{
	op_auto_free char *stem = op_strndup(spec->name, strcspn(spec->name, ":"));
	const struct op_generic_event *generic = op_generic_event_find(stem);
	bool plain = generic && op_equal(stem, spec->name) && !spec->unit_mask_name &&
		     (!spec->unit_mask || spec->unit_mask == generic->unit_mask);

	if (plain) {
		event->attr.type = generic->type;
		event->attr.config = generic->config;
		event->info.description = op_strdup(generic->description);
		return NULL;
	}
	if (generic && (generic->type == PERF_TYPE_SOFTWARE || op_equal(stem, generic->name)))
		return op_error_new("%s takes %sno unit mask or modifier; use %s", stem,
				    counted ? "no count, and " : "a number as its count, and ",
				    counted ? "name[:0[:kernel[:user]]]" :
					      "name[:count[:0[:kernel[:user]]]]");
	struct op_error *error = op_pfm_encode(spec, event);

	if (!error || error->code != ENOENT)
		return error;
	op_error_free(error);
	if (generic)
		return op_error_new("%s has no unit masks on this CPU; leave the mask out", stem);
	return op_unknown_event_error(strstr(spec->name, "::") ? strstr(spec->name, "::") + 2 :
								 stem);
}

static struct op_error *set_count(const struct builder *builder, uint64_t count,
				  struct op_event *event)
{
	uint64_t least = builder->request->any_count ? 1 : op_event_least_count(&event->attr);

	if (op_event_is_clock(&event->attr) && count < least)
		return op_error_new("the count is in nanoseconds and must be at least %" PRIu64
				    " (kernel.perf_event_max_sample_rate is %" PRIu64 ")",
				    least, builder->rate_limit);
	if (count < least)
		return op_error_new("the count must be at least %" PRIu64, least);
	event->attr.sample_period = event->info.period = count;
	return NULL;
}

static struct op_error *set_frequency(struct builder *builder, struct op_event *event)
{
	builder->used_frequency = true;
	event->info.frequency = builder->frequency;
	if (!op_event_is_clock(&event->attr)) {
		event->attr.freq = 1;
		event->attr.sample_freq = builder->frequency;
		return NULL;
	}
	if (builder->frequency > OP_SECOND / LEAST_CLOCK_PERIOD)
		return op_error_new("the kernel's timer samples at %" PRIu64 " Hz at most",
				    OP_SECOND / LEAST_CLOCK_PERIOD);
	event->attr.sample_period = event->info.period = OP_SECOND / builder->frequency;
	return NULL;
}

// Only the lack of a counter is reported here: permission depends on what is profiled, and by whom.
static struct op_error *check_hardware(const struct op_event *event)
{
	struct perf_event_attr attr = event->attr;

	if (attr.type == PERF_TYPE_SOFTWARE)
		return NULL;
	attr.exclude_kernel = 1;
	attr.exclude_user = 0;
	int code = op_event_probe(&attr);

	return op_event_is_unsupported(code) ? op_event_open_error(code, &attr, "it", 0) : NULL;
}

static struct op_error *make_event(struct builder *builder, struct op_event_spec *spec,
				   struct op_event *event)
{
	enum op_stack_choice choice = builder->request->stacks;

	choose_time_event(builder, spec);
	OP_TRY(encode(spec, builder->request->counted, event));
	if (!builder->request->counted)
		OP_TRY(spec->count ? set_count(builder, spec->count, event) :
				     set_frequency(builder, event));
	event->attr.size = sizeof(event->attr);
	event->attr.exclude_kernel |= !spec->kernel;
	event->attr.exclude_user |= !spec->user;
	event->info.id = builder->list.count + 1;
	event->info.name = op_strdup(spec->name);
	event->info.unit = op_event_is_clock(&event->attr) ? OP_UNIT_NANOSECONDS : OP_UNIT_COUNT;
	event->info.flags = OP_EVENT_SAMPLED | (event->attr.exclude_kernel ? 0 : OP_EVENT_KERNEL) |
			    (event->attr.exclude_user ? 0 : OP_EVENT_USER);
	if (choice == OP_STACKS_ON || (choice == OP_STACKS_DEFAULT && !spec->count))
		event->info.flags |= OP_EVENT_STACKS;
	if (!event->info.unit_mask_text)
		event->info.unit_mask_text = op_strdup("No unit mask");
	return builder->request->hypothetical ? NULL : check_hardware(event);
}

static bool is_listed(const struct op_event_list *list, const struct op_event *event)
{
	op_vector_each(other, list)
		if (!memcmp(&other->attr, &event->attr, sizeof(event->attr)))
			return true;
	return false;
}

static struct op_error *add_event(struct builder *builder, const char *text)
{
	op_auto(op_event_spec) struct op_event_spec spec = { 0 };
	op_auto(event) struct op_event event = { 0 };
	bool counted = builder->request->counted;

	OP_TRY(counted ? op_event_spec_parse_counted(text, &spec) :
			 op_event_spec_parse(text, &spec));
	OP_TRY(make_event(builder, &spec, &event));
	if (counted && op_after_prefix(text, spec.name)) {
		free((char *)event.info.name);
		event.info.name = op_strdup(text);
	}
	if (is_listed(&builder->list, &event))
		return builder->substituted ? NULL : op_error_new("it is given twice; remove one");
	op_vector_push(&builder->list, event);
	event = (struct op_event){ 0 };
	return NULL;
}

static struct op_error *choose_frequency(struct builder *builder)
{
	const struct op_event_request *request = builder->request;

	builder->rate_limit = rate_limit();
	if (request->frequency > builder->rate_limit)
		return op_error_new("a frequency of %" PRIu64 " Hz is above the kernel's limit: "
				    "kernel.perf_event_max_sample_rate is %" PRIu64
				    "; ask for less, or raise it with sysctl",
				    request->frequency, builder->rate_limit);
	builder->frequency = request->frequency;
	if (!builder->frequency)
		builder->frequency = OP_MIN(request->default_frequency, builder->rate_limit);
	return builder->frequency ? NULL : op_error_new("the frequency must be at least 1 Hz");
}

static void note_frequency(const struct builder *builder)
{
	const struct op_event_request *request = builder->request;

	if (request->frequency && !builder->used_frequency)
		op_vector_push(
			builder->notices,
			op_strdup("the frequency is ignored, since every event has a count"));
	if (!request->frequency && builder->used_frequency &&
	    builder->frequency < request->default_frequency)
		op_vector_push(builder->notices,
			       op_format("sampling at %" PRIu64 " Hz, the limit set by "
					 "kernel.perf_event_max_sample_rate",
					 builder->frequency));
}

static struct op_error *add_events(struct builder *builder)
{
	const struct op_event_request *request = builder->request;
	op_auto(op_strings) op_strings texts = { 0 };

	for (size_t i = 0; i < request->spec_count; i++) {
		size_t before = texts.count;

		op_split_list(request->specs[i], &texts);
		if (texts.count == before)
			return op_error_new("the event list is empty; name an event, or 'default'");
	}
	if (!texts.count)
		op_vector_push(&texts, op_strdup("default"));
	if (texts.count > OP_EVENT_LIMIT)
		return op_error_new("%zu events are too many; the limit is %d", texts.count,
				    OP_EVENT_LIMIT);
	op_vector_each(text, &texts)
		OP_TRY(op_error_context(add_event(builder, *text), "event '%.80s'", *text));
	return NULL;
}

struct op_error *op_event_list_build(const struct op_event_request *request, op_strings *notices,
				     struct op_event_list *list)
{
	struct builder builder = { .request = request, .notices = notices };

	if (!request->counted)
		OP_TRY(choose_frequency(&builder));
	struct op_error *error = add_events(&builder);

	if (error) {
		op_event_list_cleanup(&builder.list);
		return error;
	}
	note_frequency(&builder);
	*list = builder.list;
	return NULL;
}
