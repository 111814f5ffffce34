#include "libop/hotspot/tables.h"

#include <stdio.h>

#include "libop/base/alloc.h"

enum { ROW_LIMIT = 8192, ROW_SIZE_LIMIT = 128, NAME_SIZE = 64, SMALLEST_PAGE = 4096 };

static const char *const spellings[] = {
#define X(name, names) " " names " ",
	OP_HOTSPOT_FIELDS(X)
#undef X
};

bool op_hotspot_string(const struct op_memory_reader *memory, uint64_t address, char *text,
		       size_t size)
{
	size_t first = OP_MIN(size - 1, SMALLEST_PAGE - address % SMALLEST_PAGE);

	memset(text, 0, size);
	return address && op_memory_read(memory, address, text, first) &&
	       (memchr(text, 0, first) || first == size - 1 ||
		op_memory_read(memory, address + first, text + first, size - 1 - first));
}

// One of the tables, and the row that it is at.
struct table {
	struct op_hotspot_tables *tables;
	op_hotspot_export *find;
	void *context;
	const char *entry; // "Struct" or "Type"
	uint8_t row[ROW_SIZE_LIMIT];
};

static uint64_t variable(const struct table *table, const char *suffix)
{
	char name[NAME_SIZE];

	snprintf(name, sizeof(name), "gHotSpotVM%s%s", table->entry, suffix);
	uint64_t address = table->find(table->context, name);
	return address ? op_memory_number(&table->tables->memory, address, 8) : 0;
}

static uint64_t cell(const struct table *table, uint64_t offset, size_t size)
{
	struct op_cursor row = op_cursor_over(table->row, sizeof(table->row));

	op_cursor_take(&row, offset);
	return op_cursor_fixed(&row, size);
}

static bool text_cell(const struct table *table, uint64_t offset, char text[NAME_SIZE])
{
	return op_hotspot_string(&table->tables->memory, cell(table, offset, 8), text, NAME_SIZE);
}

// The field with a name that starts with " TYPE::" and `rest`, or -1.
static int field_named(const char *type, const char *rest, const char *end)
{
	char word[2 * NAME_SIZE + 8];

	snprintf(word, sizeof(word), " %s::%s%s", type, rest, end);
	for (int i = 0; i < OP_HS_FIELD_COUNT; i++)
		if (strstr(spellings[i], word))
			return i;
	return -1;
}

static void set_type(struct op_hotspot_tables *tables, int field, const char *type)
{
	static const struct {
		const char *names;
		uint8_t size;
		bool is_signed;
	} types[] = {
		{ " bool u1 uint8_t CompLevel ", 1, false },
		{ " u2 uint16_t unsigned short ", 2, false },
		{ " int16_t ", 2, true },
		{ " address size_t intptr_t ", 8, false },
	};
	char word[NAME_SIZE + 2];

	snprintf(word, sizeof(word), " %s ", type);
	tables->fields[field].size = strchr(type, '*') ? 8 : 4;
	tables->fields[field].is_signed = true;
	for (size_t i = 0; i < OP_LENGTH(types); i++) {
		if (strstr(types[i].names, word)) {
			tables->fields[field].size = types[i].size;
			tables->fields[field].is_signed = types[i].is_signed;
		}
	}
}

struct columns {
	uint64_t field, type, is_static, offset, address;
};

static void read_field(struct table *table, const struct columns *columns, const char *owner)
{
	char name[NAME_SIZE];
	char type[NAME_SIZE];
	int field = text_cell(table, columns->field, name) ? field_named(owner, name, " ") : -1;

	if (field < 0)
		return;
	bool is_static = cell(table, columns->is_static, 4);
	table->tables->fields[field].at =
		cell(table, is_static ? columns->address : columns->offset, 8);
	text_cell(table, columns->type, type);
	set_type(table->tables, field, type);
}

static void read_size(struct table *table, const struct columns *columns, const char *owner)
{
	int field = field_named(owner, "", " ");

	if (field >= 0) {
		table->tables->fields[field].at = cell(table, columns->offset, 8);
		table->tables->fields[field].size = 8;
	}
}

static bool read_rows(struct table *table, const struct columns *columns,
		      void (*read_row)(struct table *, const struct columns *, const char *owner))
{
	uint64_t rows = variable(table, "s");
	uint64_t stride = variable(table, "EntryArrayStride");
	uint64_t owner_column = variable(table, "EntryTypeNameOffset");
	char owner[NAME_SIZE] = "";
	uint64_t last_owner = 0;
	bool wanted = false;

	if (!rows || !stride || stride > ROW_SIZE_LIMIT)
		return false;
	for (uint64_t i = 0; i < ROW_LIMIT; i++) {
		if (!op_memory_read(&table->tables->memory, rows + i * stride, table->row, stride))
			return false;
		uint64_t this_owner = cell(table, owner_column, 8);
		if (!this_owner)
			return i > 0;
		if (this_owner != last_owner)
			wanted = text_cell(table, owner_column, owner) &&
				 field_named(owner, "", "") >= 0;
		last_owner = this_owner;
		if (wanted)
			read_row(table, columns, owner);
	}
	return false;
}

bool op_hotspot_tables_read(struct op_hotspot_tables *tables, struct op_memory_reader memory,
			    op_hotspot_export *find, void *context)
{
	struct table fields = { tables, find, context, .entry = "Struct" };
	struct table types = { tables, find, context, .entry = "Type" };

	*tables = (struct op_hotspot_tables){ .memory = memory };
	struct columns field_columns = { variable(&fields, "EntryFieldNameOffset"),
					 variable(&fields, "EntryTypeStringOffset"),
					 variable(&fields, "EntryIsStaticOffset"),
					 variable(&fields, "EntryOffsetOffset"),
					 variable(&fields, "EntryAddressOffset") };
	struct columns type_columns = { .offset = variable(&types, "EntrySizeOffset") };
	return read_rows(&fields, &field_columns, read_field) &&
	       read_rows(&types, &type_columns, read_size);
}

bool op_hotspot_has_all(const struct op_hotspot_tables *tables, const enum op_hotspot_field *fields,
			size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!op_hotspot_has(tables, fields[i]))
			return false;
	return true;
}

static int64_t widen(const struct op_hotspot_tables *tables, enum op_hotspot_field field,
		     uint64_t value)
{
	unsigned unused = 64 - 8 * tables->fields[field].size;

	return tables->fields[field].is_signed ? (int64_t)(value << unused) >> unused :
						 (int64_t)value;
}

int64_t op_hotspot_fetch(const struct op_hotspot_tables *tables, uint64_t address,
			 enum op_hotspot_field field)
{
	if (!op_hotspot_has(tables, field))
		return 0;
	return widen(tables, field,
		     op_memory_number(&tables->memory, address + op_hotspot_at(tables, field),
				      tables->fields[field].size));
}

int64_t op_hotspot_get(const struct op_hotspot_tables *tables, struct op_bytes object,
		       enum op_hotspot_field field)
{
	struct op_cursor bytes = op_cursor_over(object.data, object.size);

	if (!op_hotspot_has(tables, field))
		return 0;
	op_cursor_take(&bytes, op_hotspot_at(tables, field));
	return widen(tables, field, op_cursor_fixed(&bytes, tables->fields[field].size));
}
