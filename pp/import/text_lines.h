// Text as people save it, and its lines.
#pragma once

#include "libop/base/buffer.h"
#include "libop/base/error.h"
#include "pp/model/profile.h"

#define OP_BLANKS " \t"
#define OP_DIGITS "0123456789"

// Fills an empty buffer with the text in UTF-8, with "\n" for each line ending and with no NUL.
// Bytes that are not UTF-8 stay, and the profile gets a warning.
OP_CHECK struct op_error *op_decode_text(struct op_profile *profile, struct op_bytes contents,
					 struct op_buffer *text);

// Set `rest` to decoded text, and zero the other fields.
struct op_lines {
	struct op_bytes rest;
	size_t number; // of the line last returned, from 1
	struct op_buffer line;
};

// The next line, or NULL, without a byte order mark or blanks at its end. The caller may change
// it, and it lasts until the next call.
char *op_lines_next(struct op_lines *lines);
void op_lines_cleanup(struct op_lines *lines);

// Tells the user that a line was skipped.
void op_warn_of_title(struct op_profile *profile, size_t line);

// `digits` over 10 to the power of `places`, with no more places than it needs.
struct op_decimal {
	uint64_t digits;
	unsigned places;
};

enum { OP_DECIMAL_PLACES_LIMIT = 18 };

// Whether these characters are digits, with at most one point among them.
bool op_is_decimal(const char *text, size_t length);
// Reads such characters. False if they do not fit.
bool op_parse_decimal(const char *text, size_t length, struct op_decimal *value);
uint64_t op_power_of_ten(unsigned exponent);
