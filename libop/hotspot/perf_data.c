#include "libop/hotspot/perf_data.h"

#include <errno.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/io.h"
#include "libop/base/text.h"
#include "libop/proc/maps.h"
#include "libop/proc/task.h"

// The layout is that of PerfDataPrologue and PerfDataEntry in HotSpot's perfMemory.hpp.
#define MAGIC 0xc0c0fecaU
enum { LITTLE_ENDIAN_ORDER = 1, MAJOR_VERSION = 2, ENTRY_HEADER_SIZE = 20 };
enum { MAPS_LIMIT = 64 << 20 };

struct counter {
	const char *name;
	uint64_t number; // or OP_MEMORY_GAP
	struct op_bytes text;
};

static struct op_cursor from_offset(struct op_cursor whole, uint32_t offset)
{
	op_cursor_take(&whole, offset);
	return whole;
}

static bool next_counter(struct op_cursor *entries, struct counter *counter)
{
	struct op_cursor header = *entries;
	uint32_t size = op_cursor_u32(&header);
	struct op_cursor entry = op_cursor_split(entries, size);
	struct op_cursor name = from_offset(entry, op_cursor_u32(&header));
	uint32_t length = op_cursor_u32(&header);
	uint8_t type = op_cursor_u32(&header); // flags, units and variability follow it
	struct op_cursor data = from_offset(entry, op_cursor_u32(&header));

	*counter = (struct counter){ .name = op_cursor_string(&name), .number = OP_MEMORY_GAP };
	if (type == 'B')
		counter->text = op_cursor_take(&data, length);
	if (type == 'J' && !length)
		counter->number = op_cursor_u64(&data);
	if (counter->number > INT64_MAX)
		counter->number = OP_MEMORY_GAP;
	return size >= ENTRY_HEADER_SIZE && !name.failed && !data.failed;
}

// What follows "PREFIX" "DIGIT.", or NULL.
static const char *after_index(const char *name, const char *prefix, unsigned *index)
{
	const char *rest = name ? op_after_prefix(name, prefix) : NULL;

	if (!rest || *rest < '0' || *rest > '9' || rest[1] != '.')
		return NULL;
	*index = *rest - '0';
	return rest + 2;
}

static void add_to(uint64_t *sum, uint64_t number)
{
	if (op_memory_is_value(number))
		*sum = op_memory_is_value(*sum) ? OP_MIN(*sum + number, INT64_MAX) : number;
}

static void note_collector(struct op_jvm_collector *collector, const char *field,
			   const struct counter *counter)
{
	if (op_equal(field, "name") && counter->text.size)
		memcpy(collector->name, counter->text.data,
		       OP_MIN(counter->text.size, sizeof(collector->name) - 1));
	else if (op_equal(field, "invocations"))
		collector->collections = counter->number;
	else if (op_equal(field, "time"))
		collector->time = counter->number;
}

static void note_counter(struct op_jvm_memory *memory, const struct counter *counter)
{
	const char *name = op_after_prefix(counter->name, "sun.gc.");
	unsigned index = 0;
	const char *of_generation = after_index(name, "generation.", &index);
	const char *of_space = after_index(of_generation, "space.", &index);
	const char *of_collector = after_index(name, "collector.", &index);

	if (of_space && op_equal(of_space, "used"))
		add_to(&memory->heap_used, counter->number);
	else if (of_generation && op_equal(of_generation, "capacity"))
		add_to(&memory->heap_committed, counter->number);
	else if (of_collector && index < OP_JVM_COLLECTOR_LIMIT)
		note_collector(&memory->collectors[index], of_collector, counter);
	else if (name && op_equal(name, "metaspace.used"))
		memory->metaspace_used = counter->number;
	else if (name && op_equal(name, "metaspace.capacity"))
		memory->metaspace_committed = counter->number;
}

static uint64_t to_nanoseconds(uint64_t ticks, uint64_t frequency)
{
	if (!op_memory_is_value(ticks) || !op_memory_is_value(frequency) || !frequency)
		return OP_MEMORY_GAP;
	unsigned __int128 time = (unsigned __int128)ticks * OP_SECOND / frequency;
	return time <= INT64_MAX ? time : OP_MEMORY_GAP;
}

bool op_perf_data_parse(struct op_bytes bytes, struct op_jvm_memory *memory)
{
	struct op_cursor whole = op_cursor_over(bytes.data, bytes.size);
	struct op_cursor prologue = whole;
	uint32_t magic = op_cursor_u32(&prologue);
	uint8_t order = op_cursor_u8(&prologue);
	uint8_t major = op_cursor_u16(&prologue); // the minor version follows it
	bool accessible = op_cursor_u8(&prologue);
	uint64_t frequency = 0;

	op_cursor_take(&prologue, 16); // bytes used, bytes that overflowed, and a time
	struct op_cursor entries = from_offset(whole, op_cursor_u32(&prologue));
	uint32_t count = op_cursor_u32(&prologue);

	if (prologue.failed || magic != MAGIC || order != LITTLE_ENDIAN_ORDER ||
	    major != MAJOR_VERSION || !accessible)
		return false;
	*memory = (struct op_jvm_memory){ .heap_used = OP_MEMORY_GAP,
					  .heap_committed = OP_MEMORY_GAP,
					  .metaspace_used = OP_MEMORY_GAP,
					  .metaspace_committed = OP_MEMORY_GAP };
	for (size_t i = 0; i < OP_JVM_COLLECTOR_LIMIT; i++)
		memory->collectors[i].collections = memory->collectors[i].time = OP_MEMORY_GAP;
	for (uint32_t i = 0; i < count; i++) {
		struct counter counter;

		// The JVM counts a new entry before it fills it in.
		if (!next_counter(&entries, &counter)) {
			if (i + 1 < count || entries.failed)
				return false;
		} else if (op_equal(counter.name, "sun.os.hrt.frequency")) {
			frequency = counter.number;
		} else {
			note_counter(memory, &counter);
		}
	}
	for (size_t i = 0; i < OP_JVM_COLLECTOR_LIMIT; i++)
		memory->collectors[i].time = to_nanoseconds(memory->collectors[i].time, frequency);
	return true;
}

// A JVM maps other JVMs' counters when it monitors them, but only its own for writing.
static bool is_own_counters(const char *line, struct op_mapping *mapping)
{
	bool executable;

	return strstr(line, "/hsperfdata_") && op_after_prefix(strchrnul(line, ' '), " rw-s") &&
	       op_mapping_parse(line, mapping, &executable);
}

struct op_error *op_perf_data_open(pid_t pid, int *fd)
{
	op_auto(op_buffer) struct op_buffer maps = { 0 };
	struct op_mapping mapping;
	struct stat status;

	OP_TRY(op_read_file(AT_FDCWD, op_proc_path(pid, "maps").text, MAPS_LIMIT, &maps));
	op_auto_free char *text = op_strdup(op_buffer_as_text(&maps));
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (is_own_counters(line, &mapping))
			return op_proc_open_mapped(
				&(struct op_mapped_file_search){ .tid = pid, .mapping = &mapping },
				fd, &status);
	struct op_error *error = op_error_new(
		"the JVM of process %d publishes no counters, so its heap is not in the memory trace; "
		"run it without -XX:-UsePerfData or -XX:+PerfDisableSharedMem, and with a /tmp that "
		"it can write",
		pid);
	error->code = ENOENT;
	return error;
}

// It is read and not mapped, since a mapping of a file that shrinks would raise SIGBUS.
static bool read_counters(int fd, struct op_jvm_memory *memory)
{
	struct stat status;

	if (fstat(fd, &status) || status.st_size <= 0)
		return false;
	size_t size = OP_MIN(status.st_size, OP_PERF_DATA_LIMIT);
	op_auto_free uint8_t *bytes = op_resize(NULL, size, 1);
	ssize_t got = op_read_at(fd, bytes, size, 0);

	return got > 0 && op_perf_data_parse((struct op_bytes){ bytes, got }, memory);
}

bool op_perf_data_record(int fd, struct op_memory_writer *writer, uint32_t owner)
{
	struct op_jvm_memory memory;
	bool whole = read_counters(fd, &memory);

	if (whole) {
		op_memory_writer_set(writer, owner, OP_MEASURE_HEAP_USED, NULL, memory.heap_used);
		op_memory_writer_set(writer, owner, OP_MEASURE_HEAP_COMMITTED, NULL,
				     memory.heap_committed);
		op_memory_writer_set(writer, owner, OP_MEASURE_METASPACE_USED, NULL,
				     memory.metaspace_used);
		op_memory_writer_set(writer, owner, OP_MEASURE_METASPACE_COMMITTED, NULL,
				     memory.metaspace_committed);
	}
	for (size_t i = 0; whole && i < OP_JVM_COLLECTOR_LIMIT; i++) {
		const struct op_jvm_collector *collector = &memory.collectors[i];

		if (!*collector->name)
			continue;
		op_memory_writer_set(writer, owner, OP_MEASURE_COLLECTIONS, collector->name,
				     collector->collections);
		op_memory_writer_set(writer, owner, OP_MEASURE_COLLECTION_TIME, collector->name,
				     collector->time);
	}
	for (int measure = OP_MEASURE_HEAP_USED; measure <= OP_MEASURE_COLLECTION_TIME; measure++)
		op_memory_writer_set_rest(writer, owner, measure, OP_MEMORY_GAP);
	return whole;
}
