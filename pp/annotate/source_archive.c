#include "pp/annotate/source_archive.h"

#include <zip.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/intern.h"
#include "pp/annotate/java_package.h"
#include "pp/annotate/source_lines.h"

enum { READ_SIZE = 64 << 10 };

struct op_source_archive {
	char *path;
	zip_t *zip;
	uint64_t modified;
	struct op_intern names; // the members' last components
	OP_VECTOR(op_u64_vector) members; // by the id of that
};

static void index_members(struct op_source_archive *archive)
{
	zip_int64_t count = zip_get_num_entries(archive->zip, 0);

	op_vector_extend(&archive->members, 1);
	for (zip_int64_t i = 0; i < count; i++) {
		const char *base = op_basename(zip_get_name(archive->zip, i, ZIP_FL_ENC_RAW) ?: "");
		uint32_t id = op_intern_add(&archive->names, base, strlen(base));

		op_vector_extend(&archive->members, id + 1);
		op_vector_push(&archive->members.items[id], i);
	}
}

struct op_error *op_source_archive_open(const char *path, struct op_source_archive **archive)
{
	op_auto_close int fd = -1;
	struct stat status;
	int code = 0;

	OP_TRY(op_open_regular(AT_FDCWD, path, 0, &fd, &status));

	zip_t *zip = zip_fdopen(fd, 0, &code);

	if (!zip) {
		zip_error_t reason;

		zip_error_init_with_code(&reason, code);
		struct op_error *error = op_error_new("cannot read sources from %s: %s", path,
						      zip_error_strerror(&reason));
		zip_error_fini(&reason);
		return error;
	}
	op_take_fd(&fd);
	*archive = op_new(struct op_source_archive);
	(*archive)->path = op_strdup(path);
	(*archive)->zip = zip;
	(*archive)->modified = op_from_timespec(status.st_mtim);
	index_members(*archive);
	return NULL;
}

void op_source_archive_free(struct op_source_archive *archive)
{
	op_vector_each(members, &archive->members)
		op_vector_cleanup(members);
	op_vector_cleanup(&archive->members);
	op_intern_cleanup(&archive->names);
	zip_discard(archive->zip);
	free(archive->path);
	free(archive);
}

// A member may be larger than its archive claims.
static struct op_error *expand(zip_file_t *file, size_t claimed, struct op_buffer *contents)
{
	op_buffer_clear(contents);
	while (contents->size <= claimed) {
		uint8_t *room = op_buffer_room(contents, READ_SIZE);

		if (!room)
			op_out_of_memory();

		zip_int64_t size = zip_fread(file, room, READ_SIZE);

		if (size <= 0)
			return size ? op_error_new("%s", zip_file_strerror(file)) : NULL;
		contents->size += size;
	}
	return op_error_new("it is larger than the archive says");
}

// Members of one name share the `allowance`, since an archive can repeat the same bytes for free.
static struct op_error *read_member(struct op_source_archive *archive, uint64_t member,
				    size_t *allowance, struct op_source_text *text)
{
	zip_stat_t status;
	zip_file_t *file = zip_stat_index(archive->zip, member, 0, &status) ?
				   NULL :
				   zip_fopen_index(archive->zip, member, 0);

	if (!file)
		return op_error_new("%s", zip_strerror(archive->zip));

	if (status.size > *allowance) {
		zip_fclose(file);
		return op_error_new("files of that name expand past the limit of %d MiB",
				    OP_SOURCE_SIZE_LIMIT >> 20);
	}
	*allowance -= status.size;

	struct op_error *error = expand(file, status.size, &text->contents);

	zip_fclose(file);
	op_source_decode(&text->contents);
	free(text->path);
	text->path = op_format("%s!/%s", archive->path, status.name);
	text->archived = true;
	// A member's time has no zone, and an archive may have been fetched long after it was made.
	text->modified = OP_MIN(archive->modified, (uint64_t)status.mtime * OP_SECOND);
	return error;
}

bool op_source_archive_find(struct op_source_archive *archive, const char *name,
			    void (*warn)(struct op_error *warning), struct op_source_text *text)
{
	const char *base = op_basename(name);
	uint32_t id = op_intern_find(&archive->names, base, strlen(base));
	size_t allowance = OP_SOURCE_SIZE_LIMIT;

	op_vector_each(member, &archive->members.items[id]) {
		struct op_error *error = read_member(archive, *member, &allowance, text);

		if (error)
			warn(op_error_context(error, "cannot read %s in %s", base, archive->path));
		else if (op_java_package_matches(op_buffer_bytes(&text->contents), name))
			return true;
	}
	return false;
}
