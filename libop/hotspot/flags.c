#include "libop/hotspot/flags.h"

#include "libop/base/text.h"

enum { FLAG_LIMIT = 8192, NAME_SIZE = 64 };

bool op_hotspot_flag_is_on(const struct op_hotspot_tables *tables, const char *name)
{
	uint64_t flags = op_hotspot_fetch(tables, 0, OP_HS_FLAGS);
	uint64_t count = op_hotspot_fetch(tables, 0, OP_HS_FLAG_COUNT);
	char text[NAME_SIZE];

	if (!flags || count > FLAG_LIMIT || !op_hotspot_has(tables, OP_HS_FLAG_VALUE))
		return false;
	for (uint64_t i = 0; i < count; i++) {
		uint64_t flag = flags + i * op_hotspot_at(tables, OP_HS_FLAG_SIZE);

		if (!op_hotspot_string(&tables->memory,
				       op_hotspot_fetch(tables, flag, OP_HS_FLAG_NAME), text,
				       sizeof(text)) ||
		    !op_equal(text, name))
			continue;
		// The tables give this field no type.
		uint64_t value = op_memory_number(
			&tables->memory, flag + op_hotspot_at(tables, OP_HS_FLAG_VALUE), 8);
		return op_memory_number(&tables->memory, value, 1);
	}
	return false;
}
