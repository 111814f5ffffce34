// The syntax of one event: name[:count[:unitmask[:kernel[:user]]]]. An empty field has its default.
//
// The name may be in libpfm4's spelling, pmu::EVENT:UMASK:modifier. It runs up to the first field
// that is empty or starts like a number.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "libop/base/error.h"

enum { OP_EVENT_SPEC_LIMIT = 512 }; // bytes

struct op_event_spec {
	char *name;
	uint64_t count; // 0 if absent
	uint64_t unit_mask; // 0 if absent or given by name
	char *unit_mask_name; // or NULL
	bool kernel;
	bool user;
};

// The caller cleans `spec` up, whether or not this fails.
OP_CHECK struct op_error *op_event_spec_parse(const char *text, struct op_event_spec *spec);
// The same for name[:unitmask[:kernel[:user]]], the form of an event that is only counted.
OP_CHECK struct op_error *op_event_spec_parse_counted(const char *text, struct op_event_spec *spec);
void op_event_spec_cleanup(struct op_event_spec *spec);

static inline const char *op_event_syntax(bool counted)
{
	return counted ? "name[:unitmask[:kernel[:user]]]" :
			 "name[:count[:unitmask[:kernel[:user]]]]";
}
