#include "pp/annotate/java_package.h"

#include <ctype.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

static bool accept(struct op_cursor *text, const char *word)
{
	size_t length = strlen(word);

	if (text->left < length || memcmp(text->at, word, length) != 0)
		return false;
	op_cursor_take(text, length);
	return true;
}

static void skip_past(struct op_cursor *text, const char *end)
{
	while (text->left && !accept(text, end))
		op_cursor_u8(text);
}

static void skip_blanks(struct op_cursor *text)
{
	while (text->left) {
		if (accept(text, "/*"))
			skip_past(text, "*/");
		else if (accept(text, "//") || accept(text, "#!") || accept(text, "@file:"))
			skip_past(text, "\n");
		else if (isspace(*text->at))
			op_cursor_u8(text);
		else
			return;
	}
}

static bool at_letter(const struct op_cursor *text)
{
	return text->left &&
	       (isalnum(*text->at) || *text->at == '_' || *text->at == '$' || *text->at >= 0x80);
}

bool op_java_package_matches(struct op_bytes source, const char *recorded_name)
{
	struct op_cursor text = op_cursor_over(source.data, source.size);
	op_auto(op_buffer) struct op_buffer expected = { 0 };

	accept(&text, "\xef\xbb\xbf");
	skip_blanks(&text);
	if (accept(&text, "package") && !at_letter(&text)) {
		do {
			skip_blanks(&text);
			while (at_letter(&text))
				op_buffer_fixed(&expected, op_cursor_u8(&text), 1);
			op_buffer_text(&expected, "/");
			skip_blanks(&text);
		} while (accept(&text, "."));
	}
	op_buffer_text(&expected, op_basename(recorded_name));
	return op_equal(op_buffer_as_text(&expected), recorded_name);
}
