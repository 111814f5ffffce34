// What a slice's info file says about this machine. Needs libc alone.
#pragma once

#include "libop/base/buffer.h"

// Appends the property records host, boot_id, kernel, arch, cpu_name, cpu_type, cpu_mhz and
// cpu_count. One that the machine does not reveal is left out.
void op_machine_properties_put(struct op_buffer *out);
