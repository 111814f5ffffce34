// For each instruction of an aarch64 image, prints its address, the kind of its rule, and whether
// reading the code finds the same caller as that rule: "same", "differs" or "unread".
#include <stdio.h>

#include "libop/base/alloc.h"
#include "libop/unwind/generated.h"
#include "libop/unwind/native.h"

static struct op_value without_cfa(struct op_value value, const struct op_step *step)
{
	if (value.reg == OP_CFA) {
		value.reg = step->sp.reg;
		value.offsets[0] += step->sp.offsets[0];
	}
	return value;
}

static const char *compare(const struct op_step *table, const struct op_rule *read)
{
	struct op_value pc = without_cfa(table->pc, table);

	if (read->kind != OP_RULE_DERIVED || read->step.sp.reg != table->sp.reg)
		return "unread";
	// A return address that has been saved is, for a while, in both places.
	bool comparable = pc.loads == read->step.pc.loads || !pc.loads;
	return memcmp(&table->sp, &read->step.sp, sizeof(pc)) != 0 ||
			       (comparable && memcmp(&pc, &read->step.pc, sizeof(pc)) != 0) ?
		       "differs" :
		       "same";
}

int main(int argc, char **argv)
{
	static const char *const kinds[] = {
		[OP_RULE_NONE] = "none",       [OP_RULE_ROOT] = "root",
		[OP_RULE_EXACT] = "exact",     [OP_RULE_DWARF] = "dwarf",
		[OP_RULE_DERIVED] = "derived", [OP_RULE_FRAME_POINTER] = "fp",
		[OP_RULE_SIGNAL] = "signal",
	};
	op_auto(op_elf) struct op_elf *elf = NULL;
	op_auto(op_error) struct op_error *error = op_elf_open(argv[argc - 1], &elf);
	size_t count;

	if (error)
		return 1;
	struct op_native_rules *rules = op_native_rules_new(&op_cpu_aarch64, elf);
	const struct op_elf_segment *segment = op_elf_segments(elf, &count);
	for (; count--; segment++) {
		static uint8_t bytes[4 << 20];
		struct op_code code = { .bytes = { bytes, op_elf_read(elf, segment->address, bytes,
								      sizeof(bytes)) } };

		for (uint32_t at = 0; segment->executable && at < code.bytes.size; at += 4) {
			struct op_rule rule = op_native_rule(rules, segment->offset + at, false);
			struct op_rule read = op_generated_rule(&op_cpu_aarch64, &code, at, false);

			printf("%jx %s %s\n", (uintmax_t)(segment->address + at), kinds[rule.kind],
			       compare(&rule.step, &read));
		}
	}
	op_native_rules_free(rules);
	return 0;
}
