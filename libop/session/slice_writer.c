#include "libop/session/slice_writer.h"

#include "libop/base/file.h"
#include "libop/session/info.h"
#include "libop/session/layout.h"

enum { CHUNK_BYTES = 1 << 20 };

struct op_error *op_slice_writer_open(struct op_slice_writer *writer, const char *session_path,
				      uint64_t wall_time, const char *producer)
{
	op_auto_free char *name = op_slice_name(wall_time);
	op_auto_free char *version = op_format("%s %s", producer, PACKAGE_VERSION);

	writer->dir = -1;
	writer->path = op_format("%s/%s", session_path, name);
	OP_TRY(op_make_directories(writer->path, 0777));
	OP_TRY(op_open_directory(AT_FDCWD, writer->path, &writer->dir));
	op_clock_anchor_put(&writer->info, &(struct op_clock_anchor){ .wall_time = wall_time });
	op_property_put(&writer->info, OP_PROPERTY_PRODUCER, version);
	return NULL;
}

static void store(struct op_slice_writer *writer, const char *name, enum op_file_kind kind,
		  struct op_buffer *records)
{
	if (records->failed)
		op_out_of_memory();
	if (!writer->error)
		writer->error =
			op_chunk_writer_append(&writer->chunks, writer->dir, name, kind, records);
	op_buffer_clear(records);
}

static void store_samples(struct op_slice_writer *writer)
{
	store(writer, OP_SHARED_SAMPLE_FILE, OP_FILE_SAMPLES, &writer->sample_records);
}

static void drain(struct op_slice_writer *writer)
{
	op_sample_writer_drain(writer->samples, &writer->sample_records);
	if (writer->sample_records.size >= CHUNK_BYTES)
		store_samples(writer);
}

static void end_process(struct op_slice_writer *writer)
{
	if (!writer->samples)
		return;
	drain(writer);
	op_sample_writer_free(op_take(&writer->samples));
	if (writer->code.size || writer->code.failed) {
		op_auto_free char *name = op_process_file_name(&writer->process, OP_CODE_SUFFIX);

		store(writer, name, OP_FILE_CODE, &writer->code);
	}
}

void op_slice_writer_begin_process(struct op_slice_writer *writer,
				   const struct op_process_info *process)
{
	end_process(writer);
	writer->process = process->id;
	writer->samples = op_sample_writer_new(process);
}

void op_slice_writer_add_sample(struct op_slice_writer *writer, const struct op_sample *sample)
{
	op_sample_writer_add(writer->samples, sample);
	if (op_sample_writer_is_full(writer->samples))
		drain(writer);
}

void op_slice_writer_add_arc(struct op_slice_writer *writer, const struct op_sample *arc)
{
	op_sample_writer_add_arc(writer->samples, arc);
	if (op_sample_writer_is_full(writer->samples))
		drain(writer);
}

struct op_error *op_slice_writer_finish(struct op_slice_writer *writer)
{
	end_process(writer);
	store_samples(writer);
	store(writer, OP_NAMES_FILE, OP_FILE_NAMES, &writer->names);
	if (writer->calls.size || writer->calls.failed)
		store(writer, OP_CALLS_FILE, OP_FILE_CALLS, &writer->calls);
	store(writer, OP_INFO_FILE, OP_FILE_INFO, &writer->info);
	return op_take(&writer->error);
}

void op_slice_writer_cleanup(struct op_slice_writer *writer)
{
	if (writer->path)
		op_descriptor_cleanup(&writer->dir);
	free(writer->path);
	op_buffer_cleanup(&writer->info);
	op_buffer_cleanup(&writer->names);
	op_buffer_cleanup(&writer->code);
	op_buffer_cleanup(&writer->calls);
	op_buffer_cleanup(&writer->sample_records);
	op_chunk_writer_cleanup(&writer->chunks);
	op_sample_writer_free(writer->samples);
	op_error_free(writer->error);
	*writer = (struct op_slice_writer){ 0 };
}
