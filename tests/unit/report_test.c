#include "pp/report/call_graph.h"
#include "pp/report/flat.h"
#include "pp/report/header.h"
#include "pp/report/percent.h"
#include "pp/report/text_table.h"
#include "tests/unit/made_slice.h"

#define CPU_LINE "CPU: Abacus, speed 2593.91 MHz (estimated)\n"
#define COUNTED(event, count)                                                            \
	"Counted " event " events (Some ticks) with a unit mask of 0x00 (No unit mask) " \
	"count " count "\n"

struct request {
	bool summary;
	bool header;
	unsigned merge;
	struct op_view_options view;
};

static void expect_report(struct request request, const char *expected)
{
	const struct op_profile *profile = load(OP_LOAD_SEPARATED_CPUS | OP_LOAD_SEPARATED_THREADS);
	op_auto(op_columns) struct op_columns columns = { 0 };
	op_auto(op_table) struct op_table table = { 0 };
	op_auto(op_buffer) struct op_buffer text = { 0 };
	op_auto(op_strings) op_strings lines = { 0 };

	expect_success(op_columns_split(&columns, profile, request.merge));
	if (request.header)
		op_header_lines(profile, &columns, &lines);
	op_vector_each(line, &lines)
		op_buffer_printf(&text, "%s\n", *line);
	(request.summary ? op_summary_table : op_symbol_table)(&table, profile, &columns,
							       &request.view);
	(request.summary ? op_text_summary : op_text_listing)(&text, &table, true);
	assert_string_equal(op_buffer_as_text(&text), expected);
}

TEST(summary)
{
	add_samples(10, DEMO, 0x100);
	add_samples(30, LIBRARY, 0x100);
	begin_process(43, 0, "kworker/0:1");
	add_samples(8, KERNEL, 1);
	begin_process(44, LIBRARY, "alone");
	add_samples(2, LIBRARY, 0x100);
	op_progress_put(&made.info,
			&(struct op_progress){ 3 * OP_SECOND, 50 * OP_MILLISECOND, 50, 4, 0, 1 });
	expect_report((struct request){ .summary = true, .view.threshold = 0 },
		      "    ticks:1000000|\n"
		      "  samples|      %|\n"
		      "------------------\n"
		      "       40 80.0000 demo\n"
		      "\t    ticks:1000000|\n"
		      "\t  samples|      %|\n"
		      "\t------------------\n"
		      "\t       30 75.0000 libmix.so\n"
		      "\t       10 25.0000 demo\n"
		      "        8 16.0000 kworker/0:1\n"
		      "\t    ticks:1000000|\n"
		      "\t  samples|      %|\n"
		      "\t------------------\n"
		      "\t        8 100.000 no-vmlinux\n"
		      "        2  4.0000 libmix.so\n");
	expect_report(
		(struct request){
			true,
			true,
			OP_MERGE_LIB,
			{ .threshold = 20, .full_paths = true, .merge_libraries = true } },
		CPU_LINE COUNTED("ticks", "1000000") //
		"Elapsed 2.00 s, CPU time 50.0 ms (2.5% of one CPU), 50 samples, 4 lost, "
		"1 throttled\n"
		"    ticks:1000000|\n"
		"  samples|      %|\n"
		"------------------\n"
		"       32 64.0000 /opt/libmix.so\n"
		"       10 20.0000 /opt/demo\n");
}

TEST(name_columns_appear_when_they_tell_something)
{
	add_image(LIBRARY, OP_IMAGE_FILE, "/opt/a-library-with-a-very-long-name.so");
	add_symbol(LIBRARY, 0x200, 1, "_ZN1a1fEi");
	add_symbol(DEMO, 0x200, 1, "red\033[31m\n");
	add_samples(6, DEMO, 0x100);
	add_samples(1, LIBRARY, 0x200);
	add_samples(1, DEMO, 0x200);
	expect_report((struct request){ .view.threshold = 50 }, "samples  %        symbol name\n"
								"6        75.0000  crunch\n");
	expect_report((struct request){ 0 },
		      "samples  %        image name               symbol name\n"
		      "6        75.0000  demo                     crunch\n"
		      "1        12.5000  a-library-with-a-very-long-name.so a::f(int)\n"
		      "1        12.5000  demo                     red\uFFFD[31m\uFFFD\n");
	begin_process(43, 0, "caf\u00e9");
	add_samples(8, DEMO, 0x100);
	expect_report(
		(struct request){ .view.threshold = 10 },
		"samples  %        image name               app name                 "
		"symbol name\n"
		"8        50.0000  demo                     caf\u00e9                     crunch\n"
		"6        37.5000  demo                     demo                     crunch\n");
}

TEST(threads_split_and_merge)
{
	op_auto(op_columns) struct op_columns columns = { 0 };

	op_property_put(&made.info, OP_PROPERTY_SEPARATE, "thread,cpu");
	made.sample.thread.tid = 50;
	add_samples(1, DEMO, 0x100);
	made.sample.thread.tid = 42;
	made.sample.cpu = 1;
	add_samples(3, DEMO, 0x100);
	expect_error(op_columns_split(&columns, load(OP_LOAD_CPUS | OP_LOAD_THREADS), 0),
		     "--merge=tid");
	expect_report((struct request){ .header = true, .merge = OP_MERGE_CPU },
		      CPU_LINE COUNTED("ticks", "1000000") //
		      "Processes with a thread ID of 42\n"
		      "Processes with a thread ID of 50\n"
		      "samples  %        samples  %        symbol name\n"
		      "3        100.000  1        100.000  crunch\n");
	expect_report((struct request){ .summary = true, .merge = OP_MERGE_TID },
		      "            cpu:0|            cpu:1|\n"
		      "  samples|      %|  samples|      %|\n"
		      "------------------------------------\n"
		      "        1 100.000         3 100.000 demo\n");
	expect_report((struct request){ .merge = OP_MERGE_TID | OP_MERGE_CPU },
		      "samples  %        symbol name\n"
		      "4        100.000  crunch\n");
}

TEST(each_event_has_a_column_in_its_own_unit)
{
	add_event(2, "a-long-event-name", 10, 0);
	add_samples(2, DEMO, 0x100);
	made.sample.event = 2;
	made.sample.weight = 70;
	add_samples(1, DEMO, 0x100);
	expect_report((struct request){ .summary = true, .header = true },
		      CPU_LINE COUNTED("ticks", "1000000") COUNTED("a-long-event-name", "10") //
		      "    ticks:1000000|a-long-event-n...|\n"
		      "  samples|      %|     time|      %|\n"
		      "------------------------------------\n"
		      "        2 100.000      70ns 100.000 demo\n");
}

#define RULE "-------------------------------------------------------------------------------\n"

TEST(call_graph)
{
	const struct op_frame mix = { OP_FRAME_ADDRESS, LIBRARY, 0x110 };
	const struct op_frame crunch = { OP_FRAME_ADDRESS, DEMO, 0x110 };
	const struct op_frame helper = { OP_FRAME_ADDRESS, DEMO, 0x210 };
	const struct op_frame first = { OP_FRAME_ADDRESS, DEMO, 0x310 };
	op_auto(op_columns) struct op_columns columns = { 0 };
	op_auto(op_call_tree) struct op_call_tree tree = { 0 };
	op_auto(op_arcs) struct op_arcs arcs = { .column_count = 1 };
	op_auto(op_table) struct op_table table = { 0 };
	op_auto(op_buffer) struct op_buffer text = { 0 };

	add_symbol(DEMO, 0x200, 0x100, "helper");
	add_symbol(DEMO, 0x300, 0x100, "main");
	made.sample.end = OP_END_ROOT;
	add_stacks(20, (struct op_frame[]){ mix, crunch, first }, 3);
	add_stacks(50, (struct op_frame[]){ crunch, first }, 2);
	add_stacks(10, (struct op_frame[]){ crunch, helper }, 2);
	struct op_profile *profile = load(OP_LOAD_STACKS);
	expect_success(op_columns_split(&columns, profile, 0));
	op_call_tree_build(&tree, profile, &(struct op_call_tree_options){ 0 });
	op_arcs_add_stacks(&arcs, &tree, profile, &columns);
	op_call_graph_table(&table, profile, &columns, &arcs, &(struct op_view_options){ 0 });
	op_text_blocks(&text, &table, true);
	assert_string_equal(op_buffer_as_text(&text),
			    "samples  %        image name               symbol name\n" RULE
			    "  10       12.5000  demo                     helper\n"
			    "  70       87.5000  demo                     main\n"
			    "60       75.0000  demo                     crunch\n"
			    "  60       75.0000  demo                     crunch [self]\n"
			    "  20       25.0000  libmix.so                mix\n" RULE
			    "  20       100.000  demo                     crunch\n"
			    "20       25.0000  libmix.so                mix\n"
			    "  20       100.000  libmix.so                mix [self]\n" RULE
			    "0              0  demo                     helper\n"
			    "  10       100.000  demo                     crunch\n"
			    "  0              0  demo                     helper [self]\n" RULE
			    "0              0  demo                     main\n"
			    "  70       100.000  demo                     crunch\n"
			    "  0              0  demo                     main [self]\n" RULE);
}

TEST(percentages)
{
	static const char *const bad[] = { "", "x", "-1", "101", "nan", "5%%" };
	double threshold;

	assert_string_equal(op_format_percent(0).text, "      0");
	assert_string_equal(op_format_percent(0.0005).text, "5.0e-04");
	assert_string_equal(op_format_percent(1.32669).text, " 1.3267");
	assert_string_equal(op_format_percent(99.99996).text, "100.000");
	expect_success(op_parse_threshold("0.5%", &threshold));
	assert_true(threshold == 0.5);
	for (size_t i = 0; i < OP_LENGTH(bad); i++)
		expect_error(op_parse_threshold(bad[i], &threshold), "from 0 to 100");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_SLICE(summary),
		IN_SLICE(name_columns_appear_when_they_tell_something),
		IN_SLICE(threads_split_and_merge),
		IN_SLICE(each_event_has_a_column_in_its_own_unit),
		IN_SLICE(call_graph),
		cmocka_unit_test(percentages),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
