// The public types are the model's own under other names.
#include "pp/library/opscope.h"

#include "pp/model/function_names.h"
#include "pp/model/save.h"
#include "pp/sum/sum.h"

// Where the first version's options ended.
#define FIRST_OPTIONS_SIZE (offsetof(struct opscope_options, flags) + sizeof(uint64_t))

static const struct op_profile *model(const struct opscope_profile *profile)
{
	return (const struct op_profile *)profile;
}

static struct opscope_error *hand_over(struct op_error *error, struct op_profile **made,
				       struct opscope_profile **profile)
{
	*profile = (struct opscope_profile *)*made;
	return (struct opscope_error *)error;
}

const char *opscope_error_message(const struct opscope_error *error)
{
	return ((const struct op_error *)error)->message;
}

int opscope_error_code(const struct opscope_error *error)
{
	return ((const struct op_error *)error)->code;
}

void opscope_error_free(struct opscope_error *error)
{
	op_error_free((struct op_error *)error);
}

static struct op_error *copy_options(const struct opscope_options *given,
				     struct opscope_options *options)
{
	*options = (struct opscope_options){ 0 };
	if (!given)
		return NULL;
	if (given->size < FIRST_OPTIONS_SIZE)
		return op_error_new(
			"the options' size is too small; set it to sizeof(struct opscope_options)");
	memcpy(options, given, OP_MIN(given->size, sizeof(*options)));
	bool unknown = options->flags & ~(uint64_t)OPSCOPE_NORMALIZE;
	for (size_t i = sizeof(*options); i < given->size; i++)
		unknown |= ((const char *)given)[i] != 0;
	return unknown ? op_error_new("an option is unknown to libopscope " PACKAGE_VERSION
				      "; use a newer library") :
			 NULL;
}

static struct op_error *read_input(const char *word, const struct opscope_options *given,
				   struct op_profile **profile)
{
	op_auto(op_input) struct op_input input = { 0 };
	struct opscope_options options;

	OP_TRY(copy_options(given, &options));
	OP_TRY(op_input_resolve(&input, word, options.session_dir));
	return op_input_load(&input, (struct op_load_options){ .detail = OP_SUM_DETAIL }, profile);
}

struct opscope_error *opscope_read(const char *input, const struct opscope_options *options,
				   struct opscope_profile **profile)
{
	struct op_profile *made = NULL;

	return hand_over(read_input(input, options, &made), &made, profile);
}

struct opscope_error *opscope_write(const struct opscope_profile *profile, const char *directory)
{
	return (struct opscope_error *)op_profile_save(model(profile), directory, "libopscope");
}

void opscope_free(struct opscope_profile *profile)
{
	if (profile)
		op_profile_free((struct op_profile *)profile);
}

const char *opscope_warning(const struct opscope_profile *profile, size_t index)
{
	const op_strings *warnings = &model(profile)->warnings;

	return index < warnings->count ? warnings->items[index] : NULL;
}

static struct op_fraction fraction(struct opscope_weight weight)
{
	return (struct op_fraction){ weight.numerator, weight.denominator };
}

static struct op_error *merge_pair(const struct op_profile *first, const struct op_profile *second,
				   const struct op_fraction weights[2], struct op_profile **sum)
{
	op_auto(op_merge) struct op_merge *merge = op_merge_new();

	OP_TRY(op_weights_check(weights, 2));
	OP_TRY(op_merge_add(merge, first, weights[0]));
	OP_TRY(op_merge_add(merge, second, weights[1]));
	*sum = op_merge_result(merge);
	return NULL;
}

struct opscope_error *opscope_merge(const struct opscope_profile *first,
				    struct opscope_weight first_weight,
				    const struct opscope_profile *second,
				    struct opscope_weight second_weight,
				    struct opscope_profile **sum)
{
	const struct op_fraction weights[] = { fraction(first_weight), fraction(second_weight) };
	struct op_profile *made = NULL;

	return hand_over(merge_pair(model(first), model(second), weights, &made), &made, sum);
}

struct opscope_error *opscope_merge_inputs(const char *const *inputs,
					   const struct opscope_weight *weights, size_t count,
					   const struct opscope_options *options,
					   struct opscope_profile **sum)
{
	op_auto(op_vector) OP_VECTOR(struct op_fraction) fractions = { 0 };
	struct op_profile *made = NULL;
	struct opscope_options known;
	struct op_error *error = copy_options(options, &known);

	for (size_t i = 0; weights && i < count; i++)
		op_vector_push(&fractions, fraction(weights[i]));
	struct op_sum_request request = { inputs, count, known.session_dir, fractions.items,
					  known.flags & OPSCOPE_NORMALIZE };
	return hand_over(error ?: op_sum_sessions(&request, &made), &made, sum);
}

struct walker {
	struct op_function_names names;
	OP_VECTOR(struct opscope_frame) frames;
};

static void walker_cleanup(struct walker *walker)
{
	op_function_names_cleanup(&walker->names);
	op_vector_cleanup(&walker->frames);
}

static void add_frames(struct walker *walker, const struct op_profile_location *location)
{
	const struct op_profile *profile = walker->names.profile;
	uint32_t id = location->line;

	do {
		const struct op_profile_line *line = &profile->lines.items[id];
		uint32_t function =
			id ? line->function : profile->symbols.items[location->symbol].function;

		op_vector_push(
			&walker->frames,
			(struct opscope_frame){
				.function = op_function_names_get(&walker->names, function,
								  OP_NAME_LONG),
				.image = profile->images
						 .items[profile->functions.items[function].image]
						 .name,
				.file = line->file,
				.line = line->line,
				.inlined = line->caller != 0 });
		id = line->caller;
	} while (id);
}

static const struct opscope_frame *stack_of(struct walker *walker, uint32_t node)
{
	const struct op_profile *profile = walker->names.profile;

	walker->frames.count = 0;
	for (; node; node = profile->nodes.items[node].parent)
		add_frames(walker, &profile->locations.items[profile->nodes.items[node].location]);
	for (size_t i = 1; i < walker->frames.count; i++)
		walker->frames.items[i - 1].caller = &walker->frames.items[i];
	return walker->frames.items;
}

int opscope_walk(const struct opscope_profile *profile,
		 int (*visit)(const struct opscope_sample *sample, void *context), void *context)
{
	static const char *const units[] = { [OP_UNIT_COUNT] = "count",
					     [OP_UNIT_NANOSECONDS] = "nanoseconds",
					     [OP_UNIT_BYTES] = "bytes" };
	const struct op_profile *walked = model(profile);
	op_auto(walker) struct walker walker = { .names.profile = walked };

	op_vector_each(stored, &walked->samples) {
		const struct op_profile_context *where = &walked->contexts.items[stored->context];
		const struct op_event_info *event = &walked->events.items[where->event].info;
		const struct op_profile_thread *thread = &walked->threads.items[where->thread];
		struct opscope_sample sample = {
			.leaf = stack_of(&walker, stored->node),
			.event = event->name,
			.unit = units[event->unit < OP_LENGTH(units) ? event->unit : OP_UNIT_COUNT],
			.weight = stored->weight,
			.count = stored->count,
			.denominator = walked->denominator,
			.application = op_application_name(walked, thread->process, true),
			.thread = thread->info.name,
			.pid = walked->processes.items[thread->process].info.id.tgid,
			.tid = thread->info.tid,
		};
		int result = visit(&sample, context);

		if (result)
			return result;
	}
	return 0;
}
