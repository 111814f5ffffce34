// The tables that end an XML report: symbols, their addresses and their code. Private to it.
#pragma once

#include "pp/opreport/xml_report.h"

struct op_xml_symbol {
	const struct op_xml_entry *entry; // the first that referred to it
	struct op_buffer details; // its <detaildata> elements
	size_t detail_count;
};

// Set the first two fields, and zero the rest.
struct op_xml_tables {
	const struct op_xml_outline *outline;
	const struct op_xml_options *options;
	OP_VECTOR(struct op_xml_symbol) symbols; // by id
	struct op_map ids;
};

// Ids are given in the order of first use.
uint32_t op_xml_symbol_id(struct op_xml_tables *tables, const struct op_xml_entry *entry);
// Adds the entry's details to its symbol's, and gives the id of the first.
size_t op_xml_add_details(struct op_xml_tables *tables, const struct op_xml_entry *entry);
void op_xml_tables_write(struct op_buffer *out, const struct op_xml_tables *tables);
void op_xml_tables_cleanup(struct op_xml_tables *tables);

// Whether the report has <classes>, which counts then name.
bool op_xml_has_classes(const struct op_xml_outline *outline);
bool op_xml_has_masks(const struct op_xml_outline *outline);
// A weight as the number that a <count> holds.
uint64_t op_xml_amount(const struct op_xml_outline *outline, size_t class, uint64_t weight);
