#include "tests/unit/made_slice.h"

#define OWN_SAMPLES "42-7-0.ops"

static const char *function_at(uint32_t location)
{
	const struct op_profile *profile = made.profile;
	uint32_t symbol = profile->locations.items[location].symbol;

	return profile->functions.items[profile->symbols.items[symbol].function].name;
}

// The samples whose leaf has this raw name, as a report shows them.
static uint64_t amount(const char *name)
{
	uint64_t weight = 0;

	op_vector_each(sample, &made.profile->samples)
		if (op_equal(function_at(made.profile->nodes.items[sample->node].location), name))
			weight += sample->weight;
	return op_profile_amount(made.profile, 1, weight);
}

static bool warned(const char *words)
{
	op_vector_each(warning, &made.profile->warnings)
		if (strstr(*warning, words))
			return true;
	return false;
}

static void add_code(uint64_t id, uint64_t address, const char *name, uint32_t flags)
{
	op_code_put(
		&made.code,
		&(struct op_code){
			.id = id, .address = address, .size = 0x40, .flags = flags, .name = name });
}

static off_t size_of(const char *name)
{
	struct stat status;

	assert_int_equal(fstatat(made.slice, name, &status, 0), 0);
	return status.st_size;
}

static void spoil(const char *name, off_t offset)
{
	op_auto_close int fd = openat(made.slice, name, O_WRONLY);

	assert_int_equal(pwrite(fd, "\xff\xfe\xfd", 3, offset), 3);
}

TEST(nothing_takes_a_neighbours_name)
{
	add_symbol(DEMO, 0x140, 0x10, "nested");
	add_symbol(DEMO, 0x300, 0x20, "");
	add_samples(1, DEMO, 0x100);
	add_samples(2, DEMO, 0x1ff);
	add_samples(4, DEMO, 0x14f);
	add_samples(5, DEMO, 0x200);
	add_samples(3, DEMO, 0x301);
	add_samples(3, DEMO, 0x31f);
	add_samples(7, KERNEL, 0xffffffff81000000);
	add_samples(1, KERNEL, 0xffffffff81000040);
	add_samples(9, ANONYMOUS, 0x7f0010);
	load(0);
	assert_int_equal(amount("crunch"), 3);
	assert_int_equal(amount("nested"), 4);
	assert_int_equal(amount("demo+0x401200"), 5);
	assert_int_equal(amount("demo+0x401300"), 6);
	assert_int_equal(amount("/no-vmlinux"), 8);
	assert_int_equal(amount("anon (tgid:42 range:0x7f0000-0x7f0fff)"), 9);
	assert_int_equal(made.profile->samples.count, 6);
	assert_int_equal(made.profile->warnings.count, 0);
}

TEST(compilations_of_a_method_are_one_function)
{
	add_code(1, 0x7f0000, "LA;run()V", 0);
	add_code(2, 0x7f0100, "LA;run()V", OP_CODE_LATE);
	add_code(3, 0x7f0000, "LA$$Lambda$12.0x0000000800c01000;run()V", 0);
	op_method_put(&made.code, &(struct op_method){ .id = 1, .name = "LA;run()V", .file = "" });
	add_frames(1, OP_FRAME_CODE, 1, 0);
	add_frames(2, OP_FRAME_CODE, 2, 0x3f);
	add_frames(4, OP_FRAME_METHOD, 1, 5);
	add_samples(8, ANONYMOUS, 0x7f0110);
	add_samples(16, ANONYMOUS, 0x7f0010);
	add_frames(32, OP_FRAME_CODE, 3, 0);
	const struct op_profile *profile = load(0);
	assert_int_equal(amount("LA;run()V"), 15);
	assert_int_equal(amount("LA$$Lambda;run()V"), 32);
	assert_int_equal(profile->functions.count, 1 + 3);
	assert_int_equal(profile->symbols.count, 1 + 5);
	assert_string_equal(profile->images.items[op_symbol_image(profile, 1)].name, "42.jo");
	assert_int_equal(profile->symbols.items[2].code, 2);
	assert_int_equal(profile->symbols.items[2].address, 0x7f0100);
}

static void expect_chain(size_t sample, const char *expected)
{
	const struct op_profile *profile = made.profile;
	op_auto(op_buffer) struct op_buffer text = { 0 };

	for (uint32_t id = op_sample_leaf(profile, &profile->samples.items[sample])->line; id;) {
		const struct op_profile_line *line = &profile->lines.items[id];

		op_buffer_printf(&text, "%s@%s:%u ", profile->functions.items[line->function].name,
				 line->file, line->line);
		id = line->caller;
	}
	assert_string_equal(op_buffer_as_text(&text), expected);
}

TEST(lines_and_inline_chains)
{
	static const uint8_t lines[] = { 0, 10, 5, 11 };
	op_auto(op_buffer) struct op_buffer scopes = { 0 };
	struct op_scope_range last = { 0 };
	struct op_place_info place = {
		DEMO, 0x110, 2, { { "inner", "b.h", 3, 1, 0 }, { "", "a.c", 20, 18, 0 } }
	};

	op_place_info_put(&made.names, &place);
	op_method_put(&made.code, &(struct op_method){ 1, "LA;f()V", "A.java", 0, { lines, 4 } });
	op_method_put(&made.code, &(struct op_method){ 2, "LB;g()V", "B.java", 0, { lines, 4 } });
	op_scopes_put(&scopes, &last, 8, (struct op_scope[]){ { 0, 6 } }, 1);
	op_scopes_put(&scopes, &last, 16, (struct op_scope[]){ { 0, 6 }, { 1, 2 } }, 2);
	op_code_put(&made.code, &(struct op_code){ .id = 1,
						   .address = 0x9000,
						   .size = 32,
						   .name = "LA;f()V",
						   .methods = { (const uint8_t *)"\1\2", 2 },
						   .scopes = op_buffer_bytes(&scopes) });
	add_samples(1, DEMO, 0x110);
	add_frames(1, OP_FRAME_CODE, 1, 7);
	add_frames(1, OP_FRAME_CODE, 1, 8);
	add_frames(1, OP_FRAME_CODE, 1, 16);
	add_frames(1, OP_FRAME_METHOD, 2, 5);
	const struct op_profile *profile = load(OP_LOAD_LINES);
	expect_chain(0, "inner@b.h:3 crunch@a.c:20 ");
	expect_chain(1, "LA;f()V@A.java:11 ");
	expect_chain(2, "LB;g()V@B.java:10 LA;f()V@A.java:11 ");
	expect_chain(3, "");
	expect_chain(4, "LB;g()V@B.java:11 ");
	assert_int_equal(op_sample_leaf(profile, &profile->samples.items[0])->address, 0x401110);
	assert_int_equal(op_sample_leaf(profile, &profile->samples.items[2])->address, 0x9008);
}

TEST(stacks_times_cpus_and_labels_are_kept_on_request)
{
	const struct op_frame stack[] = { { OP_FRAME_ADDRESS, LIBRARY, 0x100 },
					  { OP_FRAME_ADDRESS, DEMO, 0x120 } };

	made.sample.labels = &(struct op_label){ "state", "running" };
	made.sample.label_count = 1;
	made.sample.time = 1500 * OP_MILLISECOND;
	add_stacks(2, stack, 2);
	made.sample.time = 3 * OP_SECOND;
	add_stacks(1, stack, 2);
	made.sample.cpu = 3;
	add_stacks(1, stack, 1);
	assert_int_equal(load(0)->samples.count, 1);
	assert_int_equal(load(OP_LOAD_CPUS)->contexts.items[2].cpu, 3);
	const struct op_profile *profile = load_with(
		(struct op_load_options){ .detail = OP_LOAD_STACKS, .time_step = OP_SECOND });
	assert_int_equal(profile->samples.count, 3);
	const struct op_profile_sample *first = profile->samples.items;
	const struct op_profile_node *leaf = &profile->nodes.items[first->node];
	assert_string_equal(function_at(leaf->location), "mix");
	assert_string_equal(function_at(profile->nodes.items[leaf->parent].location), "crunch");
	assert_int_equal(first->count, 2);
	assert_int_equal(first[0].time, 100 * OP_SECOND);
	assert_int_equal(first[1].time, 102 * OP_SECOND);
	assert_string_equal(profile->labels.items[profile->contexts.items[1].labels].label.value,
			    "running");
}

TEST(a_thread_has_its_last_name)
{
	add_samples(1, DEMO, 0x100);
	made.sample.thread.tid = 43;
	add_samples(1, DEMO, 0x100);
	flush_to(NULL);
	op_sample_writer_rename(made.writer, &(struct op_thread_info){ 43, 7, "worker" });
	assert_int_equal(load(0)->samples.count, 1);
	const struct op_profile *profile = load(OP_LOAD_THREADS);
	assert_int_equal(profile->samples.count, 2);
	assert_string_equal(profile->threads.items[1].info.name, "demo");
	assert_string_equal(profile->threads.items[2].info.name, "worker");
}

TEST(slices_with_their_own_ids_rates_and_denominators_add_up)
{
	add_samples(10, DEMO, 0x100);
	flush_to(OP_SHARED_SAMPLE_FILE);
	op_sample_writer_restart(made.writer);
	add_samples(20, DEMO, 0x100);
	op_progress_put(&made.info, &(struct op_progress){ 3 * OP_SECOND, 5, 30, 1, 0, 0 });
	begin_slice(OP_CURRENT_SESSION, 4 * (uint64_t)PERIOD);
	add_image(LIBRARY, OP_IMAGE_FILE, "/opt/demo");
	add_symbol(LIBRARY, 0x500, 8, "crunch");
	op_property_put(&made.info, OP_PROPERTY_DENOMINATOR, "2");
	op_progress_put(&made.info, &(struct op_progress){ 2 * OP_SECOND, 6, 6, 2, 0, 0 });
	add_samples(6, LIBRARY, 0x500);
	const struct op_profile *profile = load(0);
	assert_int_equal(amount("crunch"), 10 + 20 + 6 * 4 / 2);
	assert_int_equal(op_profile_sample_count(profile), 10 + 20 + 6 / 2);
	assert_int_equal(profile->events.count, 1 + 1);
	assert_int_equal(profile->functions.count, 1 + 1);
	assert_int_equal(profile->processes.count, 1 + 1);
	assert_int_equal(profile->recording.elapsed, 3 * OP_SECOND);
	assert_int_equal(profile->recording.cpu_time, 11);
	assert_int_equal(profile->recording.lost_samples, 3);
}

TEST(a_varying_period_is_shown_by_its_mean)
{
	begin_slice(OP_CURRENT_SESSION, 0);
	made.sample.weight = 100;
	add_samples(5, DEMO, 0x100);
	made.sample.weight = 400;
	add_samples(5, LIBRARY, 0x100);
	load(0);
	assert_int_equal(amount("crunch"), 2);
	assert_int_equal(amount("mix"), 8);
}

TEST(what_was_never_stored_is_unknown)
{
	add_code(1, 0x7f0000, "LA;run()V", 0);
	add_frames(1, OP_FRAME_CODE, 1, 0x40);
	add_frames(2, OP_FRAME_CODE, 2, 0);
	add_frames(4, OP_FRAME_METHOD, 1, 0);
	add_samples(8, 99, 0x100);
	made.sample.event = 2;
	add_samples(16, DEMO, 0x100);
	load(0);
	assert_int_equal(amount("[unknown]"), 15);
	assert_int_equal(amount("crunch"), 0);
	assert_true(warned("4 sampled addresses"));
	assert_true(warned("16 samples whose event"));
}

TEST(a_damaged_chunk_costs_only_itself)
{
	add_samples(3, DEMO, 0x100);
	flush_to(NULL);
	off_t second = size_of(OWN_SAMPLES);
	add_samples(5, LIBRARY, 0x100);
	flush_to(NULL);
	add_samples(7, DEMO, 0x100);
	add_samples(11, LIBRARY, 0x100);
	flush_to(NULL);
	spoil(OWN_SAMPLES, second + OP_CHUNK_HEADER_SIZE + 2);
	load(OP_LOAD_STACKS);
	assert_int_equal(amount("crunch"), 10);
	assert_int_equal(amount("[unknown]"), 11);
	assert_true(warned(OWN_SAMPLES " is damaged"));
}

TEST(generated_code_is_named_without_the_info_and_names_files)
{
	add_code(1, 0x7f0000, "LA;run()V", 0);
	add_frames(3, OP_FRAME_CODE, 1, 0);
	add_samples(2, DEMO, 0x100);
	flush_to(NULL);
	assert_int_equal(unlinkat(made.slice, OP_NAMES_FILE, 0), 0);
	load(0);
	assert_int_equal(amount("/opt/demo"), 2);
	assert_true(warned(OP_NAMES_FILE));
	spoil(OP_INFO_FILE, OP_FILE_HEADER_SIZE + OP_CHUNK_HEADER_SIZE + 2);
	load(0);
	assert_int_equal(amount("LA;run()V"), 3);
	assert_true(warned(OP_INFO_FILE " is damaged"));
}

TEST(a_cut_file_is_no_news_while_it_is_being_written)
{
	int lock;

	add_samples(3, DEMO, 0x100);
	flush_to(NULL);
	add_samples(5, DEMO, 0x100);
	end_process();
	op_auto_close int fd = openat(made.slice, OWN_SAMPLES, O_WRONLY);
	assert_int_equal(ftruncate(fd, size_of(OWN_SAMPLES) - 1), 0);
	expect_success(op_session_lock(made.directory, &lock));
	assert_int_equal(load(0)->warnings.count, 0);
	close(lock);
	load(0);
	assert_true(warned("cut short"));
	assert_int_equal(amount("crunch"), 3);
}

TEST(sessions_are_chosen_by_the_specification)
{
	op_auto(op_spec) struct op_spec spec = { 0 };
	struct op_load_options options = { .session_dir = made.directory, .spec = &spec };
	struct op_profile *profile;

	add_samples(1, DEMO, 0x100);
	begin_slice("saved", PERIOD);
	add_samples(2, DEMO, 0x100);
	expect_success(op_spec_parse(&spec, (const char *[]){ "session:saved,saved", NULL }));
	load_with(options);
	assert_int_equal(amount("crunch"), 2);
	expect_success(op_spec_parse(&spec, (const char *[]){ "session:current", NULL }));
	load_with(options);
	assert_int_equal(amount("crunch"), 3);
	expect_success(op_spec_parse(&spec, (const char *[]){ "session:typo", NULL }));
	expect_error(op_profile_load(&options, &profile), "session:current, session:saved");
	expect_error(op_spec_parse(&spec, (const char *[]){ "session:", NULL }), "needs a value");
	expect_error(op_spec_parse(&spec, (const char *[]){ "sesion:a", NULL }), "session:LIST");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_SLICE(nothing_takes_a_neighbours_name),
		IN_SLICE(compilations_of_a_method_are_one_function),
		IN_SLICE(lines_and_inline_chains),
		IN_SLICE(stacks_times_cpus_and_labels_are_kept_on_request),
		IN_SLICE(a_thread_has_its_last_name),
		IN_SLICE(slices_with_their_own_ids_rates_and_denominators_add_up),
		IN_SLICE(a_varying_period_is_shown_by_its_mean),
		IN_SLICE(what_was_never_stored_is_unknown),
		IN_SLICE(a_damaged_chunk_costs_only_itself),
		IN_SLICE(generated_code_is_named_without_the_info_and_names_files),
		IN_SLICE(a_cut_file_is_no_news_while_it_is_being_written),
		IN_SLICE(sessions_are_chosen_by_the_specification),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
