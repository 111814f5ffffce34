#include "pp/pprof/tables.h"

#include <inttypes.h>

#include "libop/base/buffer.h"

bool op_pprof_next_field(struct op_cursor *file, struct op_pprof_field *field)
{
	const uint8_t *start = file->at;

	if (!file->left)
		return false;
	uint64_t tag = op_cursor_varint(file);
	*field = (struct op_pprof_field){ .number = tag >> 3 };
	switch (tag & 7) {
	case PROTOBUF_C_WIRE_TYPE_VARINT:
		op_cursor_varint(file);
		break;
	case PROTOBUF_C_WIRE_TYPE_64BIT:
		op_cursor_u64(file);
		break;
	case PROTOBUF_C_WIRE_TYPE_32BIT:
		op_cursor_u32(file);
		break;
	case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
		field->contents = op_cursor_blob(file);
		break;
	default:
		op_cursor_fail(file);
	}
	if (field->number <= OP_PPROF_STRING && (!field->number || !field->contents.data))
		op_cursor_fail(file);
	field->whole = (struct op_bytes){ start, file->at - start };
	return !file->failed;
}

struct op_error *op_pprof_unpack(const ProtobufCMessageDescriptor *descriptor,
				 struct op_bytes bytes, void *message)
{
	ProtobufCMessage *unpacked =
		protobuf_c_message_unpack(descriptor, NULL, bytes.size, bytes.data);

	*(void **)message = unpacked;
	return unpacked ? NULL : op_error_new("a %s is damaged", descriptor->short_name);
}

void op_pprof_message_cleanup(void *message)
{
	protobuf_c_message_free_unpacked(*(void **)message, NULL);
}

static struct op_error *add_id(struct op_map *ids, uint64_t id, const char *what)
{
	if (!id || op_map_get(ids, id))
		return op_error_new("the %s id %" PRIu64 " is zero or used twice", what, id);
	op_map_put(ids, id, ids->count + 1);
	return NULL;
}

static struct op_error *add_entry(struct op_pprof_tables *tables,
				  const struct op_pprof_field *field)
{
	op_auto(op_pprof_message) Pprof__Mapping *mapping = NULL;
	op_auto(op_pprof_message) Pprof__Function *function = NULL;
	op_auto(op_pprof_message) Pprof__Location *location = NULL;
	struct op_bytes bytes = field->contents;

	switch (field->number) {
	case OP_PPROF_MAPPING:
		OP_TRY(op_pprof_unpack(&pprof__mapping__descriptor, bytes, &mapping));
		op_vector_push(&tables->mappings, *mapping);
		return add_id(&tables->mapping_ids, mapping->id, "mapping");
	case OP_PPROF_FUNCTION:
		OP_TRY(op_pprof_unpack(&pprof__function__descriptor, bytes, &function));
		op_vector_push(&tables->functions, *function);
		return add_id(&tables->function_ids, function->id, "function");
	case OP_PPROF_LOCATION:
		OP_TRY(op_pprof_unpack(&pprof__location__descriptor, bytes, &location));
		op_vector_push(&tables->locations, bytes);
		return add_id(&tables->location_ids, location->id, "location");
	default:
		op_vector_push(
			&tables->strings,
			op_intern_get(&tables->texts,
				      op_intern_add(&tables->texts, bytes.data, bytes.size)));
		return NULL;
	}
}

static bool is_in_header(uint64_t number)
{
	return number == OP_PPROF_SAMPLE_TYPE || number == OP_PPROF_DEFAULT_TYPE ||
	       (number >= OP_PPROF_TIME && number <= OP_PPROF_PERIOD);
}

struct op_error *op_pprof_tables_read(struct op_pprof_tables *tables, struct op_bytes file)
{
	op_auto(op_buffer) struct op_buffer header = { 0 };
	struct op_cursor cursor = op_cursor_over(file.data, file.size);
	struct op_pprof_field field;
	size_t entries = 0;

	while (op_pprof_next_field(&cursor, &field)) {
		if (is_in_header(field.number))
			op_buffer_add(&header, field.whole.data, field.whole.size);
		if (OP_MAX(field.contents.size, header.size) > OP_PPROF_ENTRY_LIMIT)
			return op_error_new("an entry is larger than the limit of %d bytes",
					    OP_PPROF_ENTRY_LIMIT);
		if (field.number < OP_PPROF_MAPPING || field.number > OP_PPROF_STRING)
			continue;
		if (++entries > OP_PPROF_TABLE_LIMIT)
			return op_error_new("it has more than the limit of %d strings, mappings, "
					    "functions and locations",
					    OP_PPROF_TABLE_LIMIT);
		OP_TRY(add_entry(tables, &field));
	}
	if (header.failed)
		op_out_of_memory();
	if (cursor.failed)
		return op_error_new("the pprof data is damaged or cut short");
	if (!tables->strings.count || *tables->strings.items[0])
		return op_error_new("the pprof string table is missing or damaged");
	OP_TRY(op_pprof_unpack(&pprof__profile__descriptor, op_buffer_bytes(&header),
			       &tables->header));
	if (!tables->header->n_sample_types || tables->header->n_sample_types > OP_PPROF_TYPE_LIMIT)
		return op_error_new("it has %zu sample types, and must have from 1 to %d",
				    tables->header->n_sample_types, OP_PPROF_TYPE_LIMIT);
	return NULL;
}

void op_pprof_tables_cleanup(struct op_pprof_tables *tables)
{
	op_pprof_message_cleanup(&tables->header);
	op_intern_cleanup(&tables->texts);
	op_vector_cleanup(&tables->strings);
	op_vector_cleanup(&tables->mappings);
	op_vector_cleanup(&tables->functions);
	op_vector_cleanup(&tables->locations);
	op_map_cleanup(&tables->mapping_ids);
	op_map_cleanup(&tables->function_ids);
	op_map_cleanup(&tables->location_ids);
}
