#include "pp/opreport/xml_tables.h"

#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/base/xml.h"
#include "pp/annotate/code_store.h"

bool op_xml_has_masks(const struct op_xml_outline *outline)
{
	op_vector_each(column, &outline->events.list)
		if (outline->profile->events.items[column->event].info.unit_mask)
			return true;
	return false;
}

bool op_xml_has_classes(const struct op_xml_outline *outline)
{
	return outline->classes.count > 1 || op_xml_has_masks(outline);
}

uint64_t op_xml_amount(const struct op_xml_outline *outline, size_t class, uint64_t weight)
{
	uint32_t column = outline->classes.items[class].event;

	return op_profile_amount(outline->profile, outline->events.list.items[column].event,
				 weight);
}

uint32_t op_xml_symbol_id(struct op_xml_tables *tables, const struct op_xml_entry *entry)
{
	uint64_t key = op_pair(entry->function, entry->symbol);

	if (!op_map_get(&tables->ids, key)) {
		op_vector_push(&tables->symbols, (struct op_xml_symbol){ .entry = entry });
		op_map_put(&tables->ids, key, tables->symbols.count);
	}
	return op_map_get(&tables->ids, key) - 1;
}

// The file is left out if it is `implied`.
static void add_position(struct op_buffer *out, const char *file, uint32_t line,
			 const char *implied)
{
	if (!*file)
		return;
	if (!op_equal(file, implied))
		op_append_xml_attribute(out, "file", file);
	if (line)
		op_buffer_printf(out, " line=\"%" PRIu32 "\"", line);
}

size_t op_xml_add_details(struct op_xml_tables *tables, const struct op_xml_entry *entry)
{
	const struct op_xml_outline *outline = tables->outline;
	const struct op_profile *profile = outline->profile;
	uint32_t id = op_xml_symbol_id(tables, entry);
	struct op_xml_symbol *symbol = &tables->symbols.items[id];
	struct op_buffer *out = &symbol->details;
	size_t first = symbol->detail_count;

	op_vector_each(detail, &entry->details) {
		const struct op_profile_line *line =
			&profile->lines.items[profile->locations.items[detail->location].line];

		op_buffer_printf(out, "<detaildata  id=\"%zu\"  vmaoffset=\"%08" PRIx64 "\"",
				 symbol->detail_count++, detail->address);
		if (tables->options->debug_info)
			add_position(out, line->file, line->line,
				     profile->symbols.items[entry->symbol].file);
		op_buffer_text(out, ">\n<count  class=\"");
		if (op_xml_has_classes(outline))
			op_buffer_printf(out, "c%" PRIu32, detail->class);
		op_buffer_printf(out, "\">\n%" PRIu64 "</count>\n</detaildata>\n",
				 op_xml_amount(outline, detail->class, detail->weight));
	}
	return first;
}

static void write_symbols(struct op_buffer *out, const struct op_xml_tables *tables)
{
	op_buffer_text(out, "<symboltable>\n");
	for (size_t id = 0; id < tables->symbols.count; id++) {
		const struct op_xml_entry *entry = tables->symbols.items[id].entry;
		const struct op_profile_symbol *symbol =
			&tables->outline->profile->symbols.items[entry->symbol];

		op_buffer_printf(out, "<symboldata  id=\"%zu\" ", id);
		op_append_xml_attribute(out, "name", entry->name);
		if (tables->options->debug_info)
			add_position(out, symbol->file, symbol->line, "");
		op_buffer_printf(out, "  startingaddr=\"%08" PRIx64 "\"/>\n", symbol->address);
	}
	op_buffer_text(out, "</symboltable>\n");
}

static void write_details(struct op_buffer *out, const struct op_xml_tables *tables)
{
	op_buffer_text(out, "<detailtable>\n");
	op_vector_each(symbol, &tables->symbols) {
		op_buffer_printf(out, "<symboldetails  id=\"%td\">\n",
				 symbol - tables->symbols.items);
		op_buffer_add(out, symbol->details.data, symbol->details.size);
		out->failed |= symbol->details.failed;
		op_buffer_text(out, "</symboldetails>\n");
	}
	op_buffer_text(out, "</detailtable>\n");
}

static void write_code(struct op_buffer *out, size_t id, const struct op_buffer *code)
{
	static const char digits[] = "0123456789ABCDEF";

	op_buffer_printf(out, "<bytes  id=\"%zu\">\n", id);
	for (size_t i = 0; i < code->size; i++)
		op_buffer_add(
			out, (char[]){ digits[code->data[i] >> 4], digits[code->data[i] & 15] }, 2);
	op_buffer_text(out, "</bytes>\n");
}

// Ids follow the images, so one open store serves each run of them. An image is warned of once.
static void write_bytes(struct op_buffer *out, const struct op_xml_tables *tables)
{
	const struct op_profile *profile = tables->outline->profile;
	const struct op_annotation annotation = { .profile = profile,
						  .search = tables->options->search,
						  .warn = tables->options->warn };
	op_auto_free bool *failed = op_alloc(profile->images.count, sizeof(*failed));
	op_auto(op_code_store) struct op_code_store *store = NULL;
	struct op_machine_code code = { 0 };
	uint32_t open_image = 0;

	op_buffer_text(out, "<bytestable>\n");
	for (size_t id = 0; id < tables->symbols.count; id++) {
		uint32_t symbol = tables->symbols.items[id].entry->symbol;
		uint32_t image = op_symbol_image(profile, symbol);
		struct op_error *error = NULL;

		if (failed[image] || !profile->symbols.items[symbol].size ||
		    profile->symbols.items[symbol].origin == OP_ORIGIN_INTERPRETED)
			continue;
		if (!store || image != open_image) {
			op_code_store_cleanup(&store);
			open_image = image;
			error = op_code_store_open(&annotation, image, &store);
		}
		error = error ?: op_code_store_read(store, &profile->symbols.items[symbol], &code);
		failed[image] = error != NULL;
		if (error)
			tables->options->warn(op_error_context(error, "no bytes for %s",
							       profile->images.items[image].name));
		else if (code.bytes.size)
			write_code(out, id, &code.bytes);
	}
	op_buffer_text(out, "</bytestable>\n");
	op_buffer_cleanup(&code.bytes);
}

void op_xml_tables_write(struct op_buffer *out, const struct op_xml_tables *tables)
{
	write_symbols(out, tables);
	if (!tables->outline->shape.details)
		return;
	write_details(out, tables);
	write_bytes(out, tables);
}

void op_xml_tables_cleanup(struct op_xml_tables *tables)
{
	op_vector_each(symbol, &tables->symbols)
		op_buffer_cleanup(&symbol->details);
	op_vector_cleanup(&tables->symbols);
	op_map_cleanup(&tables->ids);
}
