// Reads every thread's figures while the threads run on. One thread harvests at a time.
#pragma once

#include "agents/common/slice.h"
#include "libop/session/calls.h"

// Gives modules to the functions that were first called before their module was listed.
// False if some still have none.
bool harvest_find_modules(void);
// Adds the figures since the last reset to the slice, unless that is NULL. With `reset`, the next
// harvest starts exactly where this one ends.
void harvest(struct op_own_slice *slice, struct op_call_dump dump, bool reset);
