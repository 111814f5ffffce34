#include "pp/inspect/record_text.h"

#include <inttypes.h>

#include "libop/base/json.h"
#include "libop/base/units.h"
#include "libop/jit/jitdump_fields.h"
#include "libop/session/sample_columns.h"

// Text shows its values as JSON does, so every one stays on its line.
struct line {
	struct op_json json;
	bool is_json;
	struct op_cursor fields;
	struct op_jitdump_writer order;
	uint64_t last_number;
};

static struct op_json *key(struct line *line, const char *name)
{
	if (line->is_json || line->json.depth > 1)
		return op_json_key(&line->json, name);
	op_buffer_printf(line->json.out, " %s=", name);
	line->json.after_key = true;
	return &line->json;
}

static void show_text(struct op_json *json, struct op_buffer *text)
{
	op_json_string(json, op_buffer_as_text(text));
	json->out->failed |= text->failed;
	op_buffer_cleanup(text);
}

static void show_bytes(struct op_json *json, struct op_bytes bytes)
{
	static const char digits[] = "0123456789abcdef";
	struct op_buffer text = { 0 };

	for (size_t i = 0; i < bytes.size; i++)
		op_buffer_add(&text,
			      (char[]){ digits[bytes.data[i] >> 4], digits[bytes.data[i] & 15] },
			      2);
	show_text(json, &text);
}

static void show_address(struct op_json *json, uint64_t address)
{
	struct op_buffer text = { 0 };

	op_buffer_printf(&text, "0x%" PRIx64, address);
	show_text(json, &text);
}

static void show_numbers(struct op_json *json, struct op_cursor *fields, bool zigzag)
{
	struct op_cursor numbers = op_cursor_split(fields, op_cursor_varint(fields));

	op_json_begin_array(json);
	while (numbers.left) {
		if (zigzag)
			op_json_signed(json, op_cursor_zigzag(&numbers));
		else
			op_json_unsigned(json, op_cursor_varint(&numbers));
	}
	op_json_end_array(json);
	if (numbers.failed)
		op_cursor_fail(fields);
}

static void show_value(struct line *line, struct op_json *json, char encoding)
{
	struct op_cursor *fields = &line->fields;
	struct op_buffer text = { 0 };

	switch (encoding) {
	case 'v':
		op_json_unsigned(json, line->last_number = op_cursor_varint(fields));
		break;
	case 'w':
		op_json_unsigned(json, op_jitdump_u32(line->order, fields));
		break;
	case 'q':
		op_json_unsigned(json, line->last_number = op_jitdump_u64(line->order, fields));
		break;
	case 'x':
		show_address(json, op_cursor_varint(fields));
		break;
	case 'a':
		show_address(json, op_jitdump_u64(line->order, fields));
		break;
	case 'k':
		line->last_number = op_cursor_varint(fields);
		op_json_unsigned(json, line->last_number >> OP_FRAME_KIND_BITS);
		op_json_unsigned(key(line, "kind"), line->last_number % (1 << OP_FRAME_KIND_BITS));
		break;
	case 's':
		op_json_string(json, op_cursor_string(fields));
		break;
	case 't':
		op_buffer_add(&text, fields->at, fields->left);
		op_cursor_take(fields, fields->left);
		show_text(json, &text);
		break;
	case 'V':
	case 'Z':
		show_numbers(json, fields, encoding == 'Z');
		break;
	case 'b':
		show_bytes(json, op_cursor_blob(fields));
		break;
	default:
		show_bytes(json, op_cursor_take(fields, fields->left));
	}
}

// Shows fields up to the end or to a group, whose encoding it gives with `*form` just after it.
static char show_plain_fields(struct line *line, const char **form)
{
	while (**form) {
		const char *colon = strchr(*form, ':');
		op_auto_free char *name = op_strndup(*form, colon - *form);
		struct op_json *json = key(line, name);

		*form = colon + 2 + (colon[2] == ' ');
		if (colon[1] == '#' || colon[1] == '*')
			return colon[1];
		show_value(line, json, colon[1]);
	}
	return 0;
}

static void show_fields(struct line *line, const char *form)
{
	char group = show_plain_fields(line, &form);

	if (!group)
		return;
	op_json_begin_array(&line->json);
	for (uint64_t left = line->last_number;
	     !line->fields.failed && (group == '#' ? left : line->fields.left); left--) {
		const char *member = form;

		op_json_begin_object(&line->json);
		show_plain_fields(line, &member);
		op_json_end_object(&line->json);
	}
	op_json_end_array(&line->json);
}

static bool show_as(struct op_buffer *out, bool json, const char *name, const char *form,
		    const struct op_shown_record *record)
{
	struct line line = { .json = { .out = out, .depth = !json },
			     .is_json = json,
			     .fields = record->fields,
			     .order.swapped = record->swapped };

	if (json) {
		op_json_begin_object(&line.json);
		op_json_string(key(&line, "in"), record->file);
		op_json_unsigned(key(&line, "at"), record->offset);
		op_json_string(key(&line, "record"), name);
	} else {
		op_buffer_printf(out, "%" PRIu64 " %s", record->offset, name);
	}
	if (!form)
		op_json_unsigned(key(&line, "type"), record->type);
	show_fields(&line, form ?: "bytes:r");
	if (line.fields.left)
		show_fields(&line, "rest:r");
	if (json)
		op_json_end_object(&line.json);
	else
		op_buffer_text(out, "\n");
	return !line.fields.failed;
}

bool op_show_record(struct op_buffer *out, bool json, const struct op_record_form *forms,
		    const struct op_shown_record *record)
{
	size_t start = out->size;

	while (forms->name && forms->type != record->type)
		forms++;
	if (!forms->name)
		return show_as(out, json, "unknown", NULL, record);
	if (show_as(out, json, forms->name, forms->fields, record))
		return true;
	out->size = start;
	show_as(out, json, "malformed", NULL, record);
	return false;
}
