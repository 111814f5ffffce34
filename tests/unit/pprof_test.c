#include <inttypes.h>

#include "libop/base/text.h"
#include "pp/export/llvm_sample.h"
#include "pp/pprof/reader.h"
#include "pp/pprof/tables.h"
#include "tests/random_pprof.h"
#include "tests/unit/unit.h"

#define BYTES(text) ((struct op_bytes){ (const uint8_t *)(text), sizeof(text) - 1 })
// The strings "" and "a", and a sample type named "a".
#define START "\x32\x00\x32\x01\x61\x0a\x02\x08\x01"

static void describe_stack(struct op_buffer *text, const struct op_profile *profile, uint32_t node)
{
	for (; node; node = profile->nodes.items[node].parent) {
		const struct op_profile_location *location =
			&profile->locations.items[profile->nodes.items[node].location];
		const struct op_image_info *image =
			&profile->images.items[op_symbol_image(profile, location->symbol)].info;

		assert_int_equal(image->build_id.size, 2);
		assert_memory_equal(image->build_id.data, "\x01\xab", 2);
		op_buffer_printf(text, "|%s+%" PRIx64, image->path, location->offset);
		for (const struct op_profile_line *line = &profile->lines.items[location->line];
		     line->function; line = &profile->lines.items[line->caller])
			op_buffer_printf(text, " %s %s:%u",
					 profile->functions.items[line->function].name, line->file,
					 line->line);
	}
}

static int compare_texts(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static void describe(op_strings *samples, const struct op_profile *profile)
{
	op_vector_each(sample, &profile->samples) {
		const struct op_profile_context *context =
			&profile->contexts.items[sample->context];
		const struct op_event_info *event = &profile->events.items[context->event].info;
		const struct op_profile_thread *thread = &profile->threads.items[context->thread];
		const struct op_process_info *process =
			&profile->processes.items[thread->process].info;
		const struct op_label *label = &profile->labels.items[context->labels].label;
		op_auto(op_buffer) struct op_buffer text = { 0 };

		if (op_has_suffix(event->name, "samples"))
			continue;
		op_buffer_printf(&text, "%s %d %" PRIu64 " %" PRIu64 " %s %u %s %s %u %s=%s",
				 event->name, event->unit, sample->weight,
				 event->flags & OP_EVENT_SAMPLED ? sample->count : 0, process->comm,
				 process->id.tgid, process->cgroup, thread->info.name,
				 thread->info.tid, label->key, label->value);
		describe_stack(&text, profile, sample->node);
		op_vector_push(samples, op_strdup(op_buffer_as_text(&text)));
	}
	op_vector_sort(samples, compare_texts);
}

UNIT_TEST(export_then_import_keeps_every_stack_and_count)
{
	for (uint64_t seed = 1; seed <= 100; seed++) {
		op_auto(op_profile) struct op_profile *profile = random_profile(seed, 3 * seed);
		op_auto(op_profile) struct op_profile *copy = op_profile_new();
		op_auto(op_buffer) struct op_buffer file = { 0 };
		op_auto(op_strings) op_strings before = { 0 };
		op_auto(op_strings) op_strings after = { 0 };

		profile->recording.start = seed << 40;
		profile->recording.elapsed = seed;
		plain_pprof(&file, profile);
		assert_true(op_pprof_recognise(op_buffer_bytes(&file)));
		assert_ok(op_pprof_read(copy, op_buffer_bytes(&file)));
		describe(&before, profile);
		describe(&after, copy);
		assert_int_equal(after.count, profile->samples.count);
		for (size_t i = 0; i < after.count; i++)
			assert_string_equal(before.items[i], after.items[i]);
		assert_int_equal(copy->recording.start, seed << 40);
		assert_int_equal(copy->recording.elapsed, seed);
	}
}

UNIT_TEST(fractions_keep_their_total)
{
	op_auto(op_profile) struct op_profile *profile = random_profile(1, 200);
	op_auto(op_profile) struct op_profile *copy = op_profile_new();
	op_auto(op_buffer) struct op_buffer file = { 0 };

	profile->denominator = 7;
	plain_pprof(&file, profile);
	assert_ok(op_pprof_read(copy, op_buffer_bytes(&file)));
	assert_int_equal(copy->events.items[1].weight, (profile->events.items[1].weight + 3) / 7);
}

static struct op_error *try_reading(struct op_bytes file)
{
	op_auto(op_profile) struct op_profile *profile = op_profile_new();

	return op_pprof_read(profile, file);
}

UNIT_TEST(bad_files_are_refused_with_the_cause)
{
	assert_ok(try_reading(BYTES(START "\x12\x02\x10\x01")));
	assert_error(
		try_reading(BYTES(START "\x12\x0b\x10\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01")),
		"sample 1: its value -1 is negative");
	assert_error(try_reading(BYTES(START "\x12\x04\x10\x01\x10\x01")), "2 values for 1");
	assert_error(try_reading(BYTES(START "\x12\x04\x08\x09\x10\x01")), "location 9");
	assert_error(try_reading(BYTES(START "\x0a\x02\x08\x05")), "a string that the file lacks");
	assert_error(try_reading(BYTES(START "\x22\x02\x08\x01\x22\x02\x08\x01")), "used twice");
	assert_error(try_reading(BYTES(START "\x12\x04\x10")), "cut short");
	assert_false(op_pprof_recognise(BYTES("\n\nmain;work 12\n")));
}

UNIT_TEST(tables_are_limited)
{
	op_auto(op_buffer) struct op_buffer file = { 0 };

	for (size_t i = 0; i <= OP_PPROF_TABLE_LIMIT; i++)
		op_buffer_add(&file, "\x32", 2);
	assert_error(try_reading(op_buffer_bytes(&file)), "more than the limit");
}

static void add_instruction(struct op_profile *profile, struct op_profile_line line,
			    uint64_t address, uint64_t samples)
{
	struct op_profile_symbol symbol = { .function = 1, .file = "" };
	struct op_profile_location location = { op_profile_add_symbol(profile, &symbol),
						op_profile_add_line(profile, &line), address,
						address };
	struct op_profile_sample sample = {
		.context =
			op_profile_add_context(profile, (struct op_profile_context){ .event = 1 }),
		.node = op_profile_add_node(profile, 0, op_profile_add_location(profile, location)),
		.weight = samples
	};

	op_profile_add_samples(profile, &sample, 1);
}

UNIT_TEST(llvm_profiles_have_offsets_discriminators_and_inlined_calls)
{
	op_auto(op_profile) struct op_profile *profile = op_profile_new();
	op_auto(op_buffer) struct op_buffer text = { 0 };
	uint32_t image = op_profile_add_image(profile, &(struct op_image_info){ .path = "/app" });
	uint32_t outer = op_profile_add_function(profile, image, OP_NAMED, "_Z1fv.llvm.42");
	uint32_t inner = op_profile_add_function(profile, image, OP_NAMED, "_Z1gv");
	uint32_t call =
		op_profile_add_line(profile, &(struct op_profile_line){ outer, 0, "", 13, 10, 4 });

	op_profile_add_event(
		profile,
		&(struct op_event_info){ .name = "e", .description = "", .unit_mask_text = "" }, 0);
	add_instruction(profile, (struct op_profile_line){ outer, 0, "", 10, 10, 0 }, 0, 2);
	add_instruction(profile, (struct op_profile_line){ outer, 0, "", 10, 10, 0 }, 4, 5);
	// Discriminator 1 in a loop that was unrolled four times.
	add_instruction(profile, (struct op_profile_line){ inner, call, "", 4, 3, 0x402 }, 8, 10);
	op_llvm_sample_write(&text, profile, 1, image);
	assert_string_equal(op_buffer_as_text(&text),
			    "_Z1fv:47:2\n 0: 5\n 3.2: _Z1gv:40\n  1.1: 40\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(export_then_import_keeps_every_stack_and_count),
		cmocka_unit_test(fractions_keep_their_total),
		cmocka_unit_test(bad_files_are_refused_with_the_cause),
		cmocka_unit_test(tables_are_limited),
		cmocka_unit_test(llvm_profiles_have_offsets_discriminators_and_inlined_calls),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
