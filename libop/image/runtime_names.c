#include "libop/image/runtime_names.h"

#include <ctype.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

#define PYTHON_PREFIX "py::"

static const char *const v8_functions[] = { "JS:",     "LazyCompile:",	       "Function:", "Eval:",
					    "Script:", "InterpretedFunction:", NULL };
static const char *const v8_stubs[] = { "Builtin:", "BytecodeHandler:", "Stub:", "Handler:", NULL };
static const char *const wasm_tiers[] = { "-liftoff", "-turbofan" };

// NULL if there is none. "Function::call" is C++.
static const char *after_tag(const char *name, const char *const *tags)
{
	for (; *tags; tags++) {
		const char *rest = op_after_prefix(name, *tags);

		if (rest && *rest && *rest != ':')
			return rest;
	}
	return NULL;
}

// The "::" in "void [Assembly] Space.Class::Run(int32)[Tier]", or NULL.
static const char *dotnet_separator(const char *name)
{
	const char *assembly = strstr(name, " [");
	const char *type = assembly ? strstr(assembly, "] ") : NULL;
	const char *separator = type ? strstr(type, "::") : NULL;

	// A demangled C++ name has no space after "[abi:cxx11]", and none but " [clone" before "[".
	return separator && strchr(separator, '(') && !op_after_prefix(assembly, " [clone") ?
		       separator :
		       NULL;
}

// "stub Allocate<FixupPrecode>", or before .NET 10 "stub<1> Allocate<Precode>".
static bool is_dotnet_stub(const char *name)
{
	return (op_after_prefix(name, "stub ") || op_after_prefix(name, "stub<")) &&
	       strchr(name, ' ') && op_has_suffix(name, ">");
}

enum op_runtime op_runtime_of_name(const char *name)
{
	if (after_tag(name, v8_functions) || after_tag(name, v8_stubs))
		return OP_RUNTIME_V8;
	// pybind11's namespace is often called py too, but a C++ name has no single colon.
	const char *function = op_after_prefix(name, PYTHON_PREFIX);
	const char *colon = function ? strchr(function, ':') : NULL;
	if (colon && colon[1] != ':')
		return OP_RUNTIME_CPYTHON;
	return dotnet_separator(name) || is_dotnet_stub(name) ? OP_RUNTIME_DOTNET : OP_RUNTIME_NONE;
}

// Cuts ":NUMBER" off the end, and gives the number or 0.
static uint32_t cut_number(char *text)
{
	char *colon = strrchr(text, ':');

	if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
		return 0;
	*colon = 0;
	return (uint32_t)strtoul(colon + 1, NULL, 10);
}

// The space between function and script, or NULL. Either may hold spaces.
static const char *v8_separator(const char *text)
{
	static const char *const starts[] = { " /", " file://", " node:" };

	for (size_t i = 0; i < OP_LENGTH(starts); i++)
		if (strstr(text, starts[i]))
			return strstr(text, starts[i]);
	return strrchr(text, ' ');
}

static void parse_v8(const char *text, struct op_runtime_name *parsed)
{
	// Interpreted, baseline, Maglev and TurboFan code; "'" is code made for one closure, and
	// "o" code that is entered in the middle of a loop.
	text += op_after_prefix(text, "o+") || op_after_prefix(text, "o*");
	size_t mark = strspn(text, "~^+*'");
	op_auto_free char *bare = op_strdup(text + mark);
	const char *space = v8_separator(bare);

	if (!space || !isdigit((unsigned char)bare[strlen(bare) - 1]) || !strchr(space, ':')) {
		for (size_t i = 0; i < OP_LENGTH(wasm_tiers); i++)
			if (op_has_suffix(bare, wasm_tiers[i]))
				bare[strlen(bare) - strlen(wasm_tiers[i])] = 0;
		parsed->full = op_strdup(*bare ? bare : "<anonymous>");
		parsed->brief = op_strdup(parsed->full);
		parsed->stable = op_format("JS:%s", bare);
		return;
	}
	op_auto_free char *function =
		space > bare ? op_strndup(bare, space - bare) : op_strdup("<anonymous>");
	const char *place = op_after_prefix(space + 1, "file://") ?: space + 1;

	parsed->file = op_strdup(place);
	uint32_t last = cut_number(parsed->file);
	parsed->line = cut_number(parsed->file) ?: last;
	parsed->stable = op_format("JS:%s", bare);
	parsed->full = op_format("%s (%s)", function, place);
	// Node's own modules are known by their whole names.
	parsed->brief = op_format("%s (%s:%u)", function,
				  op_after_prefix(place, "node:") ? parsed->file :
								    op_basename(parsed->file),
				  parsed->line);
}

static void parse_python(const char *name, struct op_runtime_name *parsed)
{
	const char *function = name + strlen(PYTHON_PREFIX);
	int length = (int)strcspn(function, ":");

	parsed->stable = op_strdup(name);
	parsed->file = op_strdup(function + length + 1);
	parsed->full = op_format("%.*s (%s)", length, function, parsed->file);
	parsed->brief = op_format("%.*s (%s)", length, function, op_basename(parsed->file));
}

// The length of "[Assembly]" before a type's name, or 0 for an array's or a generic's brackets.
static size_t assembly_length(const char *start, const char *at)
{
	if (*at != '[' || (at > start && !strchr(" (,<[", at[-1])))
		return 0;
	size_t length = 1 + strcspn(at + 1, "[]");
	return at[length] == ']' ? length + 1 + (at[length + 1] == ' ') : 0;
}

static size_t keyword_length(const char *start, const char *at)
{
	static const char *const keywords[] = { "instance ", "class ", "valuetype " };

	for (size_t i = 0; i < OP_LENGTH(keywords); i++)
		if ((at == start || strchr(" (,<[", at[-1])) && op_after_prefix(at, keywords[i]))
			return strlen(keywords[i]);
	return 0;
}

// As C# would have it: no assemblies, no keywords of the intermediate language, and "." for "::".
static char *plain_dotnet(const char *start, const char *end)
{
	op_auto(op_buffer) struct op_buffer out = { 0 };

	for (const char *at = start; at < end;) {
		size_t skipped = assembly_length(start, at) ?: keyword_length(start, at);

		if (skipped) {
			at += skipped;
		} else if (op_after_prefix(at, "::")) {
			op_buffer_text(&out, ".");
			at += 2;
		} else {
			op_buffer_printf(&out, "%c", *at++);
		}
	}
	return op_strdup(op_buffer_as_text(&out));
}

static void parse_dotnet(const char *name, struct op_runtime_name *parsed)
{
	const char *separator = dotnet_separator(name);
	const char *close = strrchr(separator, ')');
	const char *end = close && close[1] == '[' ? close + 1 : name + strlen(name);
	const char *type = strstr(strstr(name, " ["), "] ") + 2;

	parsed->stable = op_strndup(name, end - name);
	parsed->full = plain_dotnet(name, end);
	parsed->brief = plain_dotnet(type, strchr(separator, '('));
}

bool op_runtime_name_parse(const char *name, struct op_runtime_name *parsed)
{
	parsed->runtime = op_runtime_of_name(name);
	if (parsed->runtime == OP_RUNTIME_NONE)
		return false;
	parsed->stub = parsed->runtime == OP_RUNTIME_V8 ?
			       after_tag(name, v8_stubs) != NULL :
			       parsed->runtime == OP_RUNTIME_DOTNET && is_dotnet_stub(name);
	if (parsed->stub) {
		parsed->stable = op_strdup(name);
		parsed->full = op_strdup(name);
		parsed->brief = op_strdup(name);
	} else if (parsed->runtime == OP_RUNTIME_V8) {
		parse_v8(after_tag(name, v8_functions), parsed);
	} else if (parsed->runtime == OP_RUNTIME_CPYTHON) {
		parse_python(name, parsed);
	} else {
		parse_dotnet(name, parsed);
	}
	return true;
}

void op_runtime_name_cleanup(struct op_runtime_name *parsed)
{
	free(parsed->stable);
	free(parsed->full);
	free(parsed->brief);
	free(parsed->file);
}
