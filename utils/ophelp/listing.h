// The list of a CPU's events, on standard output.
#pragma once

#include "utils/ophelp/cpu.h"

void ophelp_print_text(const struct ophelp_cpu *cpu);
void ophelp_print_xml(const struct ophelp_cpu *cpu);
