#include "libop/hotspot/templates.h"

enum { CODELET_LIMIT = 1024 };

struct op_memory_span op_hotspot_template(const struct op_hotspot_tables *tables, uint8_t bytecode)
{
	uint64_t queue = op_hotspot_fetch(tables, 0, OP_HS_INTERPRETER_CODE);
	uint64_t codelet = queue ? op_hotspot_fetch(tables, queue, OP_HS_QUEUE_BUFFER) : 0;

	for (int i = 0; codelet && i < CODELET_LIMIT; i++) {
		int64_t size = op_hotspot_fetch(tables, codelet, OP_HS_CODELET_SIZE);

		if (size <= 0)
			break;
		if (op_hotspot_fetch(tables, codelet, OP_HS_CODELET_BYTECODE) == bytecode)
			return (struct op_memory_span){ codelet, size };
		codelet += size;
	}
	return (struct op_memory_span){ 0 };
}
