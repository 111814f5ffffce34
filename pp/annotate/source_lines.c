#include "pp/annotate/source_lines.h"

#include <iconv.h>

#include "libop/base/text.h"

static bool begins_with(struct op_bytes text, const char *mark)
{
	return text.size >= strlen(mark) && !memcmp(text.data, mark, strlen(mark));
}

void op_source_decode(struct op_buffer *contents)
{
	struct op_bytes text = op_buffer_bytes(contents);

	if (!begins_with(text, "\xff\xfe") && !begins_with(text, "\xfe\xff"))
		return;

	iconv_t converter = iconv_open("UTF-8", "UTF-16");

	if ((intptr_t)converter == -1)
		return;

	size_t room = text.size * 2;
	op_auto_free char *decoded = op_alloc(room, 1);
	char *from = (char *)contents->data;
	char *to = decoded;

	if (iconv(converter, &from, &text.size, &to, &room) != (size_t)-1) {
		op_buffer_clear(contents);
		op_buffer_add(contents, decoded, to - decoded);
	}
	iconv_close(converter);
}

void op_source_split(struct op_bytes contents, const char *name, op_source_lines *lines)
{
	struct op_cursor text = op_cursor_over(contents.data, contents.size);
	// C and Java end a line at a carriage return alone, and Rust does not.
	bool lone_return = !op_has_suffix(name, ".rs");

	if (begins_with(contents, OP_BYTE_ORDER_MARK))
		op_cursor_take(&text, 3);
	while (text.left) {
		size_t size = 0;
		size_t ending = 0;

		for (; size < text.left; size++) {
			struct op_bytes rest = { text.at + size, text.left - size };

			if (*rest.data == '\r')
				ending = begins_with(rest, "\r\n") ? 2 : lone_return;
			else
				ending = *rest.data == '\n';
			if (ending)
				break;
		}
		op_vector_push(lines, op_cursor_take(&text, size));
		op_cursor_take(&text, ending);
	}
}
