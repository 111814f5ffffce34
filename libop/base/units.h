// Numbers, durations and sizes as people type and read them. Errors name the accepted forms.
#pragma once

#include <stdint.h>

#include "libop/base/error.h"

// A whole number in [least, most]: decimal, or hexadecimal after "0x".
OP_CHECK struct op_error *op_parse_number(const char *text, uint64_t least, uint64_t most,
					  uint64_t *value);
// "30s", "1.5m", "250ms", "7d", in nanoseconds. A bare number counts in `bare_unit`
// nanoseconds; if that is 0, only a bare 0 is accepted.
OP_CHECK struct op_error *op_parse_duration(const char *text, uint64_t bare_unit,
					    uint64_t *duration);
// "512", "64K", "4MiB", "2G", in bytes. Every prefix is a power of 1024.
OP_CHECK struct op_error *op_parse_size(const char *text, uint64_t *size);

// 0 to 100; 0 if `whole` is 0.
double op_percent(uint64_t part, uint64_t whole);

// Returned by value, so that a result can be used as op_format_size(n).text inside a call.
struct op_quantity {
	char text[32];
};

struct op_quantity op_format_duration(uint64_t duration); // "12.35 s"
struct op_quantity op_format_size(uint64_t size); // "312.4 MiB"
