#include "pp/gprof/convert.h"

#include "libop/base/clock.h"
#include "libop/base/units.h"
#include "libop/gmon/writer.h"

enum { CHOICES_LISTED = 10 };
// Traced time is written in hits of a microsecond, or longer ones if that would make more than
// this.
enum { MOST_TIMED_HITS = 10000000 };

static bool is_binary(const struct op_profile_image *image)
{
	return image->info.kind == OP_IMAGE_FILE || image->info.kind == OP_IMAGE_KERNEL;
}

static struct op_error *no_single_image(const struct op_profile *profile, const bool *sampled)
{
	op_auto(op_buffer) struct op_buffer list = { 0 };
	size_t count = 0;

	op_each_id(id, &profile->images) {
		if (sampled[id] && is_binary(&profile->images.items[id]) &&
		    count++ < CHOICES_LISTED)
			op_buffer_printf(&list, "%slib-image:%s", list.size ? ", " : "",
					 profile->images.items[id].name);
	}
	if (!count)
		return op_error_new("none of the samples lie in a binary, and gprof reads nothing "
				    "else; for generated code, use 'opreport -c'");
	return op_error_new("gprof takes one binary at a time; choose from %s%s",
			    op_buffer_as_text(&list), count > CHOICES_LISTED ? " and more" : "");
}

struct op_error *op_gprof_choose_image(const struct op_profile *profile, uint32_t *image)
{
	op_auto_free bool *sampled = op_alloc(profile->images.count, sizeof(*sampled));
	uint32_t only_image = 0;
	uint32_t only_application = 0;

	op_vector_each(sample, &profile->samples) {
		bool first = sample == profile->samples.items;
		uint32_t own = op_symbol_image(profile, op_sample_leaf(profile, sample)->symbol);
		uint32_t executable = profile->processes.items[op_sample_process(profile, sample)]
					      .info.executable;

		sampled[own] = true;
		only_image = first || own == only_image ? own : 0;
		only_application = first || executable == only_application ? executable : 0;
	}
	*image = only_image ?: only_application;
	if (*image && sampled[*image] && is_binary(&profile->images.items[*image]))
		return NULL;
	return no_single_image(profile, sampled);
}

static bool append(void *out, const void *data, size_t size)
{
	op_buffer_add(out, data, size);
	return true;
}

struct hit {
	uint64_t address;
	uint32_t function;
	uint64_t weight;
};

static int compare_hits(const void *left, const void *right)
{
	return OP_COMPARE(((const struct hit *)left)->address,
			  ((const struct hit *)right)->address);
}

// gprof gives a bin that two functions share to the second, so the first's last byte moves back.
static uint64_t address_in_own_bin(const struct op_profile_symbol *symbol, uint64_t address)
{
	bool shared = address % OP_GMON_BIN_SIZE == 0 && address > symbol->address &&
		      address + 1 == symbol->address + symbol->size;

	return address - shared;
}

// What one hit stands for, in the event's amounts.
static uint64_t choose_hit(const struct op_gprof_input *input)
{
	const struct op_profile_event *event = &input->profile->events.items[input->event];
	uint64_t whole = op_profile_amount(input->profile, input->event, event->weight);
	uint64_t hit = OP_MICROSECOND;

	if (!(event->info.flags & OP_EVENT_TRACED))
		return 1;
	while (whole / hit > MOST_TIMED_HITS && hit < OP_SECOND)
		hit *= 10;
	return hit;
}

static void add_histogram(struct op_gmon_writer *writer, const struct op_gprof_input *input)
{
	const struct op_profile *profile = input->profile;
	op_auto_free uint64_t *own = op_alloc(profile->functions.count, sizeof(*own));
	op_auto(op_vector) OP_VECTOR(struct hit) hits = { 0 };
	uint64_t total = 0;
	uint64_t written = 0;
	uint64_t unit = choose_hit(input);

	op_vector_each(sample, &profile->samples) {
		const struct op_profile_location *leaf = op_sample_leaf(profile, sample);
		const struct op_profile_symbol *symbol = &profile->symbols.items[leaf->symbol];

		if (op_symbol_image(profile, leaf->symbol) != input->image)
			continue;
		op_vector_push(&hits, (struct hit){ address_in_own_bin(symbol, leaf->address),
						    symbol->function, sample->weight });
		op_weight_add(&own[symbol->function], sample->weight);
		op_weight_add(&total, sample->weight);
	}
	op_vector_sort(&hits, compare_hits);
	op_vector_each(hit, &hits) {
		if (op_percent(own[hit->function], total) < input->threshold)
			continue;
		// Rounding the running total keeps fractions of samples from being lost.
		uint64_t before = op_profile_amount(profile, input->event, written) / unit;

		op_weight_add(&written, hit->weight);
		op_gmon_add_hits(writer, hit->address - input->shift,
				 op_profile_amount(profile, input->event, written) / unit - before);
	}
}

// The symbol of a function that gprof can find in the binary, or NULL.
static const struct op_profile_symbol *arc_end(const struct op_gprof_input *input,
					       const op_u32_vector *first_symbols, uint32_t id)
{
	const struct op_profile_function *function = &input->profile->functions.items[id];

	if (function->image != input->image || function->naming != OP_NAMED ||
	    !first_symbols->items[id])
		return NULL;
	return &input->profile->symbols.items[first_symbols->items[id]];
}

static void add_arcs(struct op_gmon_writer *writer, const struct op_gprof_input *input)
{
	op_auto(op_vector) op_u32_vector first_symbols = { 0 };

	op_first_symbols(input->profile, &first_symbols);
	for (uint32_t i = 0; i < input->arcs->list.count; i++) {
		struct op_arc arc = input->arcs->list.items[i];
		const struct op_profile_symbol *caller = arc_end(input, &first_symbols, arc.caller);
		const struct op_profile_symbol *callee = arc_end(input, &first_symbols, arc.callee);

		if (caller && callee)
			op_gmon_add_arc(writer, caller->address - input->shift,
					callee->address - input->shift,
					op_profile_amount(input->profile, input->event,
							  *op_arc_weights(input->arcs, i)));
	}
}

void op_gprof_write(struct op_buffer *out, const struct op_gprof_input *input)
{
	bool timed = input->profile->events.items[input->event].info.flags & OP_EVENT_TRACED;
	struct op_gmon_writer writer;

	op_gmon_begin(&writer,
		      &(struct op_gmon_options){ .write = append,
						 .context = out,
						 .address_size = input->address_size,
						 .rate = timed ? OP_SECOND / choose_hit(input) : 1,
						 .unit = timed ? "seconds" : "samples" });
	add_histogram(&writer, input);
	add_arcs(&writer, input);
	op_gmon_finish(&writer);
}
