// How an interval is cut into the profiles that Pyroscope takes.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "pp/model/build.h"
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_tell_service_host_and_container),
		cmocka_unit_test(large_profiles_are_split),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
