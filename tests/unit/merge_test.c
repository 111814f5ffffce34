// Seeded properties of merging and saving, on profiles whose paths, builds and addresses vary.
#include "tests/unit/unit.h"

#include <inttypes.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/library/opscope.h"
#include "pp/model/build.h"
#include "pp/model/normalize.h"
#include "pp/model/save.h"
#include "pp/sum/sum.h"
#include "tests/random.h"

enum { SEEDS = 40 };

#define PICK(seed, ...)    \
	((const char *[]){ \
		__VA_ARGS__ })[random_below(seed, OP_LENGTH(((const char *[]){ __VA_ARGS__ })))]

static const struct op_fraction one = { 1, 1 };

static uint32_t random_location(struct op_profile *profile, uint32_t image, uint64_t *seed)
{
	bool generated = profile->images.items[image].process;
	struct op_profile_symbol symbol = { .origin = generated ? OP_ORIGIN_JIT : OP_ORIGIN_NATIVE,
					    .size = 16,
					    .file = "" };
	struct op_profile_line line = { .file = "a.c" };

	symbol.function = line.function =
		op_profile_add_function(profile, image, OP_NAMED, PICK(seed, "f", "g", "h"));
	symbol.address = symbol.offset = 8 * random_below(seed, 400);
	line.line = random_below(seed, 3);
	uint32_t id = op_profile_add_line(profile, &line);
	if (random_below(seed, 2)) {
		line.caller = id;
		line.function = op_profile_add_function(profile, image, OP_NAMED, "inlined");
		id = op_profile_add_line(profile, &line);
	}
	uint64_t offset = symbol.offset + random_below(seed, 16);
	return op_profile_add_location(
		profile, (struct op_profile_location){ op_profile_add_symbol(profile, &symbol), id,
						       offset, offset });
}

static struct op_profile *random_profile(uint64_t *seed)
{
	struct op_profile *profile = op_profile_new();
	struct op_process_id id = { .tgid = 1 + random_below(seed, 99) };
	uint32_t process = op_profile_add_process(profile, "", &id);
	struct op_image_info file = { .path = PICK(seed, "/none/app", "/other/app"),
				      .build_id = { (const uint8_t *)PICK(seed, "1", "2"), 1 } };
	uint32_t images[] = { op_profile_add_image(profile, &file),
			      op_profile_add_jit_image(profile, process) };

	profile->denominator = 1 + random_below(seed, 6);
	for (int i = 0; i < 30; i++) {
		struct op_event_info event = { .name = PICK(seed, "clock", "faults"),
					       .description = "",
					       .unit_mask_text = "",
					       .period = 1 + random_below(seed, 9) };
		struct op_thread_info thread = { .tid = 1 + random_below(seed, 2) };
		struct op_label label = { "state", PICK(seed, "on", "off") };
		struct op_profile_context context = {
			.event = op_profile_add_event(profile, &event, 0), .cpu = OP_NO_CPU
		};
		struct op_profile_sample sample = { .weight = 1 + random_below(seed, 1000),
						    .count = 1 };

		thread.name = thread.tid == 1 ? "main" : "worker";
		context.thread = op_profile_add_thread(profile, process, &thread);
		context.labels = op_profile_add_labels(profile, &label, 1);
		context.end = random_below(seed, 2) ? OP_END_ROOT : OP_END_NO_RULE;
		sample.context = op_profile_add_context(profile, context);
		for (int depth = 1 + (int)random_below(seed, 2); depth; depth--)
			sample.node = op_profile_add_node(
				profile, sample.node,
				random_location(profile, images[random_below(seed, 2)], seed));
		op_profile_add_samples(profile, &sample, 1);
		if (profile->nodes.items[sample.node].parent)
			op_profile_add_call(profile, &sample);
	}
	return profile;
}

static char *describe(const struct op_profile *profile, const struct op_profile_sample *sample,
		      struct op_fraction scale)
{
	const struct op_profile_context *context = &profile->contexts.items[sample->context];
	op_auto(op_buffer) struct op_buffer text = { 0 };
	uint64_t divisor = profile->denominator * scale.denominator;

	for (int i = 0; i < 2; i++) {
		uint64_t value = (i ? sample->count : sample->weight) * scale.numerator;
		uint64_t common = op_greatest_common_divisor(value, divisor);

		op_buffer_printf(&text, "%" PRIu64 "/%" PRIu64 " ", value / common,
				 divisor / common);
	}
	op_buffer_printf(&text, "%s %s %s", profile->events.items[context->event].info.name,
			 profile->threads.items[context->thread].info.name,
			 profile->labels.items[context->labels].label.value);
	if (sample >= profile->samples.items &&
	    sample < profile->samples.items + profile->samples.count)
		op_buffer_printf(&text, " end %d at %" PRIu64, context->end, sample->time);
	for (uint32_t node = sample->node; node; node = profile->nodes.items[node].parent) {
		const struct op_profile_location *location =
			&profile->locations.items[profile->nodes.items[node].location];

		op_buffer_printf(
			&text, "; %s %d",
			profile->images.items[op_symbol_image(profile, location->symbol)].name,
			profile->symbols.items[location->symbol].origin);
		for (uint32_t id = location->line; id; id = profile->lines.items[id].caller)
			op_buffer_printf(
				&text, " %s:%u",
				profile->functions.items[profile->lines.items[id].function].name,
				profile->lines.items[id].line);
	}
	return op_strdup(op_buffer_as_text(&text));
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static void list(const struct op_profile *profile, struct op_fraction scale, op_strings *rows)
{
	op_vector_each(sample, &profile->samples)
		op_vector_push(rows, describe(profile, sample, scale));
	op_vector_each(call, &profile->calls)
		op_vector_push(rows, describe(profile, call, scale));
	op_vector_sort(rows, by_text);
}

static void assert_multiple(const struct op_profile *product, const struct op_profile *profile,
			    struct op_fraction scale)
{
	op_auto(op_strings) op_strings got = { 0 };
	op_auto(op_strings) op_strings expected = { 0 };

	list(product, one, &got);
	list(profile, scale, &expected);
	assert_true(got.count > 0);
	assert_int_equal(got.count, expected.count);
	for (size_t i = 0; i < got.count && i < expected.count; i++)
		assert_string_equal(got.items[i], expected.items[i]);
}

static struct op_profile *add(const struct op_profile *a, struct op_fraction x,
			      const struct op_profile *b, struct op_fraction y)
{
	op_auto(op_merge) struct op_merge *merge = op_merge_new();

	assert_ok(op_merge_add(merge, a, x));
	assert_ok(op_merge_add(merge, b, y));
	return op_merge_result(merge);
}

#define PROFILE op_auto(op_profile) struct op_profile

UNIT_TEST(merging_commutes_associates_and_scales_exactly)
{
	for (uint64_t round = 0; round < SEEDS; round++) {
		uint64_t seed = round;
		PROFILE *a = random_profile(&seed);
		PROFILE *b = random_profile(&seed);
		PROFILE *c = random_profile(&seed);
		struct op_fraction x = { 1 + random_below(&seed, 20), 7 };
		struct op_fraction y = { 3, 1 + random_below(&seed, 20) };
		PROFILE *ab = add(a, x, b, y);
		PROFILE *ba = add(b, y, a, x);
		PROFILE *bc = add(b, y, c, one);
		PROFILE *ab_c = add(ab, one, c, one);
		PROFILE *a_bc = add(a, x, bc, one);
		PROFILE *twice = add(ab, x, ab, y);

		assert_multiple(ab, ba, one);
		assert_multiple(ab_c, a_bc, one);
		assert_multiple(twice, ab,
				(struct op_fraction){ x.numerator * y.denominator +
							      y.numerator * x.denominator,
						      x.denominator * y.denominator });
		assert_int_equal(ab->events.count, 1 + 2);
		assert_int_equal(ab->images.count, 1 + 2);
		assert_int_equal(ab->threads.count, 1 + 2);
	}
}

UNIT_TEST(saving_keeps_every_stack_and_time)
{
	char directory[] = "/tmp/merge_test.XXXXXX";

	assert_non_null(mkdtemp(directory));
	for (uint64_t round = 0; round < 8; round++) {
		uint64_t seed = round;
		op_auto_free char *path = op_format("%s/%" PRIu64, directory, round);
		struct op_load_options options = { .session_dir = path,
						   .detail = OP_SUM_DETAIL,
						   .time_step = 1000 };
		PROFILE *saved = random_profile(&seed);
		PROFILE *loaded = NULL;

		op_vector_each(sample, &saved->samples)
			sample->time = 1000 * random_below(&seed, 5);
		assert_ok(op_profile_save(saved, path, "test"));
		assert_error(op_profile_save(saved, path, "test"), "already exists");
		assert_ok(op_profile_load(&options, &loaded));
		assert_int_equal(loaded->warnings.count, 0);
		assert_multiple(loaded, saved, one);
	}
	assert_ok(op_remove_tree(AT_FDCWD, directory));
}

UNIT_TEST(normalizing_gives_equal_totals)
{
	op_auto(op_totals) struct op_totals totals = { 0 };
	uint64_t seed = 1;
	struct op_profile *profiles[SEEDS];

	for (size_t i = 0; i < SEEDS; i++)
		op_totals_add(&totals, profiles[i] = random_profile(&seed));
	op_auto(op_merge) struct op_merge *merge = op_merge_new();
	uint64_t expected[2] = { 0 };
	for (size_t i = 0; i < SEEDS; i++) {
		uint64_t sums[2] = { 0 };

		op_totals_normalize(&totals, profiles[i]);
		op_vector_each(sample, &profiles[i]->samples)
			sums[op_equal(
				profiles[i]
					->events
					.items[profiles[i]->contexts.items[sample->context].event]
					.info.name,
				"clock")] += sample->weight;
		if (!i)
			memcpy(expected, sums, sizeof(sums));
		assert_true(sums[0] && sums[1]);
		assert_memory_equal(sums, expected, sizeof(sums));
		assert_ok(op_merge_add(merge, profiles[i], one));
		op_profile_free(profiles[i]);
	}
}

UNIT_TEST(overflow_is_refused)
{
	uint64_t seed = 1;
	PROFILE *profile = random_profile(&seed);
	op_auto(op_merge) struct op_merge *large = op_merge_new();
	op_auto(op_merge) struct op_merge *fine = op_merge_new();

	assert_error(op_merge_add(large, profile, (struct op_fraction){ UINT64_MAX / 3, 1 }),
		     "64 bits");
	assert_ok(op_merge_add(fine, profile, (struct op_fraction){ 1, 10000000019 }));
	assert_error(op_merge_add(fine, profile, (struct op_fraction){ 1, 10000000033 }),
		     "64 bits");
}

UNIT_TEST(options_of_a_later_version_are_refused)
{
	struct {
		struct opscope_options known;
		uint64_t later;
	} options = { { .size = sizeof(options) }, 1 };
	struct opscope_profile *profile;

	assert_error((struct op_error *)opscope_read("/none", &options.known, &profile), "newer");
	options.later = 0;
	assert_error((struct op_error *)opscope_read("/none", &options.known, &profile), "neither");
	options.known.size = 0;
	assert_error((struct op_error *)opscope_read("/none", &options.known, &profile), "size");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(merging_commutes_associates_and_scales_exactly),
		cmocka_unit_test(saving_keeps_every_stack_and_time),
		cmocka_unit_test(normalizing_gives_equal_totals),
		cmocka_unit_test(overflow_is_refused),
		cmocka_unit_test(options_of_a_later_version_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
