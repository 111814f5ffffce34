#include "libop/event/machine.h"

#include <ctype.h>
#include <sys/utsname.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/session/info.h"

#define CPU_DIRECTORY "/sys/devices/system/cpu/"

enum { HEAD_SIZE = 4096, CPU_LIST_SIZE_LIMIT = 1 << 20 };

// The start of a kernel file, in one read: all of /proc/cpuinfo is slow on a large machine.
static const char *read_head(const char *path, char head[static HEAD_SIZE])
{
	op_auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, head, HEAD_SIZE - 1);

	head[OP_MAX(size, 0)] = '\0';
	return head;
}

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
	long value = strtol(read_head(path, head), &end, 10);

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

	if (!op_after_prefix(read_head("/proc/stat", head), "cpu "))
		return 0;
	char *at = head + strlen("cpu ");

	for (int column = 0; column < COLUMNS; column++) {
		uint64_t ticks = strtoull(at, &at, 10);

		if (column != IDLE && column != IO_WAIT)
			busy += ticks;
	}
	return busy * (OP_SECOND / sysconf(_SC_CLK_TCK));
}

// The value on the first line "KEY : VALUE", or NULL. The caller frees it.
static char *cpu_field(const char *cpuinfo, const char *key)
{
	for (const char *line = cpuinfo; *line; line += strspn(line, "\n")) {
		const char *rest = op_after_prefix(line, key);

		if (rest && rest[strspn(rest, " \t")] == ':') {
			rest += strspn(rest, " \t:");
			return op_strndup(rest, strcspn(rest, "\n"));
		}
		line += strcspn(line, "\n");
	}
	return NULL;
}

static void put_number(struct op_buffer *out, const char *key, long number)
{
	op_auto_free char *text = op_format("%ld", number);

	if (number > 0)
		op_property_put(out, key, text);
}

static bool put_cpu_type(struct op_buffer *out, const char *cpuinfo, const char *family_key,
			 const char *model_key)
{
	op_auto_free char *family = cpu_field(cpuinfo, family_key);
	op_auto_free char *model = cpu_field(cpuinfo, model_key);

	if (!family || !model)
		return false;
	op_auto_free char *type = op_format("%s/%s", family, model);

	op_property_put(out, OP_PROPERTY_CPU_TYPE, type);
	return true;
}

static void put_cpu(struct op_buffer *out)
{
	char cpuinfo[HEAD_SIZE];
	op_auto_free char *name = cpu_field(read_head("/proc/cpuinfo", cpuinfo), "model name");
	op_auto_free char *current_mhz = cpu_field(cpuinfo, "cpu MHz");
	long mhz = read_number(CPU_DIRECTORY "cpu0/cpufreq/cpuinfo_max_freq", 0) / 1000;

	if (name)
		op_property_put(out, OP_PROPERTY_CPU_NAME, name);
	if (!put_cpu_type(out, cpuinfo, "cpu family", "model"))
		put_cpu_type(out, cpuinfo, "CPU implementer", "CPU part");
	if (!mhz && current_mhz)
		mhz = strtol(current_mhz, NULL, 10);
	put_number(out, OP_PROPERTY_CPU_MHZ, mhz);
	put_number(out, OP_PROPERTY_CPU_COUNT, sysconf(_SC_NPROCESSORS_ONLN));
}

void op_machine_properties_put(struct op_buffer *out)
{
	struct utsname system;
	char boot_id[HEAD_SIZE];

	if (!uname(&system)) {
		op_property_put(out, OP_PROPERTY_HOST, system.nodename);
		op_property_put(out, OP_PROPERTY_KERNEL, system.release);
		op_property_put(out, OP_PROPERTY_ARCH, system.machine);
	}
	if (*read_head("/proc/sys/kernel/random/boot_id", boot_id)) {
		boot_id[strcspn(boot_id, "\n")] = '\0';
		op_property_put(out, OP_PROPERTY_BOOT_ID, boot_id);
	}
	put_cpu(out);
}
