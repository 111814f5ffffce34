#include "libop/image/unpack.h"

#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "libop/base/file.h"
#include "libop/base/io.h"
#include "libop/base/units.h"
#include "libop/image/sections.h"

enum { STEP = 64 << 10, DICTIONARY_LIMIT = 128 << 20, GZIP_WINDOW = 16 + MAX_WBITS };

// The expanders say whether the stream was whole, and stop once `out` is past the limit.
static bool expand_xz(struct op_bytes packed, size_t limit, struct op_buffer *out)
{
	lzma_stream stream = { .next_in = packed.data, .avail_in = packed.size };
	lzma_ret status = lzma_stream_decoder(&stream, DICTIONARY_LIMIT, 0);

	while (status == LZMA_OK && out->size <= limit &&
	       (stream.next_out = op_buffer_room(out, STEP))) {
		stream.avail_out = STEP;
		status = lzma_code(&stream, LZMA_FINISH);
		out->size += STEP - stream.avail_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

static bool expand_gzip(struct op_bytes packed, size_t limit, struct op_buffer *out)
{
	z_stream stream = { .next_in = (Bytef *)packed.data, .avail_in = packed.size };
	int status = inflateInit2(&stream, GZIP_WINDOW);

	while (status == Z_OK && out->size <= limit &&
	       (stream.next_out = op_buffer_room(out, STEP))) {
		stream.avail_out = STEP;
		status = inflate(&stream, Z_NO_FLUSH);
		out->size += STEP - stream.avail_out;
	}
	inflateEnd(&stream);
	return status == Z_STREAM_END;
}

static bool expand_zstd(struct op_bytes packed, size_t limit, struct op_buffer *out)
{
	ZSTD_DCtx *context = ZSTD_createDCtx();
	ZSTD_inBuffer input = { packed.data, packed.size, 0 };
	size_t left = 1;

	for (bool more = context; more && out->size <= limit && op_buffer_room(out, STEP);) {
		ZSTD_outBuffer output = { out->data + out->size, STEP, 0 };

		left = ZSTD_decompressStream(context, &output, &input);
		out->size += output.pos;
		more = left && !ZSTD_isError(left) && (output.pos || input.pos < input.size);
	}
	ZSTD_freeDCtx(context);
	return !left;
}

struct op_error *op_unpack(struct op_bytes packed, size_t limit, struct op_buffer *out)
{
	static const struct {
		uint8_t magic[2];
		bool (*expand)(struct op_bytes, size_t, struct op_buffer *);
	} formats[] = { { { 0xfd, '7' }, expand_xz },
			{ { 0x1f, 0x8b }, expand_gzip },
			{ { 0x28, 0xb5 }, expand_zstd } };

	for (size_t i = 0; packed.size >= 2 && i < OP_LENGTH(formats); i++) {
		if (memcmp(packed.data, formats[i].magic, 2) != 0)
			continue;
		bool whole = formats[i].expand(packed, limit, out);
		if (out->size > limit)
			return op_error_new("it expands past the limit of %s",
					    op_format_size(limit).text);
		return whole ? NULL : op_error_new("its compressed data is damaged");
	}
	return op_error_new("it is neither ELF nor compressed with xz, zstd or gzip");
}

struct op_error *op_elf_open_packed(const char *path, struct op_elf **elf)
{
	op_auto(op_buffer) struct op_buffer packed = { 0 };
	op_auto(op_buffer) struct op_buffer bytes = { 0 };
	op_auto_close int fd = -1;
	char magic[SELFMAG] = "";

	OP_TRY(op_open_regular(AT_FDCWD, path, 0, &fd, NULL));
	if (op_read_at(fd, magic, SELFMAG, 0) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG))
		return op_elf_open_fd(op_take_fd(&fd), path, elf);
	OP_TRY(op_read_stream(fd, path, OP_MODULE_SIZE_LIMIT, &packed));
	OP_TRY(op_error_context(op_unpack(op_buffer_bytes(&packed), OP_MODULE_SIZE_LIMIT, &bytes),
				"cannot read %s", path));
	return op_elf_open_memory(op_buffer_bytes(&bytes), path, elf);
}

struct op_elf *op_elf_open_mini_debug(const struct op_elf *elf)
{
	op_auto(op_buffer) struct op_buffer packed = { 0 };
	op_auto(op_buffer) struct op_buffer bytes = { 0 };
	struct op_elf *mini = NULL;
	GElf_Shdr section;

	if (!op_section_named(elf, ".gnu_debugdata", &section) ||
	    section.sh_size > OP_MINI_DEBUG_LIMIT ||
	    !op_elf_read_table(elf, section.sh_offset, section.sh_size, &packed))
		return NULL;
	op_error_free(op_unpack(op_buffer_bytes(&packed), OP_MINI_DEBUG_LIMIT, &bytes) ?:
			      op_elf_open_memory(op_buffer_bytes(&bytes), op_elf_name(elf), &mini));
	return mini;
}
