// What an OProfile session says about its machine, its events and its losses, as info records.
#pragma once

#include "libop/base/buffer.h"
#include "pp/import/oprofile_file.h"

void op_oprofile_put_cpu(struct op_buffer *info, const struct op_oprofile_file *file);
// Only a .jo tells this. `machine` is its EM_ number.
void op_oprofile_put_arch(struct op_buffer *info, unsigned machine);
void op_oprofile_put_event(struct op_buffer *info, uint32_t id,
			   const struct op_oprofile_file *file);
// Notices from the session's `stats` directory. `samples` is how many the session holds.
// An error is a warning for the user: some of the figures could not be read.
OP_CHECK struct op_error *op_oprofile_put_losses(struct op_buffer *info, const char *session_path,
						 uint64_t samples);
