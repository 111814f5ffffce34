#include "libop/image/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#include "libop/base/text.h"
#include "libop/image/java.h"
#include "libop/image/runtime_names.h"

// The C++ demangler's use of the stack grows with the name, and its own limit of 1 KiB is too low
// for heavy templates. The D demangler cannot be stopped part of the way.
enum { MANGLED_LIMIT = 8 << 10, MANGLED_D_LIMIT = 1 << 10 };

struct op_error *op_demangle_parse_mode(const char *text, enum op_demangle_mode *mode)
{
	static const char *const names[] = { "none", "normal", "smart" };

	for (size_t i = 0; i < OP_LENGTH(names); i++) {
		if (op_equal(text, names[i])) {
			*mode = (enum op_demangle_mode)i;
			return NULL;
		}
	}
	return op_error_new("\"%s\" is not a way to demangle; use none, normal or smart", text);
}

struct sink {
	struct op_buffer *out;
	jmp_buf full;
};

// Back-references let a short name expand exponentially, and only a jump can stop libiberty.
static void collect(const char *text, size_t size, void *context)
{
	struct sink *sink = context;

	if (sink->out->size + size > OP_DEMANGLE_LIMIT)
		longjmp(sink->full, 1);
	op_buffer_add(sink->out, text, size);
}

static bool run(int (*demangler)(const char *, int, demangle_callbackref, void *), const char *name,
		int options, struct op_buffer *out)
{
	struct sink sink = { .out = out };

	op_buffer_clear(out);
	if (setjmp(sink.full))
		return false;
	return demangler(name, options, collect, &sink);
}

// Replaces [at, end) with text that is no longer.
static void replace(char *at, const char *end, const char *text)
{
	memmove(mempcpy(at, text, strlen(text)), end, strlen(end) + 1);
}

static void replace_words(char *name, const char *word, const char *text)
{
	for (char *at = name; (at = strstr(at, word));) {
		if (at > name && (isalnum((unsigned char)at[-1]) || strchr("_:", at[-1])))
			at++;
		else
			replace(at, at + strlen(word), text);
	}
}

// If the template argument at `at` is the last and begins with `start`, the ">" after it.
static char *last_argument_end(char *at, const char *start)
{
	if (!op_after_prefix(at, start))
		return NULL;
	at += strlen(start);
	for (size_t depth = 1; depth; at++) {
		if (!*at)
			return NULL;
		depth += (*at == '<') - (*at == '>');
	}

	return *at == '>' ? at : NULL;
}

// From the right, so that each one dropped makes the one before it the last.
static void drop_default_arguments(char *name)
{
	static const char *const anywhere[] = { ", std::allocator<", ", std::char_traits<",
						", std::default_delete<" };
	// An algorithm takes these too, and there they are no default.
	static const char *const in_containers[] = { ", std::less<", ", std::equal_to<",
						     ", std::hash<" };
	const char *dropped = NULL;

	for (size_t left = strlen(name); left--;) {
		char *at = name + left;
		char *end = NULL;

		for (size_t i = 0; *at == ',' && !end && i < OP_LENGTH(anywhere); i++)
			end = last_argument_end(at, anywhere[i]);
		for (size_t i = 0; *at == ',' && !end && i < OP_LENGTH(in_containers); i++) {
			end = last_argument_end(at, in_containers[i]);
			end = end == dropped ? end : NULL;
		}
		if (end) {
			replace(at, end, "");
			dropped = at;
		}
	}
}

static void simplify(char *name)
{
	// Without the spaces, dropping an inner argument leaves the outer ones as they were.
	for (char *at = name; (at = strstr(at, "> >"));)
		replace(at, at + 2, ">");
	replace_words(name, "std::__cxx11::", "std::");
	replace_words(name, "std::__1::", "std::");
	drop_default_arguments(name);
	replace_words(name, "std::basic_string<char>", "std::string");
	replace_words(name, "std::basic_string<wchar_t>", "std::wstring");
	replace_words(name, "std::basic_string_view<char>", "std::string_view");
	replace_words(name, "std::basic_ostream<char>", "std::ostream");
	replace_words(name, "std::basic_istream<char>", "std::istream");
	replace_words(name, "std::", "");
}

// NULL if the name is not mangled.
static char *demangle_native(const char *name, enum op_demangle_mode mode, bool brief)
{
	op_auto(op_buffer) struct op_buffer out = { 0 };
	int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT | (brief ? 0 : DMGL_PARAMS);

	if (op_after_prefix(name, "_D")) {
		char *text = strlen(name) <= MANGLED_D_LIMIT ? dlang_demangle(name, 0) : NULL;

		if (text && brief && op_has_suffix(text, ")"))
			text[strcspn(text, "(")] = 0;
		return text;
	}
	// Rust comes first, since its older names are valid C++ too.
	if (run(rust_demangle_callback, name, 0, &out))
		return op_strdup(op_buffer_as_text(&out));
	if (!run(cplus_demangle_v3_callback, name, options, &out))
		return NULL;
	char *text = op_strdup(op_buffer_as_text(&out));
	if (mode == OP_DEMANGLE_SMART)
		simplify(text);
	return text;
}

static char *demangle(const char *name, enum op_demangle_mode mode, bool brief)
{
	op_auto(op_buffer) struct op_buffer out = { 0 };
	op_auto(op_runtime_name) struct op_runtime_name generated = { 0 };

	if (mode == OP_DEMANGLE_NONE || strlen(name) > MANGLED_LIMIT)
		return op_strdup(name);
	if (op_runtime_name_parse(name, &generated)) {
		const char *text = brief ? generated.brief : generated.full;

		return op_strdup(*text ? text : name);
	}
	if (name[0] != '_')
		return op_strdup(op_java_demangle(name, brief, &out) ? op_buffer_as_text(&out) :
								       name);
	size_t length = strcspn(name, "@");
	op_auto_free char *bare = op_strndup(name, length);
	op_auto_free char *text = demangle_native(bare, mode, brief);
	return text && *text ? op_format("%s%s", text, name + length) : op_strdup(name);
}

char *op_demangle(const char *name, enum op_demangle_mode mode)
{
	return demangle(name, mode, false);
}

char *op_demangle_short(const char *name, enum op_demangle_mode mode)
{
	return demangle(name, mode, true);
}
