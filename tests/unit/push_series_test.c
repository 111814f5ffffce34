// How an interval is cut into the profiles that Pyroscope takes.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "pp/import/gunzip.h"
#include "pp/model/build.h"
#include "pp/pprof/reader.h"
#include "pp/push/series.h"

#define CONTAINER "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

// A process with `count` different stacks, whose functions have names of `width` bytes.
static void add_process(struct op_profile *profile, const char *program, const char *cgroup,
			unsigned count, int width)
{
	struct op_event_info event = { .name = "page-faults",
				       .description = "",
				       .unit_mask_text = "" };
	struct op_image_info image = { .path = program };
	struct op_process_info info = { .id.tgid = profile->processes.count,
					.executable =
						program ? op_profile_add_image(profile, &image) : 0,
					.comm = "comm",
					.command = "",
					.cgroup = cgroup };
	uint32_t process = op_profile_add_process(profile, "", &info.id);

	op_profile_describe_process(profile, process, &info);
	struct op_profile_context context = {
		.event = op_profile_add_event(profile, &event, 0),
		.thread = op_profile_add_thread(profile, process,
						&(struct op_thread_info){ .name = "" }),
	};
	for (unsigned i = 0; i < count; i++) {
		op_auto_free char *name = op_format("%0*u", width, i);
		struct op_profile_symbol symbol = {
			.function = op_profile_add_placeholder(profile, name), .file = ""
		};
		uint32_t leaf =
			op_profile_add_entry(profile, op_profile_add_symbol(profile, &symbol));
		struct op_profile_sample sample = { .context = op_profile_add_context(profile,
										      context),
						    .node = op_profile_add_node(profile, 0, leaf),
						    .weight = 1,
						    .count = 1 };

		op_profile_add_samples(profile, &sample, 1);
	}
}

static void names_tell_service_host_and_container(void **state)
{
	static const char *const expected[] = {
		"a_b___{env=x,host=my_host}",
		"java{env=x,host=my_host,container=0123456789ab}",
		"kernel{env=x,host=my_host}",
		"web{env=x,host=my_host}",
	};
	op_auto(op_profile) struct op_profile *profile = op_profile_new();
	op_auto(op_push_parts) op_push_parts parts = { 0 };

	(void)state;
	op_profile_set_property(profile, &(struct op_property){ OP_PROPERTY_HOST, "my,host" });
	add_process(profile, "/bin/one", "/system.slice/web@1.service", 1, 1);
	add_process(profile, "/bin/java", "/system.slice/docker-" CONTAINER ".scope", 1, 1);
	add_process(profile, NULL, "/", 1, 1);
	add_process(profile, "/bin/a b{,}", "/user.slice/session-7.scope", 1, 1);
	add_process(profile, "/bin/two", "/system.slice/web@2.service", 1, 1);
	op_push_parts_make(profile, &(op_strings){ (char *[]){ "env=x" }, 1, 1 }, &parts);
	assert_int_equal(parts.count, OP_LENGTH(expected));
	for (size_t i = 0; i < parts.count; i++)
		assert_string_equal(parts.items[i].name, expected[i]);
	assert_int_equal(op_vector_last(&parts).count, 2);
	assert_string_equal(profile->events.items[1].info.name, "page_faults");
}

static void check_split(unsigned count, int width, size_t most)
{
	op_auto(op_profile) struct op_profile *profile = op_profile_new();
	op_auto(op_push_parts) op_push_parts parts = { 0 };
	size_t next = 0;

	add_process(profile, "/bin/big", "/", count, width);
	op_push_parts_make(profile, &(op_strings){ (char *[]){ "host=h" }, 1, 1 }, &parts);
	op_vector_each(part, &parts) {
		assert_string_equal(part->name, "big{host=h}");
		assert_int_equal(part->earlier, part - parts.items);
		assert_int_equal(part->first, next);
		assert_in_range(part->count, 1, most);
		next += part->count;
	}
	assert_int_equal(next, count);
}

static void large_profiles_are_split(void **state)
{
	(void)state;
	check_split(9000, 1, 4000);
	check_split(1000, 8 << 10, (4 << 20) / (8 << 10));
}

static void add_metric(struct op_profile *profile, const char *name, enum op_unit unit,
		       struct op_label label)
{
	struct op_event_info event = {
		.name = name, .description = "", .unit = unit, .unit_mask_text = ""
	};
	struct op_profile_sample sample = profile->samples.items[0];
	struct op_profile_context context = profile->contexts.items[sample.context];

	context.event = op_profile_add_event(profile, &event, 0);
	context.labels = op_profile_add_labels(profile, &label, 1);
	sample.context = op_profile_add_context(profile, context);
	op_profile_add_samples(profile, &sample, 1);
}

static void each_metric_is_a_profile_of_its_own(void **state)
{
	static const char *const expected[] = { "page_faults", "wall", "alloc", "lock" };
	op_auto(op_profile) struct op_profile *profile = op_profile_new();
	op_auto(op_push_parts) op_push_parts parts = { 0 };

	(void)state;
	add_process(profile, "/bin/java", "/", 1, 1);
	add_metric(profile, "lock", OP_UNIT_NANOSECONDS, (struct op_label){ "class", "A" });
	add_metric(profile, "wall", OP_UNIT_NANOSECONDS, (struct op_label){ "state", "io" });
	add_metric(profile, "alloc", OP_UNIT_BYTES, (struct op_label){ "class", "B" });
	op_push_parts_make(profile, &(op_strings){ 0 }, &parts);
	assert_int_equal(parts.count, OP_LENGTH(expected));
	for (size_t i = 0; i < OP_LENGTH(expected); i++) {
		op_auto(op_profile) struct op_profile *sent = op_profile_new();
		op_auto(op_buffer) struct op_buffer packed = { 0 };
		op_auto(op_buffer) struct op_buffer plain = { 0 };

		op_push_part_write(&packed, profile, &parts.items[i], 0, 1);
		assert_null(op_gunzip(op_buffer_bytes(&packed), 1 << 20, &plain));
		assert_null(op_pprof_read(sent, op_buffer_bytes(&plain)));
		assert_int_equal(sent->events.count, 2);
		assert_string_equal(sent->events.items[1].info.name, expected[i]);
		assert_int_equal(sent->events.items[1].weight, 1);
		// A state is one of four, but each class would make a series.
		assert_string_equal(op_vector_last(&sent->labels).label.value, i == 1 ? "io" : "");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_tell_service_host_and_container),
		cmocka_unit_test(large_profiles_are_split),
		cmocka_unit_test(each_metric_is_a_profile_of_its_own),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
