// The CPU that ophelp describes: this machine's, or one that the user names.
#pragma once

#include "libop/event/event.h"

struct ophelp_cpu {
	const char *description;
	int counters;
	bool has_counters;
	bool hypothetical;
};

// `type` is libpfm4's name or OProfile's. NULL means $LIBPFM_FORCE_PMU, or else this machine.
OP_CHECK struct op_error *ophelp_cpu_choose(const char *type, struct ophelp_cpu *cpu);
void ophelp_each_event(const struct ophelp_cpu *cpu, op_event_visitor *visit, void *context);
