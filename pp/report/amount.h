// Times and sizes in the columns of a text report.
#pragma once

#include "libop/base/units.h"
#include "libop/session/info.h"

// The unit in which people read an event's amounts. OP_UNIT_COUNT stands for a plain number.
enum op_unit op_display_unit(const struct op_event_info *event);
// "1234", "12.35s", "480.0us" or "312.4MiB". It is one word, so that scripts can split rows.
struct op_quantity op_format_amount(enum op_unit unit, uint64_t amount);
