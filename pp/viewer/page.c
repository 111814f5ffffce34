#include "pp/viewer/page.h"

#define ZLIB_CONST
#include <zlib.h>

#include "pp/viewer/data.h"

#define DATA_SLOT "@DATA@"

enum { GZIP_WINDOW = MAX_WBITS + 16, GZIP_MEMORY_LEVEL = 8 };

extern const unsigned char op_page_template[]; // embed.sh makes it

static void add_gzip(struct op_buffer *out, struct op_bytes plain)
{
	z_stream zlib = { .next_in = plain.data, .avail_in = plain.size };

	if (plain.size > INT32_MAX ||
	    deflateInit2(&zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK) {
		out->failed = true;
		return;
	}
	zlib.avail_out = deflateBound(&zlib, plain.size);
	zlib.next_out = op_buffer_room(out, zlib.avail_out);
	if (zlib.next_out && deflate(&zlib, Z_FINISH) == Z_STREAM_END)
		out->size += zlib.total_out;
	else
		out->failed = true;
	deflateEnd(&zlib);
}

static void add_base64(struct op_buffer *out, struct op_bytes bytes)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < bytes.size; at += 3) {
		size_t count = OP_MIN(bytes.size - at, 3);
		char group[] = "====";
		uint32_t bits = 0;

		for (size_t i = 0; i < count; i++)
			bits |= (uint32_t)bytes.data[at + i] << (16 - 8 * i);
		for (size_t i = 0; i <= count; i++)
			group[i] = digits[bits >> (18 - 6 * i) & 63];
		op_buffer_text(out, group);
	}
}

void op_page_write(struct op_buffer *out, const struct op_page *page)
{
	op_auto(op_buffer) struct op_buffer json = { 0 };
	op_auto(op_buffer) struct op_buffer packed = { 0 };
	const char *template = (const char *)op_page_template;
	const char *slot = strstr(template, DATA_SLOT);

	op_page_write_data(&json, page);
	add_gzip(&packed, op_buffer_bytes(&json));
	op_buffer_add(out, template, slot - template);
	add_base64(out, op_buffer_bytes(&packed));
	op_buffer_text(out, slot + strlen(DATA_SLOT));
	out->failed |= json.failed || packed.failed;
}
