// Signals taken from a descriptor, so that none can interrupt the writing of results.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>

#include "libop/base/error.h"

// Blocks the signals that end or concern a recording, and gives a descriptor that yields them.
OP_CHECK struct op_error *op_signals_capture(int *fd);
// For a child about to exec: puts back the mask and dispositions that we were started with.
void op_signals_restore(void);
// False if no signal is waiting.
bool op_signals_next(int fd, struct signalfd_siginfo *signal);
