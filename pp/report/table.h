// A report's content, as typed cells with no layout. text_table.h renders it for people.
#pragma once

#include <stdbool.h>

#include "libop/base/intern.h"

enum op_field_kind {
	OP_FIELD_AMOUNT,
	OP_FIELD_PERCENT,
	OP_FIELD_IMAGE,
	OP_FIELD_APPLICATION,
	OP_FIELD_SYMBOL,
};

struct op_field {
	enum op_field_kind kind;
	const char *title;
	const char *column; // for figures, the label of the profile's column that they belong to
	bool redundant; // it tells a person nothing, so text leaves it out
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
					const char *title, const char *column)
{
	struct op_field field = { kind, title, op_table_string(table, column), false };

	return op_vector_push(&table->fields, field);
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
