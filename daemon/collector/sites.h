// What is at each address of a process that a stack has passed through, worked out once.
#pragma once

#include "daemon/collector/jit.h"
#include "libop/unwind/walk.h"

// As a walk wants it: NULL outside every mapping, and without a rule for memory whose code no
// source has reported, or not yet. The result is valid until the next call for this process.
const struct op_walk_site *op_site_at(struct op_collector_context *context,
				      struct op_process *process, uint64_t address, bool is_caller);
// Starts to fetch the sites of return addresses that a walk is likely to meet.
void op_sites_prefetch(const struct op_process *process, const uint64_t *chain, size_t depth);
// The frame for an address that still has no rule when its sample can wait no longer.
struct op_frame op_site_store_unowned(struct op_collector_context *context,
				      struct op_process *process, uint64_t address, uint64_t time);
// Call this when a mapping is replaced, before op_jit_forget(), and for each new slice.
void op_sites_forget(struct op_process *process);
// Forgets them if there are too many. Call it between walks.
void op_sites_trim(struct op_process *process);
size_t op_sites_count(const struct op_process *process);
