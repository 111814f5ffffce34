#include "pp/import/text_lines.h"

#include <errno.h>
#include <iconv.h>

#include "libop/base/text.h"
#include "pp/model/build.h"

static bool starts_with(struct op_bytes contents, const char *mark, size_t size)
{
	return contents.size >= size && !memcmp(contents.data, mark, size);
}

// NULL for UTF-8.
static const char *wide_encoding(struct op_bytes contents)
{
	size_t size = OP_MIN(contents.size, 4096);
	size_t zeros[2] = { 0 };

	if (starts_with(contents, "\xff\xfe\0\0", 4))
		return "UTF-32LE";
	if (starts_with(contents, "\0\0\xfe\xff", 4))
		return "UTF-32BE";
	if (starts_with(contents, "\xff\xfe", 2))
		return "UTF-16LE";
	if (starts_with(contents, "\xfe\xff", 2))
		return "UTF-16BE";
	// With no mark, the high bytes of ASCII characters give it away.
	for (size_t i = 0; i < size; i++)
		zeros[i % 2] += !contents.data[i];
	if (zeros[1] > size / 8 + 4 * zeros[0])
		return "UTF-16LE";
	return zeros[0] > size / 8 + 4 * zeros[1] ? "UTF-16BE" : NULL;
}

// Converts as much as is valid, and says whether that was all.
static struct op_error *convert(struct op_bytes contents, const char *encoding,
				struct op_buffer *text, bool *whole)
{
	iconv_t converter = iconv_open("UTF-8", encoding);
	size_t room = contents.size / 2 * 3;
	char *in = (char *)contents.data;

	if ((intptr_t)converter == -1)
		return op_error_sys(errno, "cannot convert from %s", encoding);
	char *out = (char *)op_buffer_room(text, room);
	if (!out)
		op_out_of_memory();
	*whole = iconv(converter, &in, &contents.size, &out, &room) != (size_t)-1;
	text->size = (uint8_t *)out - text->data;
	iconv_close(converter);
	return NULL;
}

// A file that was converted twice has two CRs before each LF.
static void unify_line_endings(struct op_buffer *text)
{
	uint8_t *out = text->size ? memchr(text->data, '\r', text->size) : NULL;

	if (!out)
		return;
	const uint8_t *end = text->data + text->size;
	for (const uint8_t *in = out; in < end; in++) {
		if (*in != '\r') {
			*out++ = *in;
			continue;
		}
		if (end - in > 2 && in[1] == '\r' && in[2] == '\n')
			in++;
		if (end - in > 1 && in[1] == '\n')
			in++;
		*out++ = '\n';
	}
	text->size = out - text->data;
}

static size_t line_at(const struct op_buffer *text, size_t offset)
{
	size_t line = 1;

	for (size_t i = 0; i < offset; i++)
		line += text->data[i] == '\n';
	return line;
}

static size_t valid_utf8_size(const struct op_buffer *text)
{
	iconv_t converter = iconv_open("WCHAR_T", "UTF-8");
	char *in = (char *)text->data;
	size_t left = text->size;
	bool more = true;

	if ((intptr_t)converter == -1)
		return text->size;
	while (more && left) {
		char piece[4096];
		char *out = piece;
		size_t room = sizeof(piece);

		more = iconv(converter, &in, &left, &out, &room) != (size_t)-1 || errno == E2BIG;
	}
	iconv_close(converter);
	return text->size - left;
}

struct op_error *op_decode_text(struct op_profile *profile, struct op_bytes contents,
				struct op_buffer *text)
{
	const char *encoding = wide_encoding(contents);
	bool whole = true;

	if (starts_with(contents, "PERFILE2", 8))
		return op_error_new("this is perf's own file; import the output of 'perf script'");
	if (encoding)
		OP_TRY(convert(contents, encoding, text, &whole));
	else
		op_buffer_add(text, contents.data, contents.size);
	if (text->failed)
		op_out_of_memory();
	unify_line_endings(text);
	size_t length = strlen(op_buffer_as_text(text));
	if (length < text->size)
		return op_error_new("line %zu: a NUL byte, so this is damaged or not text; give "
				    "folded stacks, a pprof profile or the output of 'perf script'",
				    line_at(text, length));
	if (!whole)
		return op_error_new("line %zu: the %s text is damaged or cut short; save it again",
				    line_at(text, length), encoding);
	size_t valid = valid_utf8_size(text);
	if (valid < text->size)
		op_profile_warn(profile,
				op_error_new("line %zu: bytes that are not UTF-8 will show as "
					     "U+FFFD; convert the file with iconv",
					     line_at(text, valid)));
	return NULL;
}

char *op_lines_next(struct op_lines *lines)
{
	struct op_bytes *rest = &lines->rest;

	if (!rest->size)
		return NULL;
	const uint8_t *newline = memchr(rest->data, '\n', rest->size);
	size_t taken = newline ? (size_t)(newline - rest->data) + 1 : rest->size;
	size_t length = taken;
	while (length && strchr(OP_BLANKS "\n", rest->data[length - 1]))
		length--;
	op_buffer_clear(&lines->line);
	op_buffer_add(&lines->line, rest->data, length);
	op_buffer_fixed(&lines->line, 0, 1);
	if (lines->line.failed)
		op_out_of_memory();
	*rest = (struct op_bytes){ rest->data + taken, rest->size - taken };
	lines->number++;
	// Files that were joined have a mark each.
	char *line = (char *)lines->line.data;
	while (op_after_prefix(line, OP_BYTE_ORDER_MARK))
		line += strlen(OP_BYTE_ORDER_MARK);
	return line;
}

void op_lines_cleanup(struct op_lines *lines)
{
	op_buffer_cleanup(&lines->line);
}

void op_warn_of_title(struct op_profile *profile, size_t line)
{
	op_profile_warn(profile,
			op_error_new("line %zu: skipped as a title, since it is no sample", line));
}

bool op_is_decimal(const char *text, size_t length)
{
	size_t points = 0;

	for (size_t i = 0; i < length; i++) {
		if (text[i] == '.')
			points++;
		else if (text[i] < '0' || text[i] > '9')
			return false;
	}
	return points <= 1 && length > points;
}

bool op_parse_decimal(const char *text, size_t length, struct op_decimal *value)
{
	const char *point = memchr(text, '.', length);

	*value = (struct op_decimal){ 0 };
	while (point && text[length - 1] == '0')
		length--;
	for (const char *at = text; at < text + length; at++) {
		if (at == point)
			continue;
		if (__builtin_mul_overflow(value->digits, 10, &value->digits) ||
		    __builtin_add_overflow(value->digits, *at - '0', &value->digits))
			return false;
		value->places += point && at > point;
	}
	return value->places <= OP_DECIMAL_PLACES_LIMIT;
}

uint64_t op_power_of_ten(unsigned exponent)
{
	uint64_t power = 1;

	while (exponent--)
		power *= 10;
	return power;
}
