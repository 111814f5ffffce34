// Writes a profile as a session that every report reads.
#pragma once

#include "libop/base/error.h"
#include "pp/model/profile.h"

// Makes the session directory `directory`, with the profile as its current session. It appears
// whole or not at all. It must be missing or empty; if not, the error's code is EEXIST.
// `producer` is the command's name.
//
// All that the profile holds is kept, but for the machine code and tiers of generated code. An
// image keeps its offsets, and so can be disassembled, if each of its locations lies in its own
// symbol and no offset has two meanings. Any other is stored as a synthetic image, by names and
// lines alone. So a builder that knows no addresses may leave every one 0.
OP_CHECK struct op_error *op_profile_save(const struct op_profile *profile, const char *directory,
					  const char *producer);
// Fails as op_profile_save() would if `directory` is taken. Call it before long work.
OP_CHECK struct op_error *op_profile_check_destination(const char *directory);
