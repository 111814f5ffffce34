// What is at each address of a process that a stack has passed through, worked out once.
#pragma once

#include "daemon/collector/jit.h"

enum op_site_kind {
	OP_SITE_UNMAPPED,
	OP_SITE_IMAGE,
	OP_SITE_CODE,
	OP_SITE_UNOWNED, // executable memory whose code no source has reported, or not yet
};

struct op_site {
	enum op_site_kind kind;
	struct op_frame frame; // for an unowned site, only after op_site_store_unowned()
	const struct op_live_code *code;
};

// The result is valid until the next call for this process.
const struct op_site *op_site_at(struct op_collector_context *context, struct op_process *process,
				 uint64_t address);
// The frame for an address that is still unowned when its sample can wait no longer.
struct op_frame op_site_store_unowned(struct op_collector_context *context,
				      struct op_process *process, uint64_t address, uint64_t time);
// Call this when a mapping is replaced, before op_jit_forget(), and for each new slice.
void op_sites_forget(struct op_process *process);
