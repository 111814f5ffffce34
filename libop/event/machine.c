#include "libop/event/machine.h"

#include <ctype.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/io.h"
#include "libop/base/text.h"

#define CPU_DIRECTORY "/sys/devices/system/cpu/"

enum { HEAD_SIZE = 4096, CPU_LIST_SIZE_LIMIT = 1 << 20 };

static bool take_cpu(const char **text, unsigned long *cpu)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	*cpu = strtoul(*text, &end, 10);
	*text = end;
	return *cpu < OP_CPU_LIMIT;
}

bool op_parse_cpu_list(const char *text, op_u32_vector *cpus)
{
	for (unsigned long least = 0;; text++) {
		unsigned long first;

		if (!take_cpu(&text, &first) || first < least)
			return false;
		unsigned long last = first;

		if (*text == '-') {
			text++;
			if (!take_cpu(&text, &last) || last < first)
				return false;
		}
		for (unsigned long cpu = first; cpu <= last; cpu++)
			op_vector_push(cpus, cpu);
		least = last + 1;
		if (*text != ',')
			return !*text || op_equal(text, "\n");
	}
}

static struct op_error *read_cpu_list(const char *path, op_u32_vector *cpus)
{
	op_auto(op_buffer) struct op_buffer text = { 0 };

	OP_TRY(op_error_remedy(op_read_file(AT_FDCWD, path, CPU_LIST_SIZE_LIMIT, &text),
			       "mount sysfs on /sys"));
	if (!op_parse_cpu_list(op_buffer_as_text(&text), cpus))
		return op_error_new("%s does not hold a list of CPUs", path);
	return NULL;
}

struct op_error *op_online_cpus(op_u32_vector *cpus)
{
	return read_cpu_list(CPU_DIRECTORY "online", cpus);
}

struct op_error *op_present_cpus(op_u32_vector *cpus)
{
	return read_cpu_list(CPU_DIRECTORY "present", cpus);
}

static long read_number(const char *path, long fallback)
{
	char head[HEAD_SIZE];
	char *end;

	op_read_head(path, head, sizeof(head));
	long value = strtol(head, &end, 10);

	return end == head ? fallback : value;
}

long op_kernel_setting(const char *name, long fallback)
{
	op_auto_free char *path = op_format("/proc/sys/kernel/%s", name);

	return read_number(path, fallback);
}

uint64_t op_machine_busy_time(void)
{
	enum { USER, NICE, SYSTEM, IDLE, IO_WAIT, IRQ, SOFT_IRQ, COLUMNS };
	char head[HEAD_SIZE];
	uint64_t busy = 0;

	op_read_head("/proc/stat", head, sizeof(head));
	if (!op_after_prefix(head, "cpu "))
		return 0;
	char *at = head + strlen("cpu ");

	for (int column = 0; column < COLUMNS; column++) {
		uint64_t ticks = strtoull(at, &at, 10);

		if (column != IDLE && column != IO_WAIT)
			busy += ticks;
	}
	return busy * (OP_SECOND / sysconf(_SC_CLK_TCK));
}
