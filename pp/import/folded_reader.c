#include "pp/import/folded_reader.h"

#include "libop/base/activity.h"
#include "libop/base/intern.h"
#include "libop/base/text.h"
#include "pp/import/text_lines.h"
#include "pp/model/build.h"
#include "pp/model/size_limits.h"

struct stack {
	size_t line;
	uint32_t node;
	struct op_decimal count;
};

struct reader {
	struct op_profile *profile;
	struct op_lines lines;
	uint32_t image;
	bool started; // a title can no longer come
	OP_VECTOR(struct stack) stacks;
	unsigned places; // the most that any count has
};

static void reader_cleanup(struct reader *reader)
{
	op_lines_cleanup(&reader->lines);
	op_vector_cleanup(&reader->stacks);
}

static size_t last_field(const char *text)
{
	size_t at = strlen(text);

	while (at && !strchr(OP_BLANKS, text[at - 1]))
		at--;
	return at;
}

static uint32_t add_frame(struct reader *reader, const char *name)
{
	struct op_profile *profile = reader->profile;
	struct op_profile_symbol symbol = { .file = "" };

	if (!*name || op_equal(name, op_marker_name(OP_MARKER_UNKNOWN)))
		return op_profile_add_marker(profile, OP_MARKER_UNKNOWN);
	symbol.function = op_profile_add_function(profile, reader->image, OP_NAMED, name);
	return op_profile_add_entry(profile, op_profile_add_symbol(profile, &symbol));
}

static struct op_error *add_stack(struct reader *reader, char *frames, const char *count)
{
	struct stack stack = { .line = reader->lines.number };
	size_t depth = 0;

	if (!op_parse_decimal(count, strlen(count), &stack.count))
		return op_error_new("the count '%.40s' has too many digits; round it", count);
	do {
		if (++depth > OP_STACK_DEPTH_LIMIT)
			return op_error_new("the stack is deeper than the limit of %d frames",
					    OP_STACK_DEPTH_LIMIT);
		stack.node = op_profile_add_node(reader->profile, stack.node,
						 add_frame(reader, strsep(&frames, ";")));
	} while (frames && *frames);
	reader->places = OP_MAX(reader->places, stack.count.places);
	op_vector_push(&reader->stacks, stack);
	return op_profile_check_size(reader->profile, reader->stacks.count);
}

// Such as -3, 1,5 or 1e3.
static bool is_other_number(const char *field)
{
	const char *digits = field + (*field == '-' || *field == '+');
	char *end;

	if (!strspn(digits, OP_DIGITS))
		return false;
	(void)strtod(field, &end);
	return !*end || (strchr(digits, ',') && !digits[strspn(digits, OP_DIGITS ",.")]);
}

static struct op_error *read_line(struct reader *reader, char *line)
{
	size_t end = last_field(line);
	const char *count = line + end;
	bool counted = end && op_is_decimal(count, strlen(count));
	bool has_callers = strchr(line, ';');

	if (!*line || (*line == '#' && !counted))
		return NULL;
	if (op_after_prefix(line, "# ") && !has_callers) {
		op_warn_of_title(reader->profile, reader->lines.number);
		return NULL;
	}
	bool first = !reader->started;
	reader->started = true;
	if (counted) {
		while (end && strchr(OP_BLANKS, line[end - 1]))
			end--;
		line[end] = '\0';
		return add_stack(reader, line + strspn(line, OP_BLANKS), count);
	}
	if (end && is_other_number(count))
		return op_error_new("'%.40s' is not a count; write it as in 1234 or 12.5, with no "
				    "sign, comma or exponent",
				    count);
	if (!first || has_callers)
		return op_error_new("it ends in '%.40s', not in a count; a folded stack reads "
				    "'main;work 42'",
				    count);
	op_warn_of_title(reader->profile, reader->lines.number);
	return NULL;
}

static const char *name_of(const struct op_profile *profile, uint32_t node)
{
	uint32_t symbol = profile->locations.items[profile->nodes.items[node].location].symbol;

	return profile->functions.items[profile->symbols.items[symbol].function].name;
}

// A differential file has two counts on every line, has each stack once, and never has a count
// in a caller's name. So one line can show that the numbers belong to the names.
static bool may_have_two_counts(const struct reader *reader)
{
	const struct op_profile *profile = reader->profile;
	op_auto_free bool *calls = op_alloc(profile->locations.count, sizeof(*calls));
	op_auto(op_intern) struct op_intern seen = { 0 };

	op_each_id(id, &profile->nodes)
		calls[profile->nodes.items[profile->nodes.items[id].parent].location] = true;
	op_vector_each(stack, &reader->stacks) {
		const struct op_profile_node *leaf = &profile->nodes.items[stack->node];
		const char *name = name_of(profile, stack->node);
		size_t number = last_field(name);
		size_t known = op_intern_count(&seen);

		if (!number || !op_is_decimal(name + number, strlen(name + number)) ||
		    calls[leaf->location])
			return false;
		op_auto_free char *key = op_format("%u;%.*s", leaf->parent, (int)number, name);
		if (op_intern_add(&seen, key, strlen(key)) <= known)
			return false;
	}
	return true;
}

// "Profile of run 3" reads as a stack, but unlike one it has words and shares no frame.
static bool may_start_with_title(const struct reader *reader)
{
	const struct op_profile *profile = reader->profile;
	uint32_t first = reader->stacks.items[0].node;
	bool others_are_deep = false;

	if (profile->nodes.items[first].parent)
		return false;
	op_each_id(id, &profile->nodes) {
		if (profile->nodes.items[id].parent == first)
			return false;
		others_are_deep |= profile->nodes.items[id].parent != 0;
	}
	return others_are_deep && strpbrk(name_of(profile, first), OP_BLANKS ":");
}

static struct op_error *check_doubts(const struct reader *reader)
{
	const struct stack *first = reader->stacks.items;
	const char *name = name_of(reader->profile, first->node);
	const char *doubt = NULL;

	if (may_have_two_counts(reader)) {
		if (reader->stacks.count > 1)
			return op_error_new(
				"line %zu: this line and all others end in two numbers, and the "
				"two-count form of differential flame graphs is not imported; "
				"import each side, or give --format=folded if '%.80s' is a name",
				first->line, name);
		doubt = "the two-count form is not imported";
	} else if (may_start_with_title(reader)) {
		doubt = "remove the line if it is a title";
	}
	if (doubt)
		op_profile_warn(reader->profile,
				op_error_new("line %zu: '%.80s' was read as a function's name; %s",
					     first->line, name, doubt));
	return NULL;
}

static uint32_t add_context(struct op_profile *profile)
{
	const struct op_event_info event = {
		.name = "samples",
		.description = "imported stacks",
		.flags = OP_EVENT_KERNEL | OP_EVENT_USER | OP_EVENT_STACKS | OP_EVENT_SAMPLED,
		.period = 1,
		.unit_mask_text = "",
	};
	uint32_t process = op_profile_add_process(profile, "", &(struct op_process_id){ 0 });
	struct op_profile_context context = {
		.event = op_profile_add_event(profile, &event, 0),
		.thread = op_profile_add_thread(profile, process,
						&(struct op_thread_info){ .name = "" }),
		.cpu = OP_NO_CPU,
		.end = OP_END_UNCHECKED,
	};

	return op_profile_add_context(profile, context);
}

static struct op_error *add_samples(const struct reader *reader)
{
	struct op_profile_sample sample = { .context = add_context(reader->profile) };
	uint64_t total = 0;

	reader->profile->denominator = op_power_of_ten(reader->places);
	op_vector_each(stack, &reader->stacks) {
		uint64_t factor = op_power_of_ten(reader->places - stack->count.places);

		if (__builtin_mul_overflow(stack->count.digits, factor, &sample.weight) ||
		    __builtin_add_overflow(total, sample.weight, &total))
			return op_error_new(
				"line %zu: with %u decimal places, the counts add up to "
				"more than 64 bits hold; round them or scale them down",
				stack->line, reader->places);
		sample.node = stack->node;
		sample.count = sample.weight;
		if (sample.weight)
			op_profile_add_samples(reader->profile, &sample, 1);
	}
	return NULL;
}

struct op_error *op_read_folded(struct op_profile *profile, struct op_bytes text, bool chosen)
{
	const struct op_image_info image = { .kind = OP_IMAGE_SYNTHETIC, .path = "[imported]" };
	op_auto(reader) struct reader reader = { .profile = profile,
						 .lines.rest = text,
						 .image = op_profile_add_image(profile, &image) };

	op_auto(op_activity) struct op_activity reading = { .total = text.size };
	op_activity_begin(&reading);
	for (char *line; (line = op_lines_next(&reader.lines));) {
		OP_TRY(op_error_context(read_line(&reader, line), "line %zu", reader.lines.number));
		op_activity_reach(&reading, text.size - reader.lines.rest.size);
	}
	if (!reader.stacks.count)
		return NULL;
	if (!chosen)
		OP_TRY(check_doubts(&reader));
	return add_samples(&reader);
}
