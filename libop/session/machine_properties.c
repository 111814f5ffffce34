#include "libop/session/machine_properties.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "libop/base/io.h"
#include "libop/base/text.h"
#include "libop/session/info.h"

// All of /proc/cpuinfo is slow to read on a large machine.
enum { HEAD_SIZE = 1024, VALUE_SIZE = 128 };

// Copies the value on the first line "KEY : VALUE".
static bool cpu_field(const char *cpuinfo, const char *key, char value[static VALUE_SIZE])
{
	for (const char *line = cpuinfo; *line; line += strspn(line, "\n")) {
		const char *rest = op_after_prefix(line, key);

		if (rest && rest[strspn(rest, " \t")] == ':') {
			rest += strspn(rest, " \t:");
			snprintf(value, VALUE_SIZE, "%.*s", (int)strcspn(rest, "\n"), rest);
			return true;
		}
		line += strcspn(line, "\n");
	}
	return false;
}

static void put_number(struct op_buffer *out, const char *key, long number)
{
	char text[VALUE_SIZE];

	snprintf(text, sizeof(text), "%ld", number);
	if (number > 0)
		op_property_put(out, key, text);
}

static bool put_cpu_type(struct op_buffer *out, const char *cpuinfo, const char *family_key,
			 const char *model_key)
{
	char family[VALUE_SIZE];
	char model[VALUE_SIZE];
	char type[2 * VALUE_SIZE];

	if (!cpu_field(cpuinfo, family_key, family) || !cpu_field(cpuinfo, model_key, model))
		return false;
	snprintf(type, sizeof(type), "%s/%s", family, model);
	op_property_put(out, OP_PROPERTY_CPU_TYPE, type);
	return true;
}

static void put_cpu(struct op_buffer *out)
{
	char cpuinfo[HEAD_SIZE];
	char value[VALUE_SIZE];

	op_read_head("/proc/cpuinfo", cpuinfo, sizeof(cpuinfo));
	if (cpu_field(cpuinfo, "model name", value))
		op_property_put(out, OP_PROPERTY_CPU_NAME, value);
	if (!put_cpu_type(out, cpuinfo, "cpu family", "model"))
		put_cpu_type(out, cpuinfo, "CPU implementer", "CPU part");
	op_read_head("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", value, sizeof(value));
	long mhz = strtol(value, NULL, 10) / 1000;
	if (!mhz && cpu_field(cpuinfo, "cpu MHz", value))
		mhz = strtol(value, NULL, 10);
	put_number(out, OP_PROPERTY_CPU_MHZ, mhz);
	put_number(out, OP_PROPERTY_CPU_COUNT, sysconf(_SC_NPROCESSORS_ONLN));
}

void op_machine_properties_put(struct op_buffer *out)
{
	struct utsname system;
	char boot_id[VALUE_SIZE];

	if (!uname(&system)) {
		op_property_put(out, OP_PROPERTY_HOST, system.nodename);
		op_property_put(out, OP_PROPERTY_KERNEL, system.release);
		op_property_put(out, OP_PROPERTY_ARCH, system.machine);
	}
	if (op_read_head("/proc/sys/kernel/random/boot_id", boot_id, sizeof(boot_id))) {
		boot_id[strcspn(boot_id, "\n")] = '\0';
		op_property_put(out, OP_PROPERTY_BOOT_ID, boot_id);
	}
	put_cpu(out);
}
