#include "libop/base/format.h"

#include "libop/base/hash.h"

// Both kinds of header end with a checksum of their other bytes.
static void sign(uint8_t *header, size_t size)
{
	uint32_t checksum = op_hash(header, size - 4);

	memcpy(header + size - 4, &checksum, 4);
}

static bool is_signed(const uint8_t *header, size_t size)
{
	uint32_t checksum = op_hash(header, size - 4);

	return !memcmp(header + size - 4, &checksum, 4);
}

void op_file_header_make(uint8_t header[OP_FILE_HEADER_SIZE], enum op_file_kind kind)
{
	static const char magic[8] = OP_FILE_MAGIC;
	uint16_t fields[] = { kind, OP_FORMAT_VERSION };

	memcpy(header, magic, sizeof(magic));
	memcpy(header + sizeof(magic), fields, sizeof(fields));
	sign(header, OP_FILE_HEADER_SIZE);
}

bool op_file_header_parse(const uint8_t header[OP_FILE_HEADER_SIZE], unsigned *kind,
			  unsigned *version)
{
	struct op_cursor fields = op_cursor_over(header + 8, 4);

	*kind = op_cursor_u16(&fields);
	*version = op_cursor_u16(&fields);
	return !memcmp(header, OP_FILE_MAGIC, 8) && is_signed(header, OP_FILE_HEADER_SIZE);
}

void op_chunk_seal(uint8_t *chunk, uint32_t stored_size, uint32_t expanded_size)
{
	static const char magic[4] = OP_CHUNK_MAGIC;
	uint32_t fields[] = { stored_size, expanded_size,
			      op_hash(chunk + OP_CHUNK_HEADER_SIZE, stored_size) };

	memcpy(chunk, magic, sizeof(magic));
	memcpy(chunk + sizeof(magic), fields, sizeof(fields));
	sign(chunk, OP_CHUNK_HEADER_SIZE);
}

bool op_chunk_header_parse(const uint8_t bytes[OP_CHUNK_HEADER_SIZE],
			   struct op_chunk_header *header)
{
	struct op_cursor fields = op_cursor_over(bytes + 4, 12);

	header->stored_size = op_cursor_u32(&fields);
	header->expanded_size = op_cursor_u32(&fields);
	header->checksum = op_cursor_u32(&fields);
	return !memcmp(bytes, OP_CHUNK_MAGIC, 4) && is_signed(bytes, OP_CHUNK_HEADER_SIZE);
}

bool op_chunk_is_within_limits(const struct op_chunk_header *header)
{
	return header->stored_size <= OP_CHUNK_LIMIT && header->expanded_size <= OP_CHUNK_LIMIT &&
	       header->expanded_size <= (uint64_t)header->stored_size * OP_CHUNK_RATIO_LIMIT;
}

size_t op_record_begin(struct op_buffer *out, enum op_record_type type)
{
	op_buffer_varint(out, type);
	return out->size;
}

void op_record_end(struct op_buffer *out, size_t begin)
{
	size_t size = out->size - begin;
	uint8_t length[10];

	// The length is written last, then rotated to the front.
	op_buffer_varint(out, size);
	if (out->failed)
		return;
	size_t length_size = out->size - begin - size;
	memcpy(length, out->data + begin + size, length_size);
	memmove(out->data + begin + length_size, out->data + begin, size);
	memcpy(out->data + begin, length, length_size);
}

bool op_record_next(struct op_cursor *records, struct op_record *record)
{
	if (!records->left)
		return false;
	record->type = op_cursor_varint32(records);
	record->fields = op_cursor_split(records, op_cursor_varint(records));
	return !records->failed;
}
