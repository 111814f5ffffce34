#include "daemon/memory/reading.h"

#include "libop/base/file.h"
#include "libop/proc/usage.h"

enum { MOUNTS_LIMIT = 64 << 20 };

void op_reading_init(struct op_reading *reading, uint64_t period)
{
	op_auto(op_buffer) struct op_buffer mounts = { 0 };

	reading->writer = op_memory_writer_new(period);
	op_error_free(op_read_file(AT_FDCWD, "/proc/self/mountinfo", MOUNTS_LIMIT, &mounts));
	op_cgroup_mount_parse(op_buffer_as_text(&mounts), "memory", &reading->mount);
}

void op_reading_cleanup(struct op_reading *reading)
{
	op_memory_writer_free(reading->writer);
	op_errors_cleanup(&reading->notices);
	op_cgroup_mount_cleanup(&reading->mount);
	op_intern_cleanup(&reading->cgroup_paths);
	op_vector_cleanup(&reading->cgroups);
}

void op_reading_begin(struct op_reading *reading, uint64_t time)
{
	reading->time = OP_MAX(time, reading->time + 1);
	op_memory_writer_begin(reading->writer, reading->time);
	op_intern_cleanup(&reading->cgroup_paths);
	reading->cgroup_paths = (struct op_intern){ 0 };
	reading->cgroups.count = 0;
}

const char *op_reading_text(struct op_reading *reading, const char *path)
{
	op_auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? 0 : read(fd, reading->text, sizeof(reading->text) - 1);

	reading->text[OP_MAX(length, 0)] = 0;
	return reading->text;
}

uint64_t op_reading_field(const char *text, const char *key)
{
	uint64_t size;

	return op_size_field_parse(text, key, &size) ? size : OP_MEMORY_GAP;
}

uint32_t op_reading_machine(struct op_reading *reading)
{
	static const struct {
		enum op_measure measure;
		const char *key, *plus, *minus;
	} rows[] = {
		{ OP_MEASURE_TOTAL, .key = "MemTotal" },
		{ OP_MEASURE_USED, "MemTotal", .minus = "MemAvailable" },
		{ OP_MEASURE_FREE, .key = "MemFree" },
		{ OP_MEASURE_AVAILABLE, .key = "MemAvailable" },
		{ OP_MEASURE_CACHE, "Cached", .plus = "Buffers" },
		{ OP_MEASURE_SWAP_TOTAL, .key = "SwapTotal" },
		{ OP_MEASURE_SWAP_USED, "SwapTotal", .minus = "SwapFree" },
		{ OP_MEASURE_SLAB, .key = "Slab" },
		{ OP_MEASURE_KERNEL_STACKS, .key = "KernelStack" },
		{ OP_MEASURE_PAGE_TABLES, .key = "PageTables" },
		{ OP_MEASURE_VMALLOC, .key = "VmallocUsed" },
	};
	const char *text = op_reading_text(reading, "/proc/meminfo");
	uint32_t owner = op_memory_writer_owner(
		reading->writer, &(struct op_memory_owner){ .kind = OP_OWNER_MACHINE });

	for (size_t i = 0; i < OP_LENGTH(rows); i++) {
		uint64_t size = op_reading_field(text, rows[i].key);
		uint64_t plus = rows[i].plus ? op_reading_field(text, rows[i].plus) : 0;
		uint64_t minus = rows[i].minus ? op_reading_field(text, rows[i].minus) : 0;
		bool known = op_memory_is_value(size) && op_memory_is_value(plus) && minus <= size;

		op_memory_writer_set(reading->writer, owner, rows[i].measure, NULL,
				     known ? size + plus - minus : OP_MEMORY_GAP);
	}
	return owner;
}

static uint64_t cgroup_size(struct op_reading *reading, const char *directory, const char *name)
{
	op_auto_free char *path = op_format("%s/%s", directory, name);
	uint64_t size;

	return op_size_file_parse(op_reading_text(reading, path), &size) ? size : OP_MEMORY_GAP;
}

static struct op_cgroup_memory read_cgroup(struct op_reading *reading, const char *path)
{
	op_auto_free char *directory = op_cgroup_directory(&reading->mount, path);
	struct op_cgroup_memory memory = { OP_MEMORY_GAP, OP_MEMORY_GAP };
	const char *limit_file = "memory.max";

	if (!directory)
		return memory;
	memory.usage = cgroup_size(reading, directory, "memory.current");
	if (memory.usage == OP_MEMORY_GAP) {
		memory.usage = cgroup_size(reading, directory, "memory.usage_in_bytes");
		limit_file = "memory.limit_in_bytes";
	}
	for (;;) {
		uint64_t limit = cgroup_size(reading, directory, limit_file);
		char *slash = strrchr(directory + strlen(reading->mount.directory), '/');

		memory.limit = OP_MIN(memory.limit, limit);
		if (!slash)
			return memory;
		*slash = 0;
	}
}

void op_reading_cgroup(struct op_reading *reading, uint32_t owner, const char *path)
{
	if (!path || !reading->mount.directory)
		return;
	uint32_t id = op_intern_add(&reading->cgroup_paths, path, strlen(path));
	if (id > reading->cgroups.count)
		op_vector_push(&reading->cgroups, read_cgroup(reading, path));
	const struct op_cgroup_memory *memory = &reading->cgroups.items[id - 1];
	op_memory_writer_set(reading->writer, owner, OP_MEASURE_CGROUP_USAGE, NULL, memory->usage);
	op_memory_writer_set(reading->writer, owner, OP_MEASURE_CGROUP_LIMIT, NULL, memory->limit);
}
