// Builds slices with the real writers, for tests of the profile model and the reports.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "libop/base/chunk_writer.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/session/layout.h"
#include "libop/session/sample_writer.h"
#include "libop/session/scopes.h"
#include "pp/model/load.h"

enum { PERIOD = 1000000, DEMO = 1, LIBRARY, ANONYMOUS, KERNEL };

static struct {
	char directory[32];
	int slice; // the one being written
	unsigned slices;
	struct op_buffer info;
	struct op_buffer names;
	struct op_buffer code;
	struct op_process_info process;
	struct op_sample_writer *writer;
	struct op_sample sample; // what add_samples() starts from
	struct op_profile *profile;
} made;

static inline void expect_success(struct op_error *error)
{
	if (error)
		fail_msg("%s", error->message);
}

// Frees the error.
static inline void expect_error(struct op_error *error, const char *words)
{
	if (!error || !strstr(error->message, words))
		fail_msg("expected '%s', got '%s'", words, error ? error->message : "success");
	op_error_free(error);
}

static inline void append(const char *name, enum op_file_kind kind, struct op_buffer *records)
{
	op_auto(op_chunk_writer) struct op_chunk_writer writer = { 0 };

	if (records->size)
		expect_success(op_chunk_writer_append(&writer, made.slice, name, kind, records));
}

// Writes all that is pending, with the samples in this file, or with NULL in the process's own.
static inline void flush_to(const char *sample_file)
{
	op_auto_free char *own = op_process_file_name(&made.process.id, OP_SAMPLE_SUFFIX);
	op_auto_free char *code = op_process_file_name(&made.process.id, OP_CODE_SUFFIX);
	op_auto(op_buffer) struct op_buffer records = { 0 };

	append(OP_INFO_FILE, OP_FILE_INFO, &made.info);
	append(OP_NAMES_FILE, OP_FILE_NAMES, &made.names);
	append(code, OP_FILE_CODE, &made.code);
	if (made.writer)
		op_sample_writer_drain(made.writer, &records);
	append(sample_file ?: own, OP_FILE_SAMPLES, &records);
}

static inline void end_process(void)
{
	flush_to(NULL);
	if (made.writer)
		op_sample_writer_free(op_take(&made.writer));
}

static inline void begin_process(uint32_t tgid, uint32_t executable, const char *comm)
{
	end_process();
	made.process = (struct op_process_info){ { 7, tgid, 0 }, 1, executable, comm, "", "" };
	made.writer = op_sample_writer_new(&made.process);
	made.sample.thread = (struct op_thread_info){ tgid, 7, comm };
}

static inline void add_event(uint32_t id, const char *name, uint64_t period, uint32_t flags)
{
	op_event_info_put(&made.info,
			  &(struct op_event_info){ id, name, "Some ticks", OP_UNIT_NANOSECONDS,
						   flags, period, 0, 0, "" });
}

static inline void add_image(uint32_t id, enum op_image_kind kind, const char *path)
{
	struct op_image_info image = { .id = id, .kind = kind, .path = path };

	if (kind == OP_IMAGE_ANONYMOUS) {
		image.start = 0x7f0000;
		image.end = 0x7f1000;
		image.tgid = 42;
	}
	op_image_info_put(&made.info, &image);
}

static inline void add_symbol(uint32_t image, uint64_t offset, uint64_t size, const char *name)
{
	op_symbol_info_put(&made.names, &(struct op_symbol_info){ .image = image,
								  .offset = offset,
								  .size = size,
								  .name = name,
								  .file = "",
								  .kind = OP_SYMBOL_NATIVE });
}

// Event 1 is "ticks". Process 42 runs DEMO, where crunch is at 0x100; LIBRARY has mix at 0x100.
static inline void begin_slice(const char *session, uint64_t period)
{
	op_auto_free char *name = op_slice_name(++made.slices * OP_SECOND);
	op_auto_free char *path = op_format("%s/samples/%s/%s", made.directory, session, name);

	end_process();
	op_descriptor_cleanup(&made.slice);
	expect_success(op_make_directories(path, 0700));
	expect_success(op_open_directory(AT_FDCWD, path, &made.slice));
	op_property_put(&made.info, OP_PROPERTY_CPU_NAME, "Abacus");
	op_property_put(&made.info, OP_PROPERTY_CPU_MHZ, "2593.906");
	op_clock_anchor_put(&made.info, &(struct op_clock_anchor){ OP_SECOND, 100 * OP_SECOND });
	add_event(1, "ticks", period, OP_EVENT_SAMPLED);
	add_image(DEMO, OP_IMAGE_FILE, "/opt/demo");
	add_image(LIBRARY, OP_IMAGE_FILE, "/opt/libmix.so");
	add_image(ANONYMOUS, OP_IMAGE_ANONYMOUS, "anon");
	add_image(KERNEL, OP_IMAGE_KERNEL, "/no-vmlinux");
	op_segment_info_put(&made.names, &(struct op_segment_info){ DEMO, 0, 0x1000, 0x401000 });
	add_symbol(DEMO, 0x100, 0x100, "crunch");
	add_symbol(LIBRARY, 0x100, 0x100, "mix");
	made.sample = (struct op_sample){ .event = 1, .weight = period, .count = 1 };
	begin_process(42, DEMO, "demo");
}

static inline void add_stacks(unsigned count, const struct op_frame *frames, size_t depth)
{
	struct op_sample sample = made.sample;

	sample.frames = frames;
	sample.depth = depth;
	while (count--)
		op_sample_writer_add(made.writer, &sample);
}

static inline void add_frames(unsigned count, enum op_frame_kind kind, uint32_t owner,
			      uint64_t offset)
{
	add_stacks(count, &(struct op_frame){ kind, owner, offset }, 1);
}

static inline void add_samples(unsigned count, uint32_t image, uint64_t offset)
{
	add_frames(count, OP_FRAME_ADDRESS, image, offset);
}

static inline struct op_profile *load_with(struct op_load_options options)
{
	flush_to(NULL);
	op_profile_cleanup(&made.profile);
	made.profile = NULL;
	options.session_dir = made.directory;
	expect_success(op_profile_load(&options, &made.profile));
	return made.profile;
}

static inline struct op_profile *load(unsigned detail)
{
	return load_with((struct op_load_options){ .detail = detail });
}

static inline int make_directory(void **state)
{
	(void)state;
	memset(&made, 0, sizeof(made));
	made.slice = -1;
	memcpy(made.directory, "/tmp/op-slice-XXXXXX", sizeof("/tmp/op-slice-XXXXXX"));
	if (!mkdtemp(made.directory))
		return -1;
	begin_slice(OP_CURRENT_SESSION, PERIOD);
	return 0;
}

static inline int remove_directory(void **state)
{
	(void)state;
	end_process();
	op_descriptor_cleanup(&made.slice);
	op_profile_cleanup(&made.profile);
	op_buffer_cleanup(&made.info);
	op_buffer_cleanup(&made.names);
	op_buffer_cleanup(&made.code);
	expect_success(op_remove_tree(AT_FDCWD, made.directory));
	return 0;
}

#define TEST(name) static void name(void **state __attribute__((unused)))
#define IN_SLICE(name) cmocka_unit_test_setup_teardown(name, make_directory, remove_directory)
