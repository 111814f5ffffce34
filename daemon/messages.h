// What both front ends tell the collector in words, and how they print what it tells them.
#pragma once

#include "daemon/collector/collector.h"

// A slice's command property when there is no one command.
#define OP_WHOLE_SYSTEM "the whole system"

// A slice's separate property.
static inline const char *op_separation(bool by_thread, bool by_cpu)
{
	if (by_thread)
		return by_cpu ? "thread,cpu" : "thread";
	return by_cpu ? "cpu" : "";
}

// Sends notices to stderr, and details of the chosen --verbose topics. Borrows `topics`.
void op_collector_print_messages(struct op_collector_options *options, const op_strings *topics);
