#include "utils/ophelp/cpu.h"

#include "libop/base/text.h"
#include "libop/event/catalog.h"
#include "libop/event/pfm.h"

static const struct {
	const char *oprofile, *pfm;
} type_names[] = {
	{ "i386/arch_perfmon", "ix86arch" },
	{ "i386/core_2", "core" },
	{ "i386/core_i7", "nhm" },
	{ "i386/nehalem", "nhm" },
	{ "i386/westmere", "wsm" },
	{ "i386/sandybridge", "snb" },
	{ "i386/ivybridge", "ivb" },
	{ "i386/haswell", "hsw" },
	{ "i386/broadwell", "bdw" },
	{ "i386/skylake", "skl" },
	{ "i386/atom", "atom" },
	{ "i386/silvermont", "slm" },
	{ "i386/goldmont", "glm" },
	{ "i386/knightslanding", "knl" },
	{ "x86-64/family10", "amd64_fam10h_barcelona" },
	{ "x86-64/family11h", "amd64_fam11h_turion" },
	{ "x86-64/family12h", "amd64_fam12h_llano" },
	{ "x86-64/family14h", "amd64_fam14h_bobcat" },
	{ "x86-64/family15h", "amd64_fam15h_interlagos" },
	{ "arm/armv8-ca53", "arm_ac53" },
	{ "arm/armv8-ca57", "arm_ac57" },
	{ "arm/armv8-xgene", "arm_xgene" },
};

static const char *pfm_name(const char *type)
{
	for (size_t i = 0; i < OP_LENGTH(type_names); i++)
		if (op_equal(type_names[i].oprofile, type))
			return type_names[i].pfm;
	return type;
}

struct op_error *ophelp_cpu_choose(const char *type, struct ophelp_cpu *cpu)
{
	const char *forced = getenv(OP_PFM_CPU_VARIABLE);
	struct op_pfm_cpu known;

	if (type)
		OP_TRY(op_error_context(op_pfm_assume_cpu(pfm_name(type)), "--cpu-type"));
	*cpu = (struct ophelp_cpu){ .hypothetical = type || (forced && *forced) };
	cpu->has_counters =
		cpu->hypothetical || !op_generic_event_probe(op_generic_event_find("cycles"));
	if (!cpu->has_counters) {
		cpu->description = "CPU with timer interrupt";
	} else if (op_pfm_cpu(&known)) {
		cpu->description = known.description;
		cpu->counters = known.counters;
	} else if (cpu->hypothetical) {
		return op_error_new("$" OP_PFM_CPU_VARIABLE
				    " names no CPU that libpfm4 knows; unset it");
	} else {
		cpu->description = "CPU with the kernel's generic events";
	}
	return NULL;
}

void ophelp_each_event(const struct ophelp_cpu *cpu, op_event_visitor *visit, void *context)
{
	if (cpu->hypothetical)
		op_pfm_each_event(visit, context);
	else
		op_each_event(visit, context);
}
