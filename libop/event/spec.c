#include "libop/event/spec.h"

#include <ctype.h>
#include <string.h>

#include "libop/base/units.h"

static bool starts_word(const char *text)
{
	return isalpha((unsigned char)*text) || *text == '_';
}

static size_t name_length(const char *text)
{
	size_t length = strcspn(text, ":");

	if (text[length] && text[length + 1] == ':' && starts_word(text + length + 2))
		length += 2 + strcspn(text + length + 2, ":");
	while (text[length] && starts_word(text + length + 1))
		length += 1 + strcspn(text + length + 1, ":");
	return length;
}

// Leaves `value` alone if the field is absent or empty.
static struct op_error *parse_field(const char *field, const char *what, uint64_t least,
				    uint64_t most, uint64_t *value)
{
	if (!field || !*field)
		return NULL;
	return op_error_context(op_parse_number(field, least, most, value), "%s", what);
}

static struct op_error *parse_fields(char *fields, bool counted, struct op_event_spec *spec)
{
	uint64_t kernel = 1;
	uint64_t user = 1;
	const char *pmu_end = strstr(spec->name, "::");
	// With no count between them, a unit mask's name has been taken as part of the event's.
	bool mask_taken = counted && strchr(pmu_end ? pmu_end + 2 : spec->name, ':');

	if (!counted)
		OP_TRY(parse_field(strsep(&fields, ":"), "count", 1, INT64_MAX, &spec->count));
	const char *mask = mask_taken ? NULL : strsep(&fields, ":");

	if (mask && starts_word(mask))
		spec->unit_mask_name = op_strdup(mask);
	else
		OP_TRY(parse_field(mask, "unit mask", 0, UINT32_MAX, &spec->unit_mask));
	OP_TRY(parse_field(strsep(&fields, ":"), "kernel", 0, 1, &kernel));
	OP_TRY(parse_field(strsep(&fields, ":"), "user", 0, 1, &user));
	if (fields)
		return op_error_new("too many fields; use %s", op_event_syntax(counted));
	if (!kernel && !user)
		return op_error_new("it would count nothing; set kernel or user to 1");
	spec->kernel = kernel;
	spec->user = user;
	return NULL;
}

static struct op_error *parse(const char *text, bool counted, struct op_event_spec *spec)
{
	*spec = (struct op_event_spec){ 0 };
	if (strlen(text) > OP_EVENT_SPEC_LIMIT)
		return op_error_new("it is longer than %d bytes", OP_EVENT_SPEC_LIMIT);
	if (!*text || *text == ':')
		return op_error_new("it has no name; use %s", op_event_syntax(counted));
	size_t length = name_length(text);
	op_auto_free char *fields = op_strdup(text + length + (text[length] == ':'));

	spec->name = op_strndup(text, length);
	return parse_fields(fields, counted, spec);
}

struct op_error *op_event_spec_parse(const char *text, struct op_event_spec *spec)
{
	return parse(text, false, spec);
}

struct op_error *op_event_spec_parse_counted(const char *text, struct op_event_spec *spec)
{
	return parse(text, true, spec);
}

void op_event_spec_cleanup(struct op_event_spec *spec)
{
	free(spec->name);
	free(spec->unit_mask_name);
	*spec = (struct op_event_spec){ 0 };
}
