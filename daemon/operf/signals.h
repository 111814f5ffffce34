// operf takes its signals from a descriptor, so that none can interrupt a write to the recording.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>

#include "libop/base/error.h"

// Blocks the signals that end or concern a recording, and gives a descriptor that yields them.
OP_CHECK struct op_error *operf_signals_capture(int *fd);
// For a child about to exec: puts back the mask and dispositions that operf was started with.
void operf_signals_restore(void);
// False if no signal is waiting.
bool operf_signals_next(int fd, struct signalfd_siginfo *signal);
