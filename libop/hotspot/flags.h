// The JVM's -XX options.
#pragma once

#include "libop/hotspot/tables.h"

// False also if the JVM has no such option, or it cannot be read.
bool op_hotspot_flag_is_on(const struct op_hotspot_tables *tables, const char *name);
