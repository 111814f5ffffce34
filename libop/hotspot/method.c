#include "libop/hotspot/method.h"

#include "libop/base/hash.h"

enum {
	HEADER_LIMIT = 256,
	SYMBOL_GUESS = 120,
	WITNESSED_NAME_LIMIT = 256,
	LINE_TABLE_LIMIT = 1 << 18,
	HAS_LINE_TABLE = 1,
	LONG_LINE_ENTRY = 0xff,
};

bool op_hotspot_methods_are_understood(const struct op_hotspot_tables *tables)
{
	static const enum op_hotspot_field needed[] = {
		OP_HS_METHOD_CONST, OP_HS_CONST_SIZE,	   OP_HS_CONST_POOL,  OP_HS_CONST_CODE_SIZE,
		OP_HS_CONST_NAME,   OP_HS_CONST_SIGNATURE, OP_HS_POOL_SIZE,   OP_HS_POOL_LENGTH,
		OP_HS_POOL_HOLDER,  OP_HS_CLASS_NAME,	   OP_HS_SYMBOL_BODY,
	};

	return op_hotspot_has_all(tables, needed, OP_LENGTH(needed)) &&
	       op_hotspot_at(tables, OP_HS_CONST_SIZE) <= HEADER_LIMIT &&
	       op_hotspot_at(tables, OP_HS_POOL_SIZE) <= HEADER_LIMIT &&
	       op_hotspot_at(tables, OP_HS_SYMBOL_BODY) < SYMBOL_GUESS &&
	       (op_hotspot_has(tables, OP_HS_SYMBOL_LENGTH) ||
		op_hotspot_has(tables, OP_HS_SYMBOL_LENGTH_AND_COUNT));
}

uint32_t op_hotspot_packed_number(const struct op_hotspot_tables *tables, struct op_cursor *stream)
{
	// The tables do not describe the coding. It began to avoid zero bytes in the release that
	// gave this field its name.
	unsigned bias = op_hotspot_has(tables, OP_HS_ARRAY_CAPACITY);
	uint32_t number = 0;

	for (int i = 0; i < 5; i++) {
		uint32_t byte = op_cursor_u8(stream);

		number += (byte - bias) << 6 * i;
		if (byte < 192)
			break;
	}
	return number;
}

struct reading {
	struct op_hotspot_method_reader *reader;
	const struct op_hotspot_tables *tables;
	struct op_hotspot_method_mark *mark;
	size_t witness_count;
	uint64_t pool;
	uint64_t pool_length;
};

static void witness(struct reading *reading, uint64_t address, const void *bytes, size_t size)
{
	reading->mark->witnesses[reading->witness_count++] =
		(struct op_memory_span){ address, size };
	op_buffer_add(&reading->reader->witnessed, bytes, size);
}

static uint64_t witnessed_pointer(struct reading *reading, uint64_t object,
				  enum op_hotspot_field field, uint64_t pointer)
{
	witness(reading, object + op_hotspot_at(reading->tables, field), &pointer, sizeof(pointer));
	return pointer;
}

static bool append_symbol(const struct op_hotspot_tables *tables, uint64_t symbol,
			  struct op_buffer *out)
{
	uint64_t body = op_hotspot_at(tables, OP_HS_SYMBOL_BODY);
	uint8_t copy[SYMBOL_GUESS];
	struct op_bytes start = { copy, sizeof(copy) };
	size_t before = out->size;

	if (!op_memory_read(&tables->memory, symbol, copy, start.size))
		start.size = body;
	if (start.size == body && !op_memory_read(&tables->memory, symbol, copy, body))
		return false;
	size_t length =
		(uint16_t)(op_hotspot_get(tables, start, OP_HS_SYMBOL_LENGTH) |
			   op_hotspot_get(tables, start, OP_HS_SYMBOL_LENGTH_AND_COUNT) >> 16);
	if (body + length <= start.size)
		op_buffer_add(out, copy + body, length);
	else if (!op_memory_append(&tables->memory, symbol + body, length, out))
		return false;
	// Java's UTF-8 has no zero bytes.
	return length && !out->failed && !memchr(out->data + before, 0, length);
}

static bool append_constant(const struct reading *reading, uint64_t index, struct op_buffer *out)
{
	const struct op_hotspot_tables *tables = reading->tables;
	uint64_t entry = reading->pool + op_hotspot_at(tables, OP_HS_POOL_SIZE) + 8 * index;

	return index && index < reading->pool_length &&
	       append_symbol(tables, op_memory_number(&tables->memory, entry, 8), out);
}

// Starts the name with "Lpkg/Class;", and sets the file.
static bool read_class(struct reading *reading)
{
	const struct op_hotspot_tables *tables = reading->tables;
	struct op_buffer *name = &reading->reader->name;
	struct op_buffer *file = &reading->reader->file;
	uint8_t copy[HEADER_LIMIT];
	struct op_bytes pool = { copy, op_hotspot_at(tables, OP_HS_POOL_SIZE) };

	if (!op_memory_read(&tables->memory, reading->pool, copy, pool.size))
		return false;
	reading->pool_length = op_hotspot_get(tables, pool, OP_HS_POOL_LENGTH);
	uint64_t class = witnessed_pointer(reading, reading->pool, OP_HS_POOL_HOLDER,
					   op_hotspot_get(tables, pool, OP_HS_POOL_HOLDER));
	uint64_t symbol = witnessed_pointer(reading, class, OP_HS_CLASS_NAME,
					    op_hotspot_fetch(tables, class, OP_HS_CLASS_NAME));
	op_buffer_text(name, "L");
	if (!append_symbol(tables, symbol, name))
		return false;
	size_t length = name->size - 1;
	size_t tail = OP_MIN(length, WITNESSED_NAME_LIMIT);
	witness(reading, symbol + op_hotspot_at(tables, OP_HS_SYMBOL_BODY) + length - tail,
		name->data + name->size - tail, tail);

	const uint8_t *slash = memrchr(name->data, '/', name->size);
	op_buffer_add(file, name->data + 1, slash ? slash - name->data : 0);
	if (!append_constant(reading,
			     op_hotspot_get(tables, pool, OP_HS_POOL_SOURCE_FILE) |
				     op_hotspot_fetch(tables, class, OP_HS_CLASS_SOURCE_FILE),
			     file))
		op_buffer_clear(file);
	op_buffer_text(name, ";");
	return true;
}

static uint32_t packed_difference(const struct op_hotspot_tables *tables, struct op_cursor *stream)
{
	uint32_t number = op_hotspot_packed_number(tables, stream);

	return (number >> 1) ^ -(number & 1);
}

// The table follows the bytecodes, as differences that mostly fit one byte.
static void read_lines(const struct reading *reading, struct op_bytes header)
{
	const struct op_hotspot_tables *tables = reading->tables;
	struct op_hotspot_method_reader *reader = reading->reader;
	uint64_t start = header.size + reading->mark->bytecode_size;
	uint64_t end = (uint64_t)op_hotspot_get(tables, header, OP_HS_CONST_WORDS) * 8;
	uint32_t index = 0;
	uint32_t line = 0;

	if (!(op_hotspot_get(tables, header, OP_HS_CONST_FLAGS) & HAS_LINE_TABLE) || end <= start ||
	    !op_memory_append(&tables->memory,
			      reading->mark->bytecodes + reading->mark->bytecode_size,
			      OP_MIN(end - start, LINE_TABLE_LIMIT), &reader->scratch))
		return;
	struct op_cursor stream = op_cursor_over(reader->scratch.data, reader->scratch.size);
	for (uint8_t entry; (entry = op_cursor_u8(&stream));) {
		index +=
			entry == LONG_LINE_ENTRY ? packed_difference(tables, &stream) : entry >> 3U;
		line += entry == LONG_LINE_ENTRY ? packed_difference(tables, &stream) : entry & 7U;
		op_buffer_varint(&reader->lines, index);
		op_buffer_varint(&reader->lines, line);
	}
	if (stream.failed)
		op_buffer_clear(&reader->lines);
}

bool op_hotspot_read_method(struct op_hotspot_method_reader *reader,
			    const struct op_hotspot_tables *tables, uint64_t address,
			    struct op_method *method, struct op_hotspot_method_mark *mark)
{
	struct reading reading = { reader, tables, .mark = mark };
	uint8_t copy[HEADER_LIMIT];
	struct op_bytes header = { copy, op_hotspot_at(tables, OP_HS_CONST_SIZE) };

	op_buffer_clear(&reader->name);
	op_buffer_clear(&reader->file);
	op_buffer_clear(&reader->lines);
	op_buffer_clear(&reader->scratch);
	op_buffer_clear(&reader->witnessed);
	uint64_t constant =
		witnessed_pointer(&reading, address, OP_HS_METHOD_CONST,
				  op_hotspot_fetch(tables, address, OP_HS_METHOD_CONST));
	if (address % 8 || !constant ||
	    !op_memory_read(&tables->memory, constant, copy, header.size))
		return false;
	// Its first word is a fingerprint that the JVM fills in later.
	witness(&reading, constant + 8, copy + 8, header.size - OP_MIN(header.size, 8));
	reading.pool = op_hotspot_get(tables, header, OP_HS_CONST_POOL);
	mark->bytecodes = constant + header.size;
	mark->bytecode_size = (uint16_t)op_hotspot_get(tables, header, OP_HS_CONST_CODE_SIZE);
	if (!read_class(&reading) ||
	    !append_constant(&reading, op_hotspot_get(tables, header, OP_HS_CONST_NAME),
			     &reader->name))
		return false;
	size_t signature = reader->name.size;
	if (!append_constant(&reading, op_hotspot_get(tables, header, OP_HS_CONST_SIGNATURE),
			     &reader->name) ||
	    reader->name.data[signature] != '(')
		return false;
	read_lines(&reading, header);
	mark->hash = op_hash(reader->witnessed.data, reader->witnessed.size);
	*method = (struct op_method){ .name = op_buffer_as_text(&reader->name),
				      .file = op_buffer_as_text(&reader->file),
				      .lines = op_buffer_bytes(&reader->lines) };
	return true;
}

void op_hotspot_method_reader_cleanup(struct op_hotspot_method_reader *reader)
{
	op_buffer_cleanup(&reader->name);
	op_buffer_cleanup(&reader->file);
	op_buffer_cleanup(&reader->lines);
	op_buffer_cleanup(&reader->scratch);
	op_buffer_cleanup(&reader->witnessed);
}
