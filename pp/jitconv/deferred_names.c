#include "pp/jitconv/deferred_names.h"

#include <errno.h>
#include <stdio.h>

#include "libop/base/chunk_reader.h"
#include "libop/base/chunk_writer.h"
#include "libop/base/file.h"
#include "libop/base/intern.h"
#include "libop/base/map.h"
#include "libop/base/text.h"
#include "libop/image/debug_files.h"
#include "libop/image/namer.h"
#include "libop/session/calls.h"
#include "libop/session/layout.h"
#include "libop/session/sample_reader.h"

enum { OPEN_LIMIT = 96 }; // images, of up to three descriptors each

struct binary {
	uint64_t last_use; // 0 while it is closed
	bool missing;
};

struct op_deferred_names {
	struct op_namer *namer;
	struct op_intern identities; // their ids are the namer's
	OP_VECTOR(struct binary) binaries;
	op_u32_vector open;
	uint64_t uses;
};

struct image {
	struct op_image_info info;
	bool named;
	op_u64_vector offsets;
};

struct slice {
	int dir;
	bool deferred;
	struct op_intern kept; // the records that images point into
	OP_VECTOR(struct image) images;
	struct op_map indexes; // from an image's id to its index plus 1
	struct op_buffer records;
};

static void slice_cleanup(struct slice *slice)
{
	op_descriptor_cleanup(&slice->dir);
	op_intern_cleanup(&slice->kept);
	op_vector_each(image, &slice->images)
		op_vector_cleanup(&image->offsets);
	op_vector_cleanup(&slice->images);
	op_map_cleanup(&slice->indexes);
	op_buffer_cleanup(&slice->records);
}

struct op_deferred_names *op_deferred_names_new(void)
{
	struct op_deferred_names *names = op_new(struct op_deferred_names);

	names->namer = op_namer_new();
	return names;
}

void op_deferred_names_free(struct op_deferred_names *names)
{
	if (!names)
		return;
	op_namer_free(names->namer);
	op_intern_cleanup(&names->identities);
	op_vector_cleanup(&names->binaries);
	op_vector_cleanup(&names->open);
	free(names);
}

static void warn(const struct op_jo_observer *observer, struct op_error *warning)
{
	if (warning && observer->warn)
		observer->warn(warning);
	else
		op_error_free(warning);
}

static struct image *image_of(struct slice *slice, uint32_t id)
{
	size_t number = op_map_get(&slice->indexes, id);

	return number ? &slice->images.items[number - 1] : NULL;
}

static void want(struct slice *slice, uint32_t id, uint64_t offset)
{
	struct image *image = image_of(slice, id);

	if (image && !image->named)
		op_vector_push(&image->offsets, offset);
}

static void take_info(void *self, const struct op_record *record)
{
	struct slice *slice = self;
	struct op_property property;
	struct image image = { 0 };

	if (record->type == OP_RECORD_PROPERTY && op_property_get(record->fields, &property) &&
	    op_equal(property.key, OP_PROPERTY_NAMING))
		slice->deferred = op_equal(property.value, OP_NAMING_DEFERRED);
	if (record->type != OP_RECORD_IMAGE || !slice->deferred)
		return;
	size_t size = record->fields.left;
	uint32_t copy = op_intern_add(&slice->kept, record->fields.at, size);
	if (op_image_info_get(op_cursor_over(op_intern_get(&slice->kept, copy), size), &image.info))
		op_map_put(&slice->indexes, image.info.id,
			   op_vector_push(&slice->images, image) + 1);
}

// Every record of a names file starts with its image.
static void put_name(struct slice *slice, const struct op_record *record, uint32_t image)
{
	size_t start = op_record_begin(&slice->records, record->type);
	struct op_cursor fields = record->fields;

	op_cursor_varint(&fields);
	op_buffer_varint(&slice->records, image);
	op_buffer_add(&slice->records, fields.at, fields.left);
	op_record_end(&slice->records, start);
}

static void take_name(void *self, const struct op_record *record)
{
	struct op_cursor fields = record->fields;
	struct image *image = image_of(self, op_cursor_varint32(&fields));

	if (image) {
		image->named = true;
		put_name(self, record, image->info.id);
	}
}

static void take_call(void *self, const struct op_record *record)
{
	struct op_call_site sites[2];

	for (size_t i = op_call_record_sites(record, sites); i--;)
		want(self, sites[i].image, sites[i].offset);
}

static void take_frames(void *self, const struct op_sample_table *table)
{
	op_vector_each(frame, &table->frames)
		if (frame->kind == OP_FRAME_ADDRESS)
			want(self, frame->owner, frame->offset);
}

static struct op_error *find_offsets(struct slice *slice)
{
	static const struct op_sample_visitor visitor = { .table_end = take_frames };
	op_auto(op_strings) op_strings files = { 0 };

	OP_TRY(op_list_directory(slice->dir, ".", &files));
	op_vector_each(file, &files) {
		enum op_file_kind kind = op_slice_file_kind(*file);
		op_auto(op_error) struct op_error *damage = NULL; // reports tell of it

		if (kind == OP_FILE_SAMPLES)
			OP_TRY(op_sample_file_read(slice->dir, *file, &visitor, slice, &damage));
		else if (kind == OP_FILE_CALLS)
			OP_TRY(op_records_visit(slice->dir, *file, kind, take_call, slice));
	}
	return NULL;
}

static uint32_t binary_id(struct op_deferred_names *names, struct op_image_info info)
{
	op_auto(op_buffer) struct op_buffer identity = { 0 };

	info.id = 0;
	op_image_info_put(&identity, &info);
	uint32_t id = op_intern_add(&names->identities, identity.data, identity.size);
	op_vector_extend(&names->binaries, id + 1);
	return id;
}

static void keep_open(struct op_deferred_names *names, uint32_t id)
{
	struct binary *binaries = names->binaries.items;
	uint32_t *oldest = names->open.items;

	if (names->open.count < OPEN_LIMIT) {
		op_vector_push(&names->open, id);
		return;
	}
	op_vector_each(other, &names->open)
		if (binaries[*other].last_use < binaries[*oldest].last_use)
			oldest = other;
	op_namer_forget(names->namer, *oldest);
	binaries[*oldest].last_use = 0;
	*oldest = id;
}

static struct op_error *open_binary(struct op_deferred_names *names, uint32_t id,
				    const struct op_image_info *info)
{
	struct op_elf *elf;

	OP_TRY(op_elf_open_recorded(info, NULL, &elf));
	op_debug_attach(elf, &(struct op_debug_search){ .root = -1, .path = info->path });
	// As when sampling: reports can read a distribution's DWARF, which is slow to expand.
	(op_debug_is_installed(elf) ? op_namer_add_symbols : op_namer_add_elf)(names->namer, id,
									       elf);
	keep_open(names, id);
	return NULL;
}

static void drop_repeats(op_u64_vector *offsets)
{
	op_auto(op_map) struct op_map seen = { 0 };
	size_t count = 0;

	op_vector_each(offset, offsets)
		if (!op_map_get(&seen, *offset)) {
			op_map_put(&seen, *offset, 1);
			offsets->items[count++] = *offset;
		}
	offsets->count = count;
}

// An error is a warning.
static struct op_error *name_image(struct op_deferred_names *names, struct slice *slice,
				   struct image *image)
{
	uint32_t id = binary_id(names, image->info);
	struct binary *binary = &names->binaries.items[id];
	op_auto(op_buffer) struct op_buffer found = { 0 };
	struct op_error *error = NULL;
	struct op_record record;

	if (!binary->missing && !binary->last_use)
		error = open_binary(names, id, &image->info);
	binary->missing |= !!error;
	if (binary->missing)
		return op_error_context(error, "cannot store names");
	binary->last_use = ++names->uses;
	drop_repeats(&image->offsets);
	op_namer_restart(names->namer);
	error = op_namer_name(names->namer, id, image->offsets.items, image->offsets.count, &found);
	if (found.failed)
		op_out_of_memory();
	for (struct op_cursor rest = op_cursor_over(found.data, found.size);
	     op_record_next(&rest, &record);)
		put_name(slice, &record, image->info.id);
	return error;
}

static struct op_error *replace_names(struct slice *slice)
{
	op_auto_free char *hidden = op_format("." OP_NAMES_FILE ".%d", getpid());
	op_auto(op_chunk_writer) struct op_chunk_writer writer = { 0 };

	if (slice->records.failed)
		op_out_of_memory();
	unlinkat(slice->dir, hidden, 0);
	struct op_error *error =
		op_chunk_writer_append(&writer, slice->dir, hidden, OP_FILE_NAMES, &slice->records);
	if (!error && renameat(slice->dir, hidden, slice->dir, OP_NAMES_FILE))
		error = op_error_sys(errno, "cannot write " OP_NAMES_FILE);
	if (error)
		unlinkat(slice->dir, hidden, 0);
	return error;
}

struct op_error *op_deferred_names_store(struct op_deferred_names *names, const char *path,
					 const struct op_jo_observer *observer)
{
	op_auto(slice) struct slice slice = { .dir = -1 };

	OP_TRY(op_open_directory(AT_FDCWD, path, &slice.dir));
	op_error_free(op_records_visit(slice.dir, OP_INFO_FILE, OP_FILE_INFO, take_info, &slice));
	if (!slice.deferred)
		return NULL;
	// What cannot be read is made again.
	op_error_free(op_records_visit(slice.dir, OP_NAMES_FILE, OP_FILE_NAMES, take_name, &slice));
	OP_TRY(op_error_context(find_offsets(&slice), "%s", path));
	size_t known = slice.records.size;
	op_vector_each(image, &slice.images)
		if (image->offsets.count)
			warn(observer, name_image(names, &slice, image));
	bool grown = slice.records.size > known;
	if (grown)
		OP_TRY(op_error_context(replace_names(&slice), "%s", path));
	op_auto_free char *file = op_format("%s/" OP_NAMES_FILE, path);
	if (observer->done && (grown || known))
		observer->done(file, grown);
	return NULL;
}
