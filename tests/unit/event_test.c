#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "libop/base/text.h"
#include "libop/event/catalog.h"
#include "libop/event/machine.h"
#include "libop/event/pfm.h"
#include "libop/session/machine_properties.h"

static struct op_event_list list;
static op_strings notices;

static int reset(void **state)
{
	(void)state;
	op_event_list_cleanup(&list);
	op_strings_cleanup(&notices);
	return 0;
}

static struct op_error *build(const char *specs, uint64_t frequency, enum op_stack_choice stacks)
{
	struct op_event_request request = { .specs = &specs,
					    .spec_count = specs != NULL,
					    .frequency = frequency,
					    .default_frequency = 999,
					    .stacks = stacks };

	reset(NULL);
	return op_event_list_build(&request, &notices, &list);
}

static void assert_says(struct op_error *error, const char *words)
{
	const char *message = error ? error->message : "no error";

	if (!strstr(message, words))
		fail_msg("expected '%s' in '%s'", words, message);
	op_error_free(error);
}

static bool has_counters(void)
{
	return !op_generic_event_probe(op_generic_event_find("cycles"));
}

static void test_default_event(void **state)
{
	(void)state;
	assert_null(build(NULL, 0, OP_STACKS_DEFAULT));
	assert_int_equal(list.count, 1);
	assert_string_equal(list.items[0].info.name, has_counters() ? "cycles" : "cpu-clock");
	assert_int_equal(list.items[0].info.frequency, 999);
	assert_int_equal(list.items[0].info.flags,
			 OP_EVENT_KERNEL | OP_EVENT_USER | OP_EVENT_STACKS | OP_EVENT_SAMPLED);
	assert_int_equal(notices.count, 0);
}

static void test_counts_and_frequencies(void **state)
{
	(void)state;
	assert_null(build("task-clock,faults:10:0:0:1,cs:::1:0", 250, OP_STACKS_DEFAULT));
	const struct op_event *events = list.items;

	assert_int_equal(events[0].info.unit, OP_UNIT_NANOSECONDS);
	assert_int_equal(events[0].info.period, 4000000);
	assert_false(events[0].attr.freq);
	assert_int_equal(events[1].info.id, 2);
	assert_int_equal(events[1].attr.config, PERF_COUNT_SW_PAGE_FAULTS);
	assert_int_equal(events[1].attr.sample_period, 10);
	assert_true(events[1].attr.exclude_kernel);
	assert_int_equal(events[1].info.flags, OP_EVENT_USER | OP_EVENT_SAMPLED);
	assert_true(events[2].attr.freq && events[2].attr.exclude_user);
	assert_int_equal(events[2].attr.sample_freq, 250);
	assert_int_equal(events[2].info.period, 0);

	assert_null(build("faults:10", 250, OP_STACKS_ON));
	assert_true(list.items[0].info.flags & OP_EVENT_STACKS);
	assert_non_null(strstr(notices.items[0], "frequency is ignored"));
	assert_null(build("faults", 0, OP_STACKS_OFF));
	assert_false(list.items[0].info.flags & OP_EVENT_STACKS);
}

static void test_without_counters(void **state)
{
	(void)state;
	if (has_counters()) {
		print_message("this machine has hardware counters\n");
		skip();
	}
	assert_null(build("CPU_CLK_UNHALTED:100000:0:0:1", 0, OP_STACKS_DEFAULT));
	assert_string_equal(list.items[0].info.name, "cpu-clock");
	assert_int_equal(list.items[0].attr.sample_period, 1000000000 / 999);
	assert_true(list.items[0].attr.exclude_kernel);
	assert_non_null(strstr(notices.items[0], "CPU_CLK_UNHALTED"));
	assert_null(build("cycles,cpu-clock", 0, OP_STACKS_DEFAULT));
	assert_int_equal(list.count, 1);
	assert_says(build("INST_RETIRED:100000", 0, OP_STACKS_DEFAULT), "no hardware counter");
}

static void test_bad_specifications(void **state)
{
	static const char *const cases[][2] = {
		{ "cpu-clok", "near matches: cpu-clock" },
		{ "faults,CPU_CLOCK", "near matches: cpu-clock" },
		{ "zzzzzzzzzz", "no such event; 'ophelp" },
		{ "cpu-clock:9999", "must be at least" },
		{ "cpu-clock:many", "a number as its count" },
		{ "faults:0", "count" },
		{ "faults:9223372036854775808", "count" },
		{ "faults:1:7", "no unit mask" },
		{ "faults:1:0:2", "kernel" },
		{ "faults:1:0:0:0", "count nothing" },
		{ "faults:1:0:1:1:1", "too many fields" },
		{ "faults,page-faults", "twice" },
		{ ":100", "no name" },
		{ ",", "empty" },
		{ "a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,u,v,w,x,y", "the limit is 24" },
	};

	(void)state;
	for (size_t i = 0; i < OP_LENGTH(cases); i++) {
		assert_says(build(cases[i][0], 0, OP_STACKS_DEFAULT), cases[i][1]);
		assert_int_equal(list.count, 0);
	}
	assert_says(build(NULL, 1000000000, OP_STACKS_DEFAULT), "perf_event_max_sample_rate is");
}

static struct op_error *encode(const char *text, struct op_event *event)
{
	op_auto(op_event_spec) struct op_event_spec spec = { 0 };

	free((char *)event->info.description);
	free((char *)event->info.unit_mask_text);
	*event = (struct op_event){ 0 };
	OP_TRY(op_event_spec_parse(text, &spec));
	return op_pfm_encode(&spec, event);
}

// The codes are those of Intel's manual for Skylake, which main() has libpfm4 assume.
static void test_libpfm_encodings(void **state)
{
	static const char *const spellings[] = { "L2_RQSTS:5000:MISS", "l2_rqsts:5000:0x3f",
						 "skl::L2_RQSTS:MISS:5000", "L2_RQSTS:MISS" };
	struct op_event event = { 0 };

	(void)state;
#ifndef __x86_64__
	print_message("libpfm4 has Intel's tables only on x86\n");
	skip();
#endif
	for (size_t i = 0; i < OP_LENGTH(spellings); i++) {
		assert_null(encode(spellings[i], &event));
		assert_int_equal(event.attr.config & 0xffff, 0x3f24);
		assert_int_equal(event.info.unit_mask, 0x3f);
		assert_non_null(strcasestr(event.info.unit_mask_text, "miss"));
	}
	assert_says(encode("L2_RQSTS:5000:NONSENSE", &event), "DEMAND_DATA_RD_HIT");
	assert_says(build("L2_RQST:5000", 0, OP_STACKS_DEFAULT), "near matches: L2_RQSTS");
}

static void build_listed(const struct op_event_name *event, void *count)
{
	if (op_equal(event->group, "software") || op_equal(event->group, "hardware")) {
		assert_null(build(event->name, 0, OP_STACKS_DEFAULT));
		assert_string_equal(list.items[0].info.description, event->description);
		++*(size_t *)count;
	}
}

static void test_listed_events_can_be_asked_for(void **state)
{
	size_t count = 0;

	(void)state;
	op_each_event(build_listed, &count);
	assert_true(count >= 9);
}

static void test_counted_specifications(void **state)
{
	static const char *const user_only[] = { "faults:0:0:1",	 "faults::0",
						 "L2_RQSTS:0x3f:0:1",	 "L2_RQSTS:MISS:0:1",
						 "skl::L2_RQSTS:MISS:0", "skl::L2_RQSTS:0x3f:0" };

	(void)state;
	for (size_t i = 0; i < OP_LENGTH(user_only); i++) {
		op_auto(op_event_spec) struct op_event_spec spec = { 0 };

		assert_null(op_event_spec_parse_counted(user_only[i], &spec));
		assert_true(!spec.count && !spec.kernel && spec.user);
		assert_int_equal(spec.unit_mask, strstr(user_only[i], "0x") ? 0x3f : 0);
	}
}

static void test_cpu_lists(void **state)
{
	static const uint32_t expected[] = { 0, 1, 2, 5, 8, 9 };
	static const char *const bad[] = { "", "1-", "3-1", "2,1", "1,", "-1", "0-65536", "1x" };
	op_auto(op_vector) op_u32_vector cpus = { 0 };

	(void)state;
	assert_true(op_parse_cpu_list("0-2,5,8-9\n", &cpus));
	assert_int_equal(cpus.count, OP_LENGTH(expected));
	assert_memory_equal(cpus.items, expected, sizeof(expected));
	for (size_t i = 0; i < OP_LENGTH(bad); i++)
		assert_false(op_parse_cpu_list(bad[i], &cpus));
	cpus.count = 0;
	assert_null(op_online_cpus(&cpus));
	assert_int_equal(cpus.count, sysconf(_SC_NPROCESSORS_ONLN));
}

static void test_machine_properties(void **state)
{
	static const char *const keys[] = { "host", "boot_id",	"kernel",
					    "arch", "cpu_type", "cpu_count" };
	op_auto(op_buffer) struct op_buffer out = { 0 };

	(void)state;
	op_machine_properties_put(&out);
	for (size_t i = 0; i < OP_LENGTH(keys); i++)
		assert_non_null(memmem(out.data, out.size, keys[i], strlen(keys[i]) + 1));
	assert_true(op_machine_busy_time() > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_default_event),
		cmocka_unit_test(test_counts_and_frequencies),
		cmocka_unit_test(test_without_counters),
		cmocka_unit_test(test_bad_specifications),
		cmocka_unit_test(test_libpfm_encodings),
		cmocka_unit_test(test_listed_events_can_be_asked_for),
		cmocka_unit_test(test_cpu_lists),
		cmocka_unit_test(test_counted_specifications),
		cmocka_unit_test(test_machine_properties),
	};

	setenv("LIBPFM_FORCE_PMU", "skl", 1);
	return cmocka_run_group_tests(tests, NULL, reset);
}
