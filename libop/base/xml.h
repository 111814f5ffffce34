// Writes text into XML, whatever bytes it holds.
#pragma once

#include "libop/base/buffer.h"

// Appends text for an element or a quoted attribute. It passes through op_append_printable().
void op_append_xml(struct op_buffer *out, const char *text);
// Appends ` NAME="VALUE"`, with the value escaped.
void op_append_xml_attribute(struct op_buffer *out, const char *name, const char *value);
