// The input is a series of records. They are dealt by type into the files of a slice, which is
// loaded and reported.
#include <stdio.h>

#include "libop/base/file.h"
#include "libop/session/layout.h"
#include "libop/session/sample_writer.h"
#include "libop/session/scopes.h"
#include "pp/model/load.h"
#include "pp/report/flat.h"
#include "pp/report/header.h"
#include "pp/report/text_table.h"
#include "tests/fuzz/fuzz.h"

static const struct {
	const char *name;
	enum op_file_kind kind;
	uint32_t first_type;
} files[] = {
	{ "1-1-0.opc", OP_FILE_CODE, OP_RECORD_METHOD },
	{ "1-1-0.ops", OP_FILE_SAMPLES, OP_RECORD_TABLE },
	{ OP_NAMES_FILE, OP_FILE_NAMES, OP_RECORD_SEGMENT },
	{ OP_INFO_FILE, OP_FILE_INFO, 0 },
};

static char directory[] = "/tmp/op-profile-fuzz-XXXXXX";

static void seed_names(struct op_buffer *out)
{
	op_auto(op_buffer) struct op_buffer scopes = { 0 };
	struct op_scope_range last = { 0 };

	op_property_put(out, OP_PROPERTY_SEPARATE, "cpu");
	op_property_put(out, OP_PROPERTY_DENOMINATOR, "3");
	op_clock_anchor_put(out, &(struct op_clock_anchor){ 1, 2 });
	op_event_info_put(out,
			  &(struct op_event_info){ 1, "e", "", 0, OP_EVENT_SAMPLED, 0, 0, 0, "" });
	op_image_info_put(out, &(struct op_image_info){ .id = 1, .path = "/a" });
	op_image_info_put(out,
			  &(struct op_image_info){
				  .id = 2, .kind = OP_IMAGE_ANONYMOUS, .path = "anon", .end = 99 });
	op_progress_put(out, &(struct op_progress){ 9, 1, 1, 1, 1, 1 });
	op_notice_put(out, &(struct op_notice){ 1, 1, "t", "n" });
	op_segment_info_put(out, &(struct op_segment_info){ 1, 0, 64, 100 });
	op_symbol_info_put(out, &(struct op_symbol_info){ 1, 0, 8, "_Z1fv", "a.c", .line = 1 });
	op_place_info_put(out,
			  &(struct op_place_info){
				  1, 4, 2, { { "g", "b.h", 1, 1, 0 }, { "", "a.c", 2, 1, 0 } } });
	op_method_put(out, &(struct op_method){ 1, "LA;f()V", "A.java", 0, { 0 } });
	op_scopes_put(&scopes, &last, 8, (struct op_scope[]){ { 0, 6 }, { 0, 2 } }, 2);
	op_code_put(out, &(struct op_code){ .id = 1,
					    .size = 9,
					    .flags = OP_CODE_LATE,
					    .name = "LA;f()V",
					    .methods = { (const uint8_t *)"\1", 1 },
					    .scopes = op_buffer_bytes(&scopes) });
}

void fuzz_seeds(void)
{
	static const struct op_frame frames[] = {
		{ OP_FRAME_ADDRESS, 1, 4 }, { OP_FRAME_ADDRESS, 1, 9 }, { OP_FRAME_ADDRESS, 2, 4 },
		{ OP_FRAME_CODE, 1, 3 },    { OP_FRAME_METHOD, 1, 3 },	{ OP_FRAME_MARKER, 1, 0 },
	};
	op_auto(op_buffer) struct op_buffer seed = { 0 };
	op_auto(op_sample_writer) struct op_sample_writer *writer =
		op_sample_writer_new(&(struct op_process_info){ { 1, 1, 0 }, 0, 1, "a", "", "" });

	seed_names(&seed);
	for (size_t i = 0; i < OP_LENGTH(frames); i++)
		op_sample_writer_add(writer, &(struct op_sample){ .event = 1,
								  .thread = { 1, 1, "t" },
								  .cpu = (int32_t)i % 2,
								  .time = i * 1000,
								  .weight = 5,
								  .count = 1,
								  .frames = frames + i,
								  .depth = OP_LENGTH(frames) - i });
	op_sample_writer_drain(writer, &seed);
	fuzz_add_seed(seed.data, seed.size);
}

static void remove_directory(void)
{
	op_error_free(op_remove_tree(AT_FDCWD, directory));
}

// The slice's files are links to files in memory, so that a run costs no disk writes.
static const int *slice_files(void)
{
	static int descriptors[OP_LENGTH(files)];
	static bool made;

	if (made)
		return descriptors;
	made = true;
	FUZZ_CHECK(mkdtemp(directory) && !atexit(remove_directory));
	op_auto_free char *name = op_slice_name(0);
	op_auto_free char *slice = op_format("%s/samples/current/%s", directory, name);
	FUZZ_CHECK(!op_make_directories(slice, 0700));
	for (size_t i = 0; i < OP_LENGTH(files); i++) {
		op_auto_free char *path = op_format("%s/%s", slice, files[i].name);

		descriptors[i] = fuzz_file("", 0);
		FUZZ_CHECK(!symlink(fuzz_path(descriptors[i]).text, path));
	}
	return descriptors;
}

static void write_slice(const uint8_t *data, size_t size)
{
	struct op_buffer records[OP_LENGTH(files)] = { 0 };
	struct op_cursor input = op_cursor_over(data, size);
	struct op_record record;

	for (const uint8_t *start = data; op_record_next(&input, &record); start = input.at) {
		size_t i = 0;

		while (record.type < files[i].first_type)
			i++;
		op_buffer_add(&records[i], start, input.at - start);
	}
	for (size_t i = 0; i < OP_LENGTH(files); i++) {
		op_auto_close int fd =
			fuzz_container_file(files[i].kind, records[i].data, records[i].size);

		FUZZ_CHECK(dup2(fd, slice_files()[i]) >= 0);
		op_buffer_cleanup(&records[i]);
	}
}

static void check_links(const struct op_profile *profile)
{
	op_vector_each(sample, &profile->samples)
		FUZZ_CHECK(sample->context && sample->context < profile->contexts.count &&
			   sample->node && sample->node < profile->nodes.count);
	op_each_id(id, &profile->nodes)
		FUZZ_CHECK(profile->nodes.items[id].parent < id &&
			   profile->nodes.items[id].location);
	op_each_id(id, &profile->lines)
		FUZZ_CHECK(profile->lines.items[id].caller < id &&
			   profile->lines.items[id].function);
	op_each_id(id, &profile->symbols)
		FUZZ_CHECK(op_symbol_image(profile, id));
}

static void report(const struct op_profile *profile)
{
	op_auto(op_columns) struct op_columns columns = { 0 };
	op_auto(op_table) struct op_table summary = { 0 };
	op_auto(op_table) struct op_table symbols = { 0 };
	op_auto(op_buffer) struct op_buffer text = { 0 };
	op_auto(op_strings) op_strings lines = { 0 };
	op_auto(op_error) struct op_error *error = op_columns_split(&columns, profile, 0);
	struct op_view_options view = { 0 };

	if (error)
		return;
	op_header_lines(profile, &columns, &lines);
	op_summary_table(&summary, profile, &columns, &view);
	op_text_summary(&text, &summary, true);
	op_symbol_table(&symbols, profile, &columns, &view);
	op_text_listing(&text, &symbols, true);
	FUZZ_CHECK(!memchr(text.data, '\033', text.size));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto(op_profile) struct op_profile *profile = NULL;
	struct op_load_options options = { .session_dir = directory,
					   .detail = size % 128,
					   .time_step = size % 3 * 1000 };

	write_slice(data, size);
	op_auto(op_error) struct op_error *error = op_profile_load(&options, &profile);
	if (!error) {
		check_links(profile);
		report(profile);
	}
	return 0;
}
