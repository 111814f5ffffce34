// Facts about the machine that is being profiled.
#pragma once

#include <stdbool.h>

#include "libop/base/error.h"
#include "libop/base/vector.h"

enum { OP_CPU_LIMIT = 65536 };

// Appends the numbers in a list such as "0-3,8". False if it is malformed or not ascending.
bool op_parse_cpu_list(const char *text, op_u32_vector *cpus);
// Appends the numbers of the CPUs that are online, in ascending order.
OP_CHECK struct op_error *op_online_cpus(op_u32_vector *cpus);
// The same for every CPU that is plugged in, online or not.
OP_CHECK struct op_error *op_present_cpus(op_u32_vector *cpus);

// The number in /proc/sys/kernel/NAME, or `fallback` if there is none.
long op_kernel_setting(const char *name, long fallback);
// The time that all CPUs together have spent running anything since boot. 0 if unknown.
uint64_t op_machine_busy_time(void);
