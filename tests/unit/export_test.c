#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "pp/export/svg.h"
#include "pp/export/timeline.h"
#include "pp/model/build.h"
#include "pp/viewer/memory.h"
#include "pp/viewer/reduce.h"
#include "tests/unit/unit.h"

enum { PERIOD = 2000000 };

struct made {
	struct op_profile *profile;
	struct op_call_tree tree;
	struct op_export export;
	uint32_t context;
};

static void made_cleanup(struct made *made)
{
	op_call_tree_cleanup(&made->tree);
	op_profile_cleanup(&made->profile);
}

static struct made make(void)
{
	struct op_profile *profile = op_profile_new();
	struct op_event_info clock = { .name = "cpu-clock",
				       .description = "",
				       .unit = OP_UNIT_NANOSECONDS,
				       .flags = OP_EVENT_SAMPLED,
				       .period = PERIOD,
				       .unit_mask_text = "" };
	uint32_t process = op_profile_add_process(profile, "", &(struct op_process_id){ 0 });
	struct op_profile_context context = {
		.event = op_profile_add_event(profile, &clock, 0),
		.thread = op_profile_add_thread(profile, process,
						&(struct op_thread_info){ .name = "" }),
		.end = OP_END_ROOT,
	};

	return (struct made){ .profile = profile,
			      .export = { .profile = profile, .event = context.event },
			      .context = op_profile_add_context(profile, context) };
}

// `depth` calls of one function.
static void add_stack(struct made *made, const char *name, unsigned depth, uint64_t count)
{
	struct op_profile_symbol symbol = { .function =
						    op_profile_add_placeholder(made->profile, name),
					    .file = "" };
	uint32_t location =
		op_profile_add_entry(made->profile, op_profile_add_symbol(made->profile, &symbol));
	struct op_profile_sample sample = { made->context, 0, 0, count * PERIOD, count };

	while (depth--)
		sample.node = op_profile_add_node(made->profile, sample.node, location);
	op_profile_add_samples(made->profile, &sample, 1);
}

static const struct op_export *finish(struct made *made)
{
	op_call_tree_build(&made->tree, made->profile,
			   &(struct op_call_tree_options){ .inlined = true, .sites = true });
	made->export.tree = &made->tree;
	return &made->export;
}

UNIT_TEST(flame_graph_keeps_the_widest_frames)
{
	op_auto(made) struct made made = make();
	op_auto(op_buffer) struct op_buffer out = { 0 };

	for (unsigned i = 1; i <= 300; i++) {
		op_auto_free char *name = op_format("f%u", i);

		add_stack(&made, name, 100, 1000 + i);
	}
	op_write_svg(&out, finish(&made));
	const char *text = op_buffer_as_text(&out);
	assert_non_null(strstr(text, "left out: 10002 of 30002<"));
	assert_non_null(strstr(text, "<title>all\n345150 samples"));
	assert_non_null(strstr(text, "<title>f101\n"));
	assert_null(strstr(text, "<title>f100\n"));
}

UNIT_TEST(flame_graph_drops_slivers_and_cuts_names_between_characters)
{
	op_auto(made) struct made made = make();
	op_auto(op_buffer) struct op_buffer name = { 0 };
	op_auto(op_buffer) struct op_buffer out = { 0 };

	for (unsigned i = 0; i < 5000; i++)
		op_buffer_text(&name, "\u00e9");
	add_stack(&made, op_buffer_as_text(&name), 1, 12001);
	add_stack(&made, "sliver", 1, 1);
	op_write_svg(&out, finish(&made));
	op_auto_free char *title = op_format("<title>%.*s\u2026\n", 2 * 299, (char *)name.data);
	assert_non_null(strstr(op_buffer_as_text(&out), title));
	assert_null(strstr(op_buffer_as_text(&out), "sliver"));
}

UNIT_TEST(narrow_frames_lose_their_package_first)
{
	op_auto(made) struct made made = make();
	op_auto(op_buffer) struct op_buffer out = { 0 };

	add_stack(&made, "org.example.Wide.run", 1, 80);
	add_stack(&made, "org.example.Narrow.run", 1, 10);
	add_stack(&made, "parse_line.constprop.0", 1, 10);
	op_write_svg(&out, finish(&made));
	assert_non_null(strstr(op_buffer_as_text(&out), ">org.example.Wide.run</text>"));
	assert_non_null(strstr(op_buffer_as_text(&out), ">Narrow.run</text>"));
	assert_non_null(strstr(op_buffer_as_text(&out), ">parse_line.con\u2026</text>"));
}

UNIT_TEST(samples_without_times_are_laid_end_to_end)
{
	op_auto(made) struct made made = make();
	op_auto(op_timeline) struct op_timeline timeline = { 0 };

	add_stack(&made, "first", 1, 3);
	add_stack(&made, "second", 1, 5);
	add_stack(&made, "third", 1, 1);
	op_timeline_build(&timeline, finish(&made));
	assert_int_equal(timeline.tracks.count, 1);
	assert_int_equal(timeline.tracks.items[0].moments.count, 3);
	assert_int_equal(timeline.tracks.items[0].moments.items[1].time, 6 * OP_MILLISECOND);
	assert_int_equal(timeline.tracks.items[0].moments.items[2].time, 16 * OP_MILLISECOND);
}

// 100 threads with a function each. Thread N has N samples at each of 2,000 times, 10 ms apart.
static struct op_page make_page(struct made *made)
{
	struct op_profile *profile = made->profile;
	struct op_profile_context context = profile->contexts.items[made->context];

	for (uint32_t tid = 1; tid <= 100; tid++) {
		op_auto_free char *name = op_format("f%u", tid);

		context.thread = op_profile_add_thread(
			profile, 1, &(struct op_thread_info){ .tid = tid, .name = name });
		made->context = op_profile_add_context(profile, context);
		add_stack(made, name, 3, tid);
		op_vector_last(&profile->samples).time = OP_SECOND;
		struct op_profile_sample sample = op_vector_last(&profile->samples);
		for (unsigned i = 1; i < 2000; i++) {
			sample.time += 10 * OP_MILLISECOND;
			op_profile_add_samples(profile, &sample, 1);
		}
	}
	finish(made);
	return (struct op_page){ .sides = { { "", profile, &made->tree, context.event } },
				 .side_count = 1 };
}

UNIT_TEST(a_page_is_reduced_to_its_limits_and_keeps_its_total)
{
	op_auto(made) struct made made = make();
	const struct op_page page = make_page(&made);
	const struct {
		struct op_page_limits limits;
		uint64_t step;
		size_t reductions;
	} cases[] = {
		{ OP_PAGE_LIMITS, 20, 0 },	   { { 30, 600000, 2000 }, 20, 1 },
		{ { 400000, 600000, 10 }, 20, 1 }, { { 400000, 30000, 2000 }, 100, 1 },
		{ { 400000, 5000, 100 }, 100, 3 },
	};

	for (size_t i = 0; i < OP_LENGTH(cases); i++) {
		op_auto(op_page_tables) struct op_page_tables tables = { 0 };
		double total = 0;

		op_page_tables_build(&tables, &page, NULL);
		op_page_reduce(&tables, cases[i].limits);
		op_vector_each(sample, &tables.samples)
			total += sample->amount;
		assert_int_equal((uint64_t)total, 5050 * 2000);
		assert_int_equal(tables.step, cases[i].step);
		assert_int_equal(tables.reductions.count, cases[i].reductions);
		assert_true(tables.samples.count <= cases[i].limits.samples);
		assert_true(op_intern_count(&tables.nodes) <= 2 * cases[i].limits.nodes + 1);
	}
}

UNIT_TEST(thinned_memory_keeps_peaks_and_gaps)
{
	op_auto(made) struct made made = make();
	op_auto(op_page_tables) struct op_page_tables tables = { .step = 100 };
	op_auto(op_page_memory) op_page_memory memory = { 0 };
	const uint64_t values[] = { 1, 9, 2, OP_MEMORY_GAP, 3, 4, 5, OP_MEMORY_END };
	const uint64_t kept[] = { 9, OP_MEMORY_GAP, 4, 5, OP_MEMORY_END };
	struct op_memory_series series = { .measure = OP_MEASURE_USED, .qualifier = "" };
	struct op_memory_track track = { 0 };

	for (size_t i = 0; i < OP_LENGTH(values); i++)
		op_vector_push(&series.points,
			       (struct op_memory_point){ i * 18 * OP_MILLISECOND, values[i] });
	op_vector_push(&track.series, series);
	op_vector_push(&made.profile->memory.tracks, track);
	op_page_memory_build(
		&memory, &tables,
		&(struct op_page){ .sides[0].profile = made.profile, .side_count = 1 });
	assert_int_equal(memory.items[0].points.count, OP_LENGTH(kept));
	for (size_t i = 0; i < OP_LENGTH(kept); i++)
		assert_int_equal(memory.items[0].points.items[i].value, kept[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(flame_graph_keeps_the_widest_frames),
		cmocka_unit_test(flame_graph_drops_slivers_and_cuts_names_between_characters),
		cmocka_unit_test(narrow_frames_lose_their_package_first),
		cmocka_unit_test(samples_without_times_are_laid_end_to_end),
		cmocka_unit_test(a_page_is_reduced_to_its_limits_and_keeps_its_total),
		cmocka_unit_test(thinned_memory_keeps_peaks_and_gaps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
