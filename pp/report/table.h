// A report's content, as typed cells with no layout. text_table.h renders it for people,
// and data_table.h for programs.
#pragma once

#include <stdbool.h>

#include "libop/base/intern.h"
#include "libop/session/info.h"

#define OP_ABSENT UINT64_MAX

enum op_field_kind {
	// These hold an amount.
	OP_FIELD_AMOUNT,
	OP_FIELD_RUNNING_AMOUNT,
	OP_FIELD_ADDRESS,
	OP_FIELD_LINE, // 0 if unknown
	OP_FIELD_OPTIONAL, // OP_ABSENT if it does not apply
	OP_FIELD_NUMBER, // any other
	// These hold a percentage. Infinity stands for what is new, or if negative, gone.
	OP_FIELD_PERCENT,
	OP_FIELD_RUNNING_PERCENT,
	OP_FIELD_CHANGE,
	OP_FIELD_SHARE, // to one decimal place, in text alone; NAN if it does not apply
	// These hold text, which is "" if unknown.
	OP_FIELD_TEXT, // any other
	OP_FIELD_SOURCE, // "FILE:LINE"
	OP_FIELD_FILE,
	OP_FIELD_IMAGE,
	OP_FIELD_APPLICATION,
	OP_FIELD_SYMBOL,
};

static inline bool op_field_holds_text(enum op_field_kind kind)
{
	return kind >= OP_FIELD_TEXT;
}

static inline bool op_field_holds_percent(enum op_field_kind kind)
{
	return kind >= OP_FIELD_PERCENT && kind < OP_FIELD_TEXT;
}

struct op_field {
	enum op_field_kind kind;
	const char *title; // for people; with none, text leaves the field out
	const char *key; // for programs; with none, JSON and CSV leave it out
	// For figures, which of the profile's columns they belong to. One column's stand together.
	const char *label; // NULL for other fields
	size_t column;
	enum op_unit unit; // in which text shows an amount
};

// The field's kind says which member holds.
union op_cell {
	uint64_t amount;
	double percent;
	const char *text; // not escaped
};

// All zeros is an empty table. Add all the fields before any row.
struct op_table {
	OP_VECTOR(struct op_field) fields;
	op_u32_vector depths; // for each row: 0, or one more than the row above that it is part of
	OP_VECTOR(union op_cell) cells; // row by row
	op_u32_vector block_ends; // in a table of blocks, the row after each
	struct op_intern strings;
};

// The table's own copy of a string, for a field or a cell.
static inline const char *op_table_string(struct op_table *table, const char *text)
{
	return op_intern_string(&table->strings, text);
}

static inline size_t op_table_add_field(struct op_table *table, enum op_field_kind kind,
					const char *title, const char *key)
{
	return op_vector_push(&table->fields,
			      (struct op_field){ .kind = kind, .title = title, .key = key });
}

static inline union op_cell *op_table_row(const struct op_table *table, size_t row)
{
	return &table->cells.items[row * table->fields.count];
}

// Gives the new row's cells, valid until the next is added.
static inline union op_cell *op_table_add_row(struct op_table *table, uint32_t depth)
{
	op_vector_extend(&table->cells, table->cells.count + table->fields.count);
	return op_table_row(table, op_vector_push(&table->depths, depth));
}

static inline void op_table_cleanup(struct op_table *table)
{
	op_vector_cleanup(&table->fields);
	op_vector_cleanup(&table->depths);
	op_vector_cleanup(&table->cells);
	op_vector_cleanup(&table->block_ends);
	op_intern_cleanup(&table->strings);
}
