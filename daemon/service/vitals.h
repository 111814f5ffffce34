// What the daemon can tell of its own work and cost.
#pragma once

#include "daemon/service/recorder.h"
#include "libop/control/state.h"

// `started` is what op_now() gave when the daemon began.
struct op_daemon_state oprofiled_vitals(struct oprofiled_recorder *recorder, uint64_t started);
