// What the report commands say on stderr about the recording that they have loaded.
#pragma once

#include "libop/base/error.h"
#include "pp/model/profile.h"

// Appends a sentence for each way in which the recording lost samples or records.
void op_describe_loss(const struct op_profile *profile, op_strings *sentences);
// Warns of damage, loss, the recording's notices, and events with no samples.
void op_warn_of_recording(const struct op_profile *profile);
void op_warn_of_missing_stacks(const struct op_profile *profile);
// Says what would name the code that has no names.
void op_say_advice(const struct op_profile *profile);
// Says what was recorded, and how to get samples.
struct op_error *op_no_samples(const struct op_profile *profile, const char *session_dir);
