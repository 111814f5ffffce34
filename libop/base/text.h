// Small operations on strings.
#pragma once

#include "libop/base/buffer.h"
#include "libop/base/vector.h"

#define OP_BYTE_ORDER_MARK "\xef\xbb\xbf" // of UTF-8

static inline bool op_equal(const char *a, const char *b)
{
	return !strcmp(a, b);
}

// What follows the prefix, or NULL if the text does not start with it.
static inline const char *op_after_prefix(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) ? NULL : text + length;
}

static inline bool op_has_suffix(const char *text, const char *suffix)
{
	size_t length = strlen(text);
	size_t tail = strlen(suffix);

	return length >= tail && op_equal(text + length - tail, suffix);
}

// Appends the non-empty items of a comma-separated list, in which "\," is a plain comma.
void op_split_list(const char *list, op_strings *items);

// How many letters to add, drop or change to make one name the other, taking no notice of case,
// of '_' for '-', or of more than 64 letters of `b`.
size_t op_edit_distance(const char *a, const char *b);

// Appends text as valid UTF-8 that is safe on a terminal: control characters and bytes that are
// not UTF-8 become U+FFFD. Java's encoding of characters past U+FFFF becomes the standard one.
void op_append_printable(struct op_buffer *out, const char *text);

// Appends the words as a shell would need them typed.
void op_append_command(struct op_buffer *out, const char *const *words);
