// How far a foreign file may make a profile grow. One byte of input can cost dozens in memory.
#pragma once

#include "pp/model/profile.h"

// `waiting` are the samples that a reader holds and has yet to add.
OP_CHECK struct op_error *op_profile_check_size(const struct op_profile *profile, size_t waiting);
