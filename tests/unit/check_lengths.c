// Reads the output of objdump -d --insn-width=16, and prints each x86-64 instruction whose length
// our decoder gets wrong, then the number that it checked.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libop/unwind/cpu.h"

enum { WAIT = 0x9b };

static bool agrees(const char *hex, const char *end)
{
	uint8_t bytes[32] = { 0 };
	size_t length = 0;
	struct op_instruction instruction;

	for (; hex < end && *hex != ' ' && length < 16; hex += 3)
		bytes[length++] = strtoul(hex, NULL, 16);
	// objdump joins this instruction to the next.
	size_t skip = bytes[0] == WAIT && length > 1;
	return op_cpu_x86_64.decode((struct op_bytes){ bytes + skip, 16 }, &instruction) &&
	       instruction.length == length - skip &&
	       !op_cpu_x86_64.decode((struct op_bytes){ bytes + skip, length - skip - 1 },
				     &instruction);
}

int main(void)
{
	static char line[1 << 16];
	size_t checked = 0;

	while (fgets(line, sizeof(line), stdin)) {
		const char *hex = strchr(line, '\t');
		const char *text = hex ? strchr(hex + 1, '\t') : NULL;

		if (!text || strstr(text, "(bad)") || strstr(text, ".byte"))
			continue;
		checked++;
		if (!agrees(hex + 1, text))
			fputs(line, stdout);
	}
	printf("%zu\n", checked);
	return 0;
}
