#include "pp/annotate/source_index.h"

#include "libop/base/intern.h"

struct builder {
	struct op_source_index *index;
	struct op_intern names; // id - 1 is the file's index
	struct op_intern marks; // of mark_key
	op_u32_vector mark_places; // by id - 1: where the mark is in its file's list
	struct op_intern uses; // of (file, image)
	struct op_intern function_names;
	op_u32_vector namesakes; // by id - 1: the first function that had the name
	uint32_t rows;
};

// A function has one mark in a file, however often and wherever it was compiled.
struct mark_key {
	uint32_t file;
	uint32_t line;
	uint32_t function;
};

// The name without "/./" and "/DIR/../", so that a header is one file however it was included.
static char *plain_name(const char *name)
{
	char *plain = op_strdup(name);

	for (char *at; (at = strstr(plain, "/./"));)
		memmove(at, at + 2, strlen(at + 2) + 1);
	for (char *at; *plain == '/' && (at = strstr(plain, "/../"));)
		memmove(memrchr(plain, '/', at - plain) ?: plain, at + 3, strlen(at + 3) + 1);
	return plain;
}

static uint32_t file_named(struct builder *builder, const char *name, uint32_t image)
{
	struct op_source_index *index = builder->index;
	op_auto_free char *plain = plain_name(name);
	uint32_t file = op_intern_add(&builder->names, plain, strlen(plain)) - 1;
	uint32_t use[] = { file, image };
	size_t known_uses = op_intern_count(&builder->uses);

	if (file == index->files.count)
		op_vector_push(&index->files,
			       (struct op_source_file){ .name = name, .row = builder->rows++ });
	if (op_intern_add(&builder->uses, use, sizeof(use)) > known_uses)
		op_vector_push(&index->files.items[file].images, image);
	return file;
}

static void add_mark(struct builder *builder, struct mark_key key, uint32_t line,
		     const uint64_t *weights)
{
	struct op_source_file *file = &builder->index->files.items[key.file];
	uint32_t id = op_intern_add(&builder->marks, &key, sizeof(key));

	if (id > builder->mark_places.count) {
		op_vector_push(&builder->mark_places, file->marks.count);
		op_vector_push(&file->marks,
			       (struct op_source_mark){ line, key.function, builder->rows++ });
	}

	struct op_source_mark *mark = &file->marks.items[builder->mark_places.items[id - 1]];

	mark->line = OP_MIN(mark->line, line);
	op_sums_add(&builder->index->sums, mark->row, weights);
}

static uint32_t first_namesake(struct builder *builder, const struct op_profile *profile,
			       uint32_t function)
{
	const char *name = profile->functions.items[function].name;
	uint32_t id = op_intern_add(&builder->function_names, name, strlen(name));

	if (id > builder->namesakes.count)
		op_vector_push(&builder->namesakes, function);
	return builder->namesakes.items[id - 1];
}

static void add_location(struct builder *builder, const struct op_profile *profile, uint32_t id,
			 const uint64_t *weights)
{
	const struct op_profile_location *location = &profile->locations.items[id];
	const struct op_profile_symbol *symbol = &profile->symbols.items[location->symbol];
	const struct op_profile_line *line = &profile->lines.items[location->line];
	uint32_t image = op_symbol_image(profile, location->symbol);
	const char *name = line->function || *line->file ? line->file : symbol->file;

	if (*name) {
		uint32_t file = file_named(builder, name, image);

		op_sums_add(&builder->index->sums, builder->index->files.items[file].row, weights);
		add_mark(builder, (struct mark_key){ file, line->line, 0 }, line->line, weights);
	}
	if (*symbol->file && symbol->line) {
		uint32_t file = file_named(builder, symbol->file, image);
		uint32_t function = first_namesake(builder, profile, symbol->function);

		add_mark(builder, (struct mark_key){ file, 0, function }, symbol->line, weights);
	}
}

static int compare_marks(const void *left, const void *right)
{
	const struct op_source_mark *a = left;
	const struct op_source_mark *b = right;

	return a->line != b->line ? OP_COMPARE(a->line, b->line) :
				    OP_COMPARE(a->function, b->function);
}

static int compare_files(const void *left, const void *right)
{
	const struct op_source_file *a = left;
	const struct op_source_file *b = right;

	return a->heat != b->heat ? OP_COMPARE(b->heat, a->heat) : strcmp(a->name, b->name);
}

void op_source_index_build(struct op_source_index *index, struct op_annotation *annotation)
{
	struct builder builder = { .index = index };

	index->sums.width = annotation->locations.width;
	op_each_id(id, &annotation->profile->locations) {
		if (!op_sums_is_zero(&annotation->locations, id))
			add_location(&builder, annotation->profile, id,
				     op_sums_row(&annotation->locations, id));
	}
	op_vector_each(file, &index->files) {
		file->heat = op_annotation_heat(annotation, op_sums_row(&index->sums, file->row));
		op_vector_sort(&file->marks, compare_marks);
	}
	op_vector_sort(&index->files, compare_files);
	op_intern_cleanup(&builder.names);
	op_intern_cleanup(&builder.marks);
	op_vector_cleanup(&builder.mark_places);
	op_intern_cleanup(&builder.uses);
	op_intern_cleanup(&builder.function_names);
	op_vector_cleanup(&builder.namesakes);
}

void op_source_index_cleanup(struct op_source_index *index)
{
	op_vector_each(file, &index->files) {
		op_vector_cleanup(&file->images);
		op_vector_cleanup(&file->marks);
	}
	op_vector_cleanup(&index->files);
	op_sums_cleanup(&index->sums);
}
