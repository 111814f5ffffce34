#include "pp/import/oprofile_file.h"

#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/base/units.h"

enum {
	VERSION_0_9 = 0x12,
	VERSION_1 = 0x13,
	HEADER_0_9_REST = 36, // after the last field that we use
	HEADER_1_REST = 20,
	TABLE_PADDING = 24,
	NODE_SIZE = 16,
	BUCKET_SIZE = 4,
};

// Ends the text at the separator, and gives what followed it, or NULL.
static char *cut_at(char *text, const char *separator)
{
	char *found = strstr(text, separator);

	if (!found)
		return NULL;
	*found = 0;
	return found + strlen(separator);
}

// Takes a number off the end of the text, where a dot precedes it.
static bool cut_number(char *text, uint64_t most, uint64_t *value)
{
	char *dot = strrchr(text, '.');

	if (!dot)
		return false;
	*dot = 0;
	op_auto(op_error) struct op_error *error = op_parse_number(dot + 1, 0, most, value);
	return !error;
}

static bool cut_id(char *text, int32_t *id)
{
	uint64_t value = 0;

	if (op_has_suffix(text, ".all")) {
		*strrchr(text, '.') = 0;
		*id = OP_OPROFILE_ALL;
		return true;
	}
	bool found = cut_number(text, INT32_MAX - 1, &value);
	*id = (int32_t)value;
	return found;
}

static bool parse_leaf(struct op_oprofile_file *file, char *leaf)
{
	uint64_t unit_mask;
	uint64_t period;

	if (!cut_id(leaf, &file->cpu) || !cut_id(leaf, &file->tid) || !cut_id(leaf, &file->tgid) ||
	    !cut_number(leaf, UINT32_MAX, &unit_mask) || !cut_number(leaf, UINT32_MAX, &period))
		return false;
	file->event = op_strdup(leaf);
	file->unit_mask = unit_mask;
	file->period = period;
	return *leaf;
}

// "NAME}/TGID.0xSTART.0xLAST"
static bool parse_anonymous(struct op_oprofile_image *image, char *text)
{
	char *range = cut_at(text, "}/");
	uint64_t tgid;
	uint64_t last;

	if (!range || !*text || !cut_number(range, UINT64_MAX - 1, &last) ||
	    !cut_number(range, last, &image->start))
		return false;
	op_auto(op_error) struct op_error *error = op_parse_number(range, 0, INT32_MAX, &tgid);
	if (error)
		return false;
	image->path = op_strdup(text);
	image->anonymous = true;
	image->tgid = tgid;
	image->end = last + 1;
	return true;
}

static bool parse_image(struct op_oprofile_image *image, char *text)
{
	const char *in_kernel = op_after_prefix(text, "{kern}/");
	const char *path = in_kernel ?: op_after_prefix(text, "{root}/");

	if (op_after_prefix(text, "{anon:"))
		return parse_anonymous(image, strchr(text, ':') + 1);
	if (!path || !*path)
		return false;
	image->path = op_format("/%s", path);
	image->kernel = in_kernel;
	return true;
}

struct op_error *op_oprofile_parse_path(struct op_oprofile_file *file, const char *path)
{
	op_auto_free char *application = op_strdup(path);
	char *leaf = strrchr(application, '/');

	if (leaf)
		*leaf++ = 0;
	char *image = cut_at(application, "/{dep}/");
	char *callee = image ? cut_at(image, "/{cg}/") : NULL;
	if (leaf && image && parse_leaf(file, leaf) &&
	    parse_image(&file->application, application) && !file->application.anonymous &&
	    parse_image(&file->image, image) && (!callee || parse_image(&file->callee, callee)))
		return NULL;
	return op_error_new("its path is not that of a sample file");
}

static struct op_error *parse_header(struct op_oprofile_file *file, struct op_cursor *in)
{
	struct op_bytes magic = op_cursor_take(in, 4);
	uint32_t version = op_cursor_u32(in);

	if (in->failed || memcmp(magic.data, "DAE\n", magic.size) != 0)
		return op_error_new("it does not begin as a sample file does");
	if (version != VERSION_0_9 && version != VERSION_1)
		return op_error_new("its version is 0x%" PRIx32
				    ", but only 0x12 and 0x13 (OProfile "
				    "0.9.8 and later, little-endian) can be read",
				    version);
	file->cpu_type = op_cursor_u32(in);
	file->event_code = op_cursor_u32(in);
	op_cursor_take(in, 8); // the unit mask and the period, as in the path
	file->image.kernel |= op_cursor_u32(in) != 0;
	op_cursor_take(in, 4);
	uint64_t mhz = op_cursor_u64(in);
	memcpy(&file->mhz, &mhz, sizeof(mhz));
	file->image_time = op_cursor_u64(in);
	file->callee.kernel |= op_cursor_u32(in) != 0;
	op_cursor_take(in, version == VERSION_1 ? HEADER_1_REST : HEADER_0_9_REST);
	return NULL;
}

struct op_error *op_oprofile_parse_contents(struct op_oprofile_file *file, struct op_bytes contents)
{
	struct op_cursor in = op_cursor_over(contents.data, contents.size);

	OP_TRY(parse_header(file, &in));
	uint64_t capacity = op_cursor_u32(&in);
	uint64_t used = op_cursor_u32(&in);
	op_cursor_take(&in, TABLE_PADDING);
	if (!in.failed && (!capacity || capacity & (capacity - 1) || used > capacity))
		return op_error_new(
			"its table of counts is damaged, or is not from a 64-bit machine");
	if (in.failed || in.left < capacity * (NODE_SIZE + BUCKET_SIZE))
		return op_error_new("it is cut short");
	op_cursor_take(&in, NODE_SIZE); // node 0 is never used
	for (uint64_t i = 1; i < used; i++) {
		struct op_cursor node = op_cursor_split(&in, NODE_SIZE);
		struct op_oprofile_count entry = { .key = op_cursor_u64(&node) };

		entry.count = op_cursor_u32(&node);
		if (entry.count)
			op_vector_push(&file->counts, entry);
	}
	return NULL;
}

void op_oprofile_file_cleanup(struct op_oprofile_file *file)
{
	free(file->application.path);
	free(file->image.path);
	free(file->callee.path);
	free(file->event);
	op_vector_cleanup(&file->counts);
}
