#include "pp/jitconv/convert.h"

#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include "libop/base/activity.h"
#include "libop/base/chunk_reader.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/session/info.h"
#include "libop/session/layout.h"
#include "pp/jitconv/writer.h"

static uint16_t machine_named(const char *arch)
{
	if (op_equal(arch, "x86_64"))
		return EM_X86_64;
	return op_equal(arch, "aarch64") ? EM_AARCH64 : EM_NONE;
}

// EM_NONE if the slice does not say, so that nothing disassembles its code for the wrong CPU.
static uint16_t slice_machine(const char *slice)
{
	op_auto(op_chunk_reader) struct op_chunk_reader reader = { 0 };
	op_auto_free char *path = op_format("%s/" OP_INFO_FILE, slice);
	op_auto_close int fd = -1;
	op_auto(op_error) struct op_error *error = op_open_regular(AT_FDCWD, path, 0, &fd, NULL);
	struct op_property property;
	struct op_record record;
	uint16_t machine = EM_NONE;

	if (!error)
		error = op_chunk_reader_init(&reader, fd, path, OP_FILE_INFO);
	while (!error && op_chunk_reader_record(&reader, &record)) {
		if (record.type == OP_RECORD_PROPERTY &&
		    op_property_get(record.fields, &property) &&
		    op_equal(property.key, OP_PROPERTY_ARCH))
			machine = machine_named(property.value);
	}
	return machine;
}

static char *object_path_for(const char *code_path)
{
	return op_format("%.*s" OP_JIT_OBJECT_SUFFIX,
			 (int)(strlen(code_path) - strlen(OP_CODE_SUFFIX)), code_path);
}

// The object's descriptor if it is up to date or has outlived its code file, else -1.
static int open_current(const char *code_path, const char *object_path)
{
	op_auto_close int fd = -1;
	op_auto(op_error) struct op_error *error =
		op_open_regular(AT_FDCWD, object_path, 0, &fd, NULL);
	struct stat status;

	if (error || (!stat(code_path, &status) && !op_jo_covers(fd, status.st_size)))
		return -1;
	return op_take_fd(&fd);
}

static struct op_error *write_object(struct op_code_file *file, uint16_t machine, int fd,
				     struct op_error **warning)
{
	OP_TRY(op_jo_write(file, machine, fd, warning));
	if (file->damage) {
		op_error_free(*warning);
		*warning = op_take(&file->damage);
	}
	return NULL;
}

// The object is as private as the code file that it repeats.
static struct op_error *replace_object(struct op_code_file *file, uint16_t machine,
				       const char *path, mode_t mode, struct op_error **warning)
{
	op_auto_free char *temporary = op_format("%s.XXXXXX", path);
	op_auto_close int fd = mkostemp(temporary, O_CLOEXEC);

	if (fd < 0)
		return op_error_sys(errno, "cannot write %s", path);

	struct op_error *error =
		op_error_context(write_object(file, machine, fd, warning), "cannot write %s", path);

	if (!error && (fchmod(fd, mode & 0666) || rename(temporary, path)))
		error = op_error_sys(errno, "cannot write %s", path);
	if (error)
		unlink(temporary);
	return error;
}

static void report_warning(const struct op_jo_observer *observer, struct op_error *warning)
{
	if (warning && observer->warn)
		observer->warn(warning);
	else
		op_error_free(warning);
}

static struct op_error *convert_file(const char *code_path, uint16_t machine,
				     const struct op_jo_observer *observer)
{
	op_auto(op_code_file) struct op_code_file file = { 0 };
	op_auto_free char *object_path = object_path_for(code_path);
	op_auto_close int current = open_current(code_path, object_path);
	op_auto(op_error) struct op_error *warning = NULL;
	struct stat status;

	if (current < 0) {
		// Nothing of such a file is whole, which is damage like any other.
		warning = op_code_file_read(&file, AT_FDCWD, code_path);
		if (warning && warning->code == EACCES)
			return op_take(&warning);
		if (warning || stat(code_path, &status)) {
			report_warning(observer, op_take(&warning));
			return NULL;
		}
		OP_TRY(replace_object(&file, machine, object_path, status.st_mode, &warning));
		report_warning(observer, op_take(&warning));
	}
	if (observer->done)
		observer->done(object_path, current < 0);
	return NULL;
}

struct op_error *op_jo_convert_slice(const char *slice, const struct op_jo_observer *observer)
{
	op_auto(op_strings) op_strings names = { 0 };
	uint16_t machine = slice_machine(slice);
	op_auto_close int dir = -1;
	struct op_error *first = NULL;

	// Retention would take an unfinished object for someone else's file, and keep it for ever.
	OP_TRY(op_slice_pin(slice, &dir));
	OP_TRY(op_list_directory(AT_FDCWD, slice, &names));
	op_auto(op_activity) struct op_activity converting = { .total = names.count };
	op_activity_begin(&converting);
	op_vector_each(name, &names) {
		op_activity_reach(&converting, name - names.items);
		if (!op_has_suffix(*name, OP_CODE_SUFFIX))
			continue;

		op_auto_free char *path = op_format("%s/%s", slice, *name);
		struct op_error *error = convert_file(path, machine, observer);

		if (first)
			report_warning(observer, error);
		else
			first = error;
	}
	return first;
}

static struct op_error *convert_in_memory(const char *slice, const char *code_path,
					  struct op_jo **object, struct op_error **warning)
{
	op_auto(op_code_file) struct op_code_file file = { 0 };
	op_auto_close int fd = memfd_create("opscope" OP_JIT_OBJECT_SUFFIX, MFD_CLOEXEC);

	if (fd < 0)
		return op_error_sys(errno, "cannot convert %s", code_path);
	OP_TRY(op_code_file_read(&file, AT_FDCWD, code_path));
	OP_TRY(op_error_context(write_object(&file, slice_machine(slice), fd, warning),
				"cannot convert %s", code_path));
	return op_jo_open(fd, code_path, object);
}

struct op_error *op_jo_open_process(const char *slice, const struct op_process_id *process,
				    struct op_jo **object, struct op_error **warning)
{
	op_auto_free char *name = op_process_file_name(process, OP_CODE_SUFFIX);
	op_auto_free char *code_path = op_format("%s/%s", slice, name);
	op_auto_free char *object_path = object_path_for(code_path);
	op_auto_close int fd = open_current(code_path, object_path);

	if (fd >= 0) {
		op_auto(op_error) struct op_error *error = op_jo_open(fd, object_path, object);

		if (!error)
			return NULL;
	}
	return convert_in_memory(slice, code_path, object, warning);
}
