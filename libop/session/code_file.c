#include "libop/session/code_file.h"

#include "libop/base/chunk_reader.h"
#include "libop/base/file.h"

enum { SLAB_LIMIT = 16 << 20 };

static bool add_record(struct op_code_file *file, const struct op_record *record)
{
	struct op_method method;
	struct op_code code;

	if (record->type == OP_RECORD_METHOD) {
		if (!op_method_get(record->fields, &method))
			return false;
		op_map_put(&file->method_by_id, method.id,
			   op_vector_push(&file->methods, method) + 1);
	} else if (record->type == OP_RECORD_CODE) {
		if (!op_code_get(record->fields, &code))
			return false;
		op_map_put(&file->code_by_id, code.id, op_vector_push(&file->code, code) + 1);
	}
	return true;
}

struct op_error *op_code_file_read(struct op_code_file *file, int dir, const char *name)
{
	op_auto(op_chunk_reader) struct op_chunk_reader reader = { 0 };
	op_auto_close int fd = -1;
	struct op_cursor records;
	struct op_record record;
	char *unused = NULL; // the rest of the last slab
	size_t room = 0;

	OP_TRY(op_open_regular(dir, name, 0, &fd, NULL));
	OP_TRY(op_chunk_reader_init(&reader, fd, name, OP_FILE_CODE));
	while (op_chunk_reader_next(&reader, &records)) {
		if (records.left > room) {
			room = OP_MAX(records.left, OP_MIN(4 * reader.offset, SLAB_LIMIT));
			unused = op_resize(NULL, room, 1);
			op_prefer_huge_pages(unused, room);
			op_vector_push(&file->chunks, unused);
		}
		if (!records.left)
			continue;
		records = op_cursor_over(memcpy(unused, records.at, records.left), records.left);
		unused += records.left;
		room -= records.left;
		while (op_record_next(&records, &record))
			if (!add_record(file, &record))
				op_chunk_reader_reject(&reader);
		if (records.failed)
			op_chunk_reader_reject(&reader);
	}
	file->length = reader.offset;
	file->damage = op_chunk_reader_damage(&reader, name);
	return NULL;
}

void op_code_file_cleanup(struct op_code_file *file)
{
	op_vector_cleanup(&file->code);
	op_vector_cleanup(&file->methods);
	op_map_cleanup(&file->code_by_id);
	op_map_cleanup(&file->method_by_id);
	op_strings_cleanup(&file->chunks);
	op_error_free(op_take(&file->damage));
}

const struct op_code *op_code_file_code(const struct op_code_file *file, uint64_t id)
{
	uint64_t found = op_map_get(&file->code_by_id, id);

	return found ? &file->code.items[found - 1] : NULL;
}

const struct op_method *op_code_file_method(const struct op_code_file *file, uint64_t id)
{
	uint64_t found = op_map_get(&file->method_by_id, id);

	return found ? &file->methods.items[found - 1] : NULL;
}

void op_code_file_methods_of(const struct op_code_file *file, const struct op_code *code,
			     op_method_list *methods)
{
	struct op_cursor ids = op_cursor_over(code->methods.data, code->methods.size);

	methods->count = 0;
	while (ids.left)
		op_vector_push(methods, op_code_file_method(file, op_cursor_varint(&ids)));
}
