// Writes a gmon.out about itself, with hits out of order and counts too large for one record.
#include <stdio.h>

#include "libop/gmon/writer.h"

__attribute__((noipa, aligned(4096))) void callee(void)
{
}

__attribute__((noipa, aligned(4096))) void caller(void)
{
}

static bool put(void *file, const void *data, size_t size)
{
	return fwrite(data, size, 1, file) == 1;
}

int main(void)
{
	FILE *file = fopen("gmon.out", "w");
	struct op_gmon_writer writer;

	if (!file)
		return 1;
	op_gmon_begin(&writer,
		      &(struct op_gmon_options){ put, file, sizeof(void *), 100, "seconds" });
	op_gmon_add_hits(&writer, (uintptr_t)callee, 200000);
	op_gmon_add_hits(&writer, (uintptr_t)caller, 7);
	op_gmon_add_hits(&writer, (uintptr_t)callee, 3);
	op_gmon_add_arc(&writer, (uintptr_t)caller, (uintptr_t)callee, 5000000000);
	bool written = op_gmon_finish(&writer);

	return fclose(file) || !written;
}
