#include "libop/image/java.h"

#include <ctype.h>

#include "libop/base/text.h"
#include "libop/image/demangle.h"

#define DIGITS "0123456789"

enum { SHORTEST_ADDRESS = 8 };

// The put functions give the rest of the text, or NULL if it is malformed.
static const char *put_class(const char *at, struct op_buffer *out)
{
	size_t length = strcspn(at, ";()");

	if (!length || at[length] != ';')
		return NULL;
	for (size_t i = 0; i < length; i++)
		op_buffer_add(out, at[i] == '/' ? "." : at + i, 1);
	return at + length + 1;
}

static const char *put_type(const char *at, struct op_buffer *out)
{
	static const char letters[] = "BCDFIJSVZ";
	static const char *const primitives[] = { "byte", "char",  "double", "float",  "int",
						  "long", "short", "void",   "boolean" };
	size_t dimensions = strspn(at, "[");
	char letter = at[dimensions];
	const char *primitive = letter ? strchr(letters, letter) : NULL;

	at += dimensions + 1;
	if (primitive)
		op_buffer_text(out, primitives[primitive - letters]);
	else
		at = letter == 'L' ? put_class(at, out) : NULL;
	while (dimensions--)
		op_buffer_text(out, "[]");
	return at;
}

bool op_java_demangle_type(const char *signature, struct op_buffer *out)
{
	const char *rest = put_type(signature, out);

	return rest && !*rest;
}

static const char *put_parameters(const char *at, struct op_buffer *out)
{
	op_buffer_text(out, "(");
	while (at && *at != ')') {
		at = put_type(at, out);
		if (at && *at != ')')
			op_buffer_text(out, ", ");
	}
	op_buffer_text(out, ")");
	return at ? at + 1 : NULL;
}

bool op_java_demangle(const char *name, bool brief, struct op_buffer *out)
{
	op_auto(op_buffer) struct op_buffer method = { 0 };
	op_auto(op_buffer) struct op_buffer result = { 0 };
	const char *at = name[0] == 'L' ? put_class(name + 1, &method) : NULL;
	const char *parameters = at ? strchr(at, '(') : NULL;

	if (!parameters || parameters == at)
		return false;
	op_buffer_text(&method, ".");
	op_buffer_add(&method, at, parameters - at);
	size_t brief_size = method.size;
	at = put_parameters(parameters + 1, &method);
	const char *suffix = at ? put_type(at, &result) : NULL;
	if (!suffix || isalnum((unsigned char)*suffix))
		return false;
	if (!brief)
		op_buffer_printf(out, "%s ", op_buffer_as_text(&result));
	op_buffer_add(out, method.data, brief ? brief_size : method.size);
	op_buffer_text(out, suffix);
	return true;
}

static bool ends_class(char next)
{
	return !isalnum((unsigned char)next) && next != '_' && next != '/';
}

// The length of a hidden class's suffix, such as "/0x00007f3c", or 0 if none starts here. Before
// JDK 11 a generated class has a decimal hash instead.
static size_t suffix_length(const char *at, bool generated)
{
	if (*at != '/' && *at != '.' && *at != '+')
		return 0;
	const char *address = op_after_prefix(at + 1, "0x");
	size_t digits = address ? strspn(address, DIGITS "abcdefABCDEF") : strspn(at + 1, DIGITS);
	size_t length = digits + (address ? 3 : 1);
	bool plausible = address ? digits >= SHORTEST_ADDRESS : generated && digits;
	return plausible && ends_class(at[length]) ? length : 0;
}

char *op_java_normalize(const char *name)
{
	char *result = op_strdup(name);
	char *out = result;
	bool generated = false;

	if (!strstr(name, "0x") && !strstr(name, "Lambda"))
		return result;
	for (const char *at = name; *at;) {
		const char *counter = *at == '$' ? op_after_prefix(at, "$$Lambda$") : NULL;
		size_t digits = counter ? strspn(counter, DIGITS) : 0;
		size_t suffix = suffix_length(at, generated);

		// Without a suffix, the counter is in a class file's name and never changes.
		if (digits && suffix_length(counter + digits, true)) {
			out = mempcpy(out, at, strlen("$$Lambda"));
			at = counter + digits;
			generated = true;
		} else if (suffix) {
			at += suffix;
		} else {
			generated = (generated && *at != ';') ||
				    (*at == 'L' && op_after_prefix(at, "LambdaForm$"));
			*out++ = *at++;
		}
	}
	*out = 0;
	return result;
}
