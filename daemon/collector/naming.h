// Writes the slice's names file from a thread of its own, because one large binary's debug data
// can take seconds to read. The calls queue work, which is done in order.
#pragma once

#include "daemon/collector/slice.h"
#include "libop/image/namer.h"

enum { OP_NAMING_QUEUE_LIMIT = 4 << 20 }; // offsets

struct op_naming;

OP_CHECK struct op_error *op_naming_start(uint64_t dwarf_limit, struct op_naming **naming);
void op_naming_free(struct op_naming *naming);

// As in namer.h: `elf` is taken and `kernel` borrowed. A vmlinux has `elf` and `shift`.
struct op_naming_image {
	uint32_t id;
	struct op_elf *elf;
	struct op_kernel *kernel;
	bool is_vmlinux;
	uint64_t shift;
	int root; // taken with `elf` unless that is a vmlinux: where its debug files may be, or -1
};

void op_naming_add(struct op_naming *naming, struct op_naming_image image);
// Takes the vector's contents. Beyond the limit they are dropped, with a warning.
void op_naming_name(struct op_naming *naming, uint32_t image, op_u64_vector *offsets);
void op_naming_forget(struct op_naming *naming, uint32_t image);
void op_naming_drop_caches(struct op_naming *naming);
// Directs what follows to the slice that has just been opened.
void op_naming_begin_slice(struct op_naming *naming, const struct op_slice *slice);

bool op_naming_is_busy(struct op_naming *naming);
// Turns the warnings so far into the slice's notices. With `wait`, all work is finished first.
void op_naming_collect(struct op_naming *naming, struct op_slice *slice, bool wait);
