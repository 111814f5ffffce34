// What opcontrol does for each action.
#pragma once

#include "utils/opcontrol/options.h"

OP_CHECK struct op_error *opcontrol_act(const struct opcontrol_options *options);
