#include "libop/hotspot/routines.h"

#include "libop/base/alloc.h"

enum { ROUTINE_LIMIT = 4096 };

// The tables do not describe an entry. Its bounds follow the name, in older JVMs after an index.
struct entry {
	uint64_t next;
	uint64_t group;
	uint64_t name;
	uint64_t rest[3];
};

static bool lies_in(const struct op_hotspot_blob *blob, const uint64_t bounds[2])
{
	return blob->code_start <= bounds[0] && bounds[0] < bounds[1] &&
	       bounds[1] <= blob->code_end;
}

void op_hotspot_find_routine(const struct op_memory_reader *memory, uint64_t list,
			     const struct op_hotspot_blob *blob, uint64_t address,
			     struct op_hotspot_routine *routine)
{
	struct entry entry = { .next = list ? op_memory_number(memory, list, 8) : 0 };

	*routine = (struct op_hotspot_routine){ .start = blob->code_start, .end = blob->code_end };
	for (int i = 0; i < ROUTINE_LIMIT && entry.next &&
			op_memory_read(memory, entry.next, &entry, sizeof(entry));
	     i++) {
		const uint64_t *bounds = entry.rest + !lies_in(blob, entry.rest);

		if (!lies_in(blob, bounds))
			continue;
		if (bounds[1] <= address) {
			routine->start = OP_MAX(routine->start, bounds[1]);
		} else if (bounds[0] > address) {
			routine->end = OP_MIN(routine->end, bounds[0]);
		} else {
			routine->start = bounds[0];
			routine->end = bounds[1];
			op_hotspot_string(memory, entry.name, routine->name, sizeof(routine->name));
			return;
		}
	}
}
