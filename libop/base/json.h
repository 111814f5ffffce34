// Writes JSON as it goes. It places the commas and makes every string valid UTF-8.
//
//   struct op_json json = { .out = &buffer };
//   op_json_begin_object(&json);
//   op_json_string(op_json_key(&json, "name"), name);
//   op_json_end_object(&json);
//
// It only appends, so the caller may write out and clear the buffer between any two calls.
#pragma once

#include "libop/base/buffer.h"

// Set the first two fields, and zero the rest. A newline follows each outermost object or array.
struct op_json {
	struct op_buffer *out;
	unsigned line_depth; // the members of this many outer levels get a line each

	unsigned depth;
	bool after_value;
	bool after_key;
};

void op_json_begin_object(struct op_json *json);
void op_json_end_object(struct op_json *json);
// Begins the object that a command's --format=json prints, with its `version` and `report`.
void op_json_begin_report(struct op_json *json, const char *report);
void op_json_begin_array(struct op_json *json);
void op_json_end_array(struct op_json *json);
// Comes before each of an object's values. It returns `json`, for the call that writes the value.
struct op_json *op_json_key(struct op_json *json, const char *key);

// ASCII controls are escaped, and other text is as op_append_printable() gives it. NULL is null.
void op_json_string(struct op_json *json, const char *text);
void op_json_unsigned(struct op_json *json, uint64_t value);
void op_json_signed(struct op_json *json, int64_t value);
// Up to 15 significant digits. What is infinite or not a number is null.
void op_json_double(struct op_json *json, double value);
void op_json_bool(struct op_json *json, bool value);
void op_json_null(struct op_json *json);
