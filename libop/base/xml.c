#include "libop/base/xml.h"

#include "libop/base/text.h"

void op_append_xml(struct op_buffer *out, const char *text)
{
	static const char markup[] = "&<>\"'";
	static const char *const entities[] = { "&amp;", "&lt;", "&gt;", "&quot;", "&apos;" };
	op_auto(op_buffer) struct op_buffer printable = { 0 };

	op_append_printable(&printable, text);
	for (const char *at = op_buffer_as_text(&printable); *at;) {
		size_t plain = strcspn(at, markup);

		op_buffer_add(out, at, plain);
		at += plain;
		if (*at)
			op_buffer_text(out, entities[strchr(markup, *at++) - markup]);
	}
	out->failed |= printable.failed;
}

void op_append_xml_attribute(struct op_buffer *out, const char *name, const char *value)
{
	op_buffer_printf(out, " %s=\"", name);
	op_append_xml(out, value);
	op_buffer_text(out, "\"");
}
