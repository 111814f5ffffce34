// Counts by module and address, for sampling that no call of smonitor() asked for.
//
// A signal handler cannot ask the loader about a new module. Samples at unknown addresses
// therefore wait, and are settled before any module is unloaded.
#pragma once

#include "agents/opmon/hits.h"

struct op_tally;

// `selection` is "ALL", or file names between colons. NULL without memory.
struct op_tally *op_tally_new(const struct op_own_modules *modules, const char *selection);
void op_tally_free(struct op_tally *tally);
// Safe in a signal handler, and in many threads at once.
void op_tally_add(struct op_tally *tally, uintptr_t address, uint32_t count);

// One thread at a time calls the rest.

// Gives waiting samples to the modules that the last refresh found.
void op_tally_settle(struct op_tally *tally);
// Moves the counts of the selected modules out. False without memory.
bool op_tally_take(struct op_tally *tally, struct op_hits *hits);
// Forgets everything. Nothing may add meanwhile.
void op_tally_clear(struct op_tally *tally);
