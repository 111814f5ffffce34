// Shows one record as a line of text or of JSON, from a description of its fields.
#pragma once

#include "libop/base/buffer.h"

// `fields` is a list of NAME:ENCODING, with spaces between. The encodings:
//
//   v varint     x varint, shown in hexadecimal     s string     t the rest, as text
//   b blob       V blob of varints                  Z blob of zigzags
//   w 32 bits    q 64 bits     a 64 bits, shown in hexadecimal   r the rest, as bytes
//   k a frame's owner and kind
//   # a group, as often as the number before says   * a group, to the end of the record
//
// A group is all the fields after it.
struct op_record_form {
	uint32_t type;
	const char *name;
	const char *fields;
};

struct op_shown_record {
	const char *file;
	uint64_t offset; // of the record, or of the chunk that holds it
	uint32_t type;
	struct op_cursor fields;
	bool swapped; // its fixed-size numbers are big-endian
};

// `forms` ends with a NULL name. A record of no known form, or one that does not fit its form, is
// shown as bytes, and so is whatever follows the known fields. False if it does not fit.
bool op_show_record(struct op_buffer *out, bool json, const struct op_record_form *forms,
		    const struct op_shown_record *record);
