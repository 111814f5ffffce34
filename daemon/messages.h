// How both front ends print what the collector tells them.
#pragma once

#include "daemon/collector/collector.h"

// A slice's command property when there is no one command.
#define OP_WHOLE_SYSTEM "the whole system"

// Sends notices to stderr, and details of the chosen --verbose topics. Borrows `topics`.
void op_collector_print_messages(struct op_collector_options *options, const op_strings *topics);
