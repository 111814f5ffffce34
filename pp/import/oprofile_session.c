#include "pp/import/oprofile_session.h"

#include <errno.h>
#include <inttypes.h>

#include "libop/base/activity.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/map.h"
#include "libop/base/text.h"
#include "libop/session/layout.h"
#include "pp/import/oprofile_facts.h"
#include "pp/import/oprofile_images.h"
#include "pp/import/oprofile_jit.h"

struct session {
	struct op_import *import;
	const char *path;
	OP_VECTOR(struct op_oprofile_file) files;
	op_strings jit_objects; // their paths below the session
	struct op_slice_writer out;
	struct op_oprofile_images images;
	struct op_intern events;
	uint64_t samples;

	// Of the process that is being written:
	struct op_intern jit_names;
	OP_VECTOR(struct op_oprofile_jit *) jits; // by the name's id - 1; NULL if unreadable
	uint64_t last_code_id;
};

static void forget_process(struct session *session)
{
	op_vector_each(jit, &session->jits)
		op_oprofile_jit_free(*jit);
	op_vector_cleanup(&session->jits);
	op_intern_cleanup(&session->jit_names);
	session->last_code_id = 0;
}

static void session_cleanup(struct session *session)
{
	forget_process(session);
	op_vector_each(file, &session->files)
		op_oprofile_file_cleanup(file);
	op_vector_cleanup(&session->files);
	op_strings_cleanup(&session->jit_objects);
	op_oprofile_images_cleanup(&session->images);
	op_slice_writer_cleanup(&session->out);
	op_intern_cleanup(&session->events);
}

static struct op_error *read_file(struct session *session, const char *path)
{
	op_auto(op_oprofile_file) struct op_oprofile_file file = { 0 };
	op_auto(op_buffer) struct op_buffer contents = { 0 };

	OP_TRY(op_error_context(op_oprofile_parse_path(&file, path + strlen(session->path) + 1),
				"%s", path));
	OP_TRY(op_read_file(AT_FDCWD, path, OP_OPROFILE_FILE_LIMIT, &contents));
	OP_TRY(op_error_context(op_oprofile_parse_contents(&file, op_buffer_bytes(&contents)), "%s",
				path));
	if (file.counts.count) {
		op_vector_push(&session->files, file);
		file = (struct op_oprofile_file){ 0 };
	}
	return NULL;
}

// Links to directories are not followed, so the longest path bounds the depth.
static struct op_error *scan(struct session *session, const char *path)
{
	op_auto(op_strings) op_strings names = { 0 };
	struct stat status;

	if (lstat(path, &status))
		return op_error_sys(errno, "cannot read %s", path);
	if (!S_ISDIR(status.st_mode) && op_has_suffix(path, OP_JIT_OBJECT_SUFFIX)) {
		op_vector_push(&session->jit_objects, op_strdup(path + strlen(session->path) + 1));
		return NULL;
	}
	if (!S_ISDIR(status.st_mode)) {
		session->images.recorded =
			OP_MIN(session->images.recorded, op_from_timespec(status.st_mtim));
		return read_file(session, path);
	}
	OP_TRY(op_list_directory(AT_FDCWD, path, &names));
	op_vector_each(name, &names) {
		op_auto_free char *child = op_format("%s/%s", path, *name);

		op_import_warn(session->import,
			       op_error_context(scan(session, child), "skipped a file"));
	}
	return NULL;
}

static struct op_error *scan_session(struct session *session)
{
	static const char *const tops[] = { "{root}", "{kern}" };

	for (size_t i = 0; i < OP_LENGTH(tops); i++) {
		op_auto_free char *path = op_format("%s/%s", session->path, tops[i]);
		op_auto(op_error) struct op_error *error = scan(session, path);

		if (error && error->code != ENOENT)
			return op_take(&error);
	}
	return NULL;
}

// Generated code belongs to one process, which its range names even if nothing was separated.
static uint32_t tgid_of(const struct op_oprofile_file *file)
{
	if (file->tgid != OP_OPROFILE_ALL)
		return file->tgid;
	return file->image.tgid ?: file->callee.tgid;
}

static int compare_processes(const void *left, const void *right)
{
	const struct op_oprofile_file *a = left;
	const struct op_oprofile_file *b = right;

	return strcmp(a->application.path, b->application.path) ?:
								  OP_COMPARE(tgid_of(a), tgid_of(b));
}

static void begin_process(struct session *session, const struct op_oprofile_file *file)
{
	const char *path = file->application.path;
	// There are no start times. This tells applications apart, and alike in every session.
	struct op_process_info process = {
		.id = { .tgid = tgid_of(file), .start = op_hash(path, strlen(path)) >> 1 },
		.executable = op_oprofile_image_id(&session->images, file, &file->application),
		.comm = op_basename(path),
	};

	forget_process(session);
	op_slice_writer_begin_process(&session->out, &process);
}

static struct op_error *open_jit(struct session *session, const char *name,
				 struct op_oprofile_jit **jit)
{
	op_vector_each(found, &session->jit_objects) {
		struct op_error *warning = NULL;
		struct op_elf *elf;

		if (!op_has_suffix(*found, name))
			continue;
		op_auto_free char *path = op_format("%s/%s", session->path, *found);
		OP_TRY(op_elf_open(path, &elf));
		op_oprofile_put_arch(&session->out.info, op_elf_machine(elf));
		OP_TRY(op_oprofile_jit_open(elf, jit, &warning));
		op_import_warn(session->import, warning);
		break;
	}
	return NULL;
}

// The .jo that names an image, or NULL.
static struct op_oprofile_jit *jit_of(struct session *session,
				      const struct op_oprofile_image *image)
{
	if (!image->anonymous)
		return NULL;
	op_auto_free char *name =
		op_format("/{anon:%s}/%" PRIu32 OP_JIT_OBJECT_SUFFIX, image->path, image->tgid);
	uint32_t id = op_intern_add(&session->jit_names, name, strlen(name));
	if (id > session->jits.count) {
		struct op_oprofile_jit *jit = NULL;

		op_import_warn(session->import,
			       op_error_context(open_jit(session, name, &jit), "skipped a file"));
		op_vector_push(&session->jits, jit);
	}
	return session->jits.items[id - 1];
}

// One side of a file: its image, or its callee.
struct side {
	uint32_t image;
	uint64_t start;
	struct op_oprofile_jit *jit;
};

static struct side side_of(struct session *session, const struct op_oprofile_file *file,
			   const struct op_oprofile_image *image)
{
	return (struct side){ op_oprofile_image_id(&session->images, file, image), image->start,
			      jit_of(session, image) };
}

static struct op_frame frame_at(struct session *session, const struct side *side, uint64_t key)
{
	struct op_frame frame;

	if (side->jit && op_oprofile_jit_frame(side->jit, side->start + key, &session->last_code_id,
					       &session->out.code, &frame))
		return frame;
	return op_oprofile_frame(&session->images, side->image, key);
}

static uint32_t event_of(struct session *session, const struct op_oprofile_file *file)
{
	op_auto_free char *key =
		op_format("%s.%" PRIu32 ".%" PRIu32, file->event, file->period, file->unit_mask);
	size_t known = op_intern_count(&session->events);
	uint32_t id = op_intern_add(&session->events, key, strlen(key));

	if (id > known)
		op_oprofile_put_event(&session->out.info, id, file);
	return id;
}

static void convert_file(struct session *session, const struct op_oprofile_file *file)
{
	struct side own = side_of(session, file, &file->image);
	struct side callee = file->callee.path ? side_of(session, file, &file->callee) : own;
	// Where the kernel interrupted user code, the caller's key is no return address.
	bool returns = file->image.kernel || !file->callee.kernel;
	struct op_frame frames[2];
	struct op_sample sample = {
		.event = event_of(session, file),
		.thread.tid = file->tid == OP_OPROFILE_ALL ? 0 : file->tid,
		.cpu = file->cpu == OP_OPROFILE_ALL ? OP_NO_CPU : file->cpu,
		.end = OP_END_LEAF_ONLY,
		.frames = frames,
		.depth = 1,
	};

	op_vector_each(entry, &file->counts) {
		uint32_t caller = entry->key >> 32;

		sample.count = entry->count;
		sample.weight = sample.count * (file->period ?: 1);
		if (file->callee.path) {
			frames[0] = frame_at(session, &callee, (uint32_t)entry->key);
			frames[1] = frame_at(session, &own, caller - (returns && caller));
			op_slice_writer_add_arc(&session->out, &sample);
		} else {
			frames[0] = frame_at(session, &own, entry->key);
			op_slice_writer_add_sample(&session->out, &sample);
			session->samples += entry->count;
		}
	}
}

static void put_separation(struct session *session)
{
	bool threads = false;
	bool cpus = false;

	op_vector_each(file, &session->files) {
		threads |= file->tid != OP_OPROFILE_ALL;
		cpus |= file->cpu != OP_OPROFILE_ALL;
	}
	op_property_put(&session->out.info, OP_PROPERTY_SEPARATE,
			threads ? (cpus ? "thread,cpu" : "thread") : (cpus ? "cpu" : ""));
}

struct op_error *op_oprofile_convert_session(struct op_import *import, const char *from,
					     const char *to)
{
	op_auto(session) struct session session = {
		.import = import,
		.path = from,
		.images = { .import = import, .out = &session.out, .recorded = op_wall_clock() },
	};

	OP_TRY(scan_session(&session));
	if (!session.files.count)
		return NULL;
	OP_TRY(op_slice_writer_open(&session.out, to, session.images.recorded, OP_IMPORT_PRODUCER));
	op_oprofile_put_cpu(&session.out.info, session.files.items);
	put_separation(&session);
	op_vector_each(file, &session.files)
		op_oprofile_images_learn(&session.images, file);
	op_vector_sort(&session.files, compare_processes);
	op_auto(op_activity) struct op_activity converting = { .total = session.files.count };
	op_activity_begin(&converting);
	op_vector_each(file, &session.files) {
		if (file == session.files.items || compare_processes(file - 1, file))
			begin_process(&session, file);
		convert_file(&session, file);
		converting.done++;
	}
	op_oprofile_images_store(&session.images);
	op_import_warn(import, op_oprofile_put_losses(&session.out.info, from, session.samples));
	OP_TRY(op_slice_writer_finish(&session.out));
	op_vector_push(&import->sessions, ((struct op_imported_session){ op_strdup(op_basename(to)),
									 session.samples }));
	return NULL;
}
