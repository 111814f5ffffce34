#include "pp/import/gunzip.h"

#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_ONLY = MAX_WBITS + 16, STEP = 256 << 10 };
// No profile packs so well, and this spares expanding such a file all the way to the limit.
enum { RATIO_LIMIT = 500, ANY_RATIO_SIZE = 64 << 20 };

static void stream_cleanup(z_stream *stream)
{
	inflateEnd(stream);
}

// Without `out`, it only measures.
static struct op_error *expand(struct op_bytes packed, size_t limit, struct op_buffer *out)
{
	op_auto(stream) z_stream stream = { .next_in = packed.data, .avail_in = packed.size };
	op_auto_free uint8_t *piece = op_alloc(STEP, 1);
	size_t total = 0;

	if (inflateInit2(&stream, GZIP_ONLY) != Z_OK)
		op_out_of_memory();
	inflateValidate(&stream, out != NULL);
	for (;;) {
		stream.next_out = piece;
		stream.avail_out = STEP;
		int status = inflate(&stream, Z_NO_FLUSH);
		if (status != Z_OK && status != Z_STREAM_END)
			return op_error_new("the gzip data is %s; copy or compress the file again",
					    status == Z_BUF_ERROR ? "cut short" : "damaged");
		total += STEP - stream.avail_out;
		if (total > limit)
			return op_error_new("it expands past the limit of %zu MiB; import it in "
					    "parts, and merge them",
					    limit >> 20);
		if (total > ANY_RATIO_SIZE && total / RATIO_LIMIT > packed.size - stream.avail_in)
			return op_error_new("it expands past the limit of %d times its size; if it "
					    "is a profile, unpack it first",
					    RATIO_LIMIT);
		if (out)
			op_buffer_add(out, piece, STEP - stream.avail_out);
		if (status != Z_STREAM_END)
			continue;
		// Like gzip itself, allow padding with zeros.
		for (; stream.avail_in && !*stream.next_in; stream.avail_in--)
			stream.next_in++;
		if (!stream.avail_in)
			return NULL;
		inflateReset(&stream);
	}
}

struct op_error *op_gunzip(struct op_bytes packed, size_t limit, struct op_buffer *out)
{
	OP_TRY(expand(packed, limit, NULL));
	OP_TRY(expand(packed, limit, out));
	if (out->failed)
		op_out_of_memory();
	return NULL;
}
