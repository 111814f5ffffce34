#include "libop/base/json.h"

#include <inttypes.h>
#include <math.h>

#include "libop/base/text.h"

static void new_line(const struct op_json *json)
{
	op_buffer_printf(json->out, "\n%*s", 2 * (int)json->depth, "");
}

// Writes what must come before a key or a value.
static struct op_buffer *next(struct op_json *json)
{
	if (json->depth && !json->after_key) {
		op_buffer_text(json->out, json->after_value ? "," : "");
		if (json->depth <= json->line_depth)
			new_line(json);
	}
	json->after_key = false;
	json->after_value = true;
	return json->out;
}

static void begin(struct op_json *json, const char *bracket)
{
	op_buffer_text(next(json), bracket);
	json->depth++;
	json->after_value = false;
}

static void end(struct op_json *json, const char *bracket)
{
	if (json->depth-- <= json->line_depth && json->after_value)
		new_line(json);
	op_buffer_text(json->out, bracket);
	op_buffer_text(json->out, json->depth ? "" : "\n");
	json->after_value = true;
}

void op_json_begin_object(struct op_json *json)
{
	begin(json, "{");
}

void op_json_end_object(struct op_json *json)
{
	end(json, "}");
}

void op_json_begin_array(struct op_json *json)
{
	begin(json, "[");
}

void op_json_end_array(struct op_json *json)
{
	end(json, "]");
}

struct op_json *op_json_key(struct op_json *json, const char *key)
{
	op_json_string(json, key);
	op_buffer_text(json->out, ":");
	json->after_key = true;
	return json;
}

static bool needs_escape(uint8_t byte)
{
	return byte < 0x20 || byte == 0x7f || byte == '"' || byte == '\\';
}

// Appends the text up to the first byte that needs an escape, and gives that byte's place.
static const char *add_plain(struct op_buffer *out, const char *text)
{
	size_t length = 0;
	uint8_t bits = 0;

	while (!needs_escape(text[length]))
		bits |= text[length++];
	if (bits < 0x80) {
		op_buffer_add(out, text, length);
	} else {
		op_auto_free char *run = op_strndup(text, length);

		op_append_printable(out, run);
	}
	return text + length;
}

void op_json_string(struct op_json *json, const char *text)
{
	if (!text) {
		op_json_null(json);
		return;
	}
	op_buffer_text(next(json), "\"");
	for (; *(text = add_plain(json->out, text)); text++)
		if (*text == '"' || *text == '\\')
			op_buffer_printf(json->out, "\\%c", *text);
		else
			op_buffer_printf(json->out, "\\u%04x", (unsigned)*text);
	op_buffer_text(json->out, "\"");
}

void op_json_unsigned(struct op_json *json, uint64_t value)
{
	op_buffer_printf(next(json), "%" PRIu64, value);
}

void op_json_signed(struct op_json *json, int64_t value)
{
	op_buffer_printf(next(json), "%" PRId64, value);
}

void op_json_double(struct op_json *json, double value)
{
	if (isfinite(value))
		op_buffer_printf(next(json), "%.15g", value);
	else
		op_json_null(json);
}

void op_json_bool(struct op_json *json, bool value)
{
	op_buffer_text(next(json), value ? "true" : "false");
}

void op_json_null(struct op_json *json)
{
	op_buffer_text(next(json), "null");
}

void op_json_begin_report(struct op_json *json, const char *report)
{
	enum { REPORT_VERSION = 1 };

	op_json_begin_object(json);
	op_json_unsigned(op_json_key(json, "version"), REPORT_VERSION);
	op_json_string(op_json_key(json, "report"), report);
}
