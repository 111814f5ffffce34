// The events of particular CPUs, through libpfm4. The first call starts the library, which is slow
// enough to avoid when a generic event will do.
#pragma once

#include "libop/event/event.h"
#include "libop/event/spec.h"

// Sets the event's encoding, description and unit mask. An unknown name gives the code ENOENT.
OP_CHECK struct op_error *op_pfm_encode(const struct op_event_spec *spec, struct op_event *event);
// Visits the events that libpfm4 knows for this CPU, whether or not the kernel can count them.
void op_pfm_each_event(op_event_visitor *visit, void *context);

#define OP_PFM_CPU_VARIABLE "LIBPFM_FORCE_PMU"

struct op_pfm_cpu {
	const char *name;
	const char *description;
	int counters; // general-purpose ones
};

// False if libpfm4 does not know this CPU.
bool op_pfm_cpu(struct op_pfm_cpu *cpu);
// Makes libpfm4 describe another CPU of this architecture. It must come before any other call.
OP_CHECK struct op_error *op_pfm_assume_cpu(const char *name);
