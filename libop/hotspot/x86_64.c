#include "libop/hotspot/cpu.h"

enum { RBX = 3, R13 = 13 };

const struct op_hotspot_cpu op_hotspot_x86_64 = {
	.cpu = &op_cpu_x86_64,
	.method = RBX,
	.sender_sp = R13,
	.bytecode = R13,
	.bytecode_slots = { 8, 7 },
};
