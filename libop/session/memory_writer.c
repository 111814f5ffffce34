#include "libop/session/memory_writer.h"

#include "libop/base/map.h"
#include "libop/base/text.h"

// Everything is stated again after this many chunks, which ends the gap that a lost one leaves.
enum { RESTATE_INTERVAL = 64 };

struct series {
	uint32_t id;
	enum op_measure measure;
	char *qualifier;
	uint64_t value;
	uint64_t reading; // the last that set it
};

struct owner {
	uint32_t id;
	struct op_memory_owner_key key;
	char *name;
	char *cgroup;
	char *executable;
	OP_VECTOR(struct series) series;
	size_t next; // where a search starts, since readings come in much the same order
};

struct op_memory_writer {
	struct op_memory_part part;
	struct op_map by_id;
	struct op_map by_key; // by its hash
	uint32_t last_owner;
	uint32_t last_series;
	uint64_t reading;
	uint64_t time;
	bool in_reading;
	bool must_restate;
	struct op_buffer records;
	struct op_buffer changes; // of the current reading
};

struct op_memory_writer *op_memory_writer_new(uint64_t period)
{
	struct op_memory_writer *writer = op_new(struct op_memory_writer);

	writer->part.period = period;
	return writer;
}

static void free_owner(struct owner *owner)
{
	op_vector_each(series, &owner->series)
		free(series->qualifier);
	op_vector_cleanup(&owner->series);
	free(owner->name);
	free(owner->cgroup);
	free(owner->executable);
	free(owner);
}

void op_memory_writer_free(struct op_memory_writer *writer)
{
	if (!writer)
		return;
	op_map_each(slot, &writer->by_id)
		free_owner((struct owner *)(uintptr_t)slot->value);
	op_map_cleanup(&writer->by_id);
	op_map_cleanup(&writer->by_key);
	op_buffer_cleanup(&writer->records);
	op_buffer_cleanup(&writer->changes);
	free(writer);
}

static void put_owner(struct op_memory_writer *writer, const struct owner *owner)
{
	struct op_memory_owner info = {
		.kind = owner->key.kind,
		.process = owner->key.process,
		.tid = owner->key.tid,
		.thread_start = owner->key.thread_start,
		.name = owner->name,
		.cgroup = owner->cgroup,
		.executable = owner->executable,
	};

	op_memory_owner_put(&writer->records, owner->id, &info);
}

static void put_series(struct op_memory_writer *writer, const struct owner *owner,
		       const struct series *series)
{
	struct op_memory_series_info info = { series->id, owner->id, series->measure,
					      series->qualifier };

	op_memory_series_info_put(&writer->records, &info);
}

static void put_change(struct op_memory_writer *writer, uint32_t series, uint64_t value)
{
	op_memory_change_put(&writer->changes, series, value);
	writer->in_reading = true;
}

static void restate(struct op_memory_writer *writer)
{
	op_map_each(slot, &writer->by_id) {
		const struct owner *owner = (struct owner *)(uintptr_t)slot->value;

		put_owner(writer, owner);
		op_vector_each(series, &owner->series) {
			put_series(writer, owner, series);
			put_change(writer, series->id, series->value);
		}
	}
	writer->must_restate = false;
}

static void finish_reading(struct op_memory_writer *writer)
{
	if (!writer->in_reading)
		return;
	size_t begin = op_record_begin(&writer->records, OP_RECORD_MEMORY_READING);

	op_buffer_varint(&writer->records, writer->time);
	op_buffer_add(&writer->records, writer->changes.data, writer->changes.size);
	op_record_end(&writer->records, begin);
	if (writer->changes.failed || writer->records.failed)
		op_out_of_memory();
	op_buffer_clear(&writer->changes);
	writer->in_reading = false;
}

void op_memory_writer_begin(struct op_memory_writer *writer, uint64_t time)
{
	finish_reading(writer);
	writer->time = time;
	writer->reading++;
	writer->in_reading = true;
	if (writer->must_restate)
		restate(writer);
}

static bool replace_text(char **kept, const char *text)
{
	if (*kept && op_equal(*kept, text ? text : ""))
		return false;
	free(*kept);
	*kept = op_strdup(text ? text : "");
	return true;
}

uint32_t op_memory_writer_owner(struct op_memory_writer *writer, const struct op_memory_owner *info)
{
	struct op_memory_owner_key key = op_memory_owner_key(info);
	uint64_t hash = op_hash(&key, sizeof(key));
	struct owner *owner = op_map_get_pointer(&writer->by_key, hash);

	if (!owner) {
		owner = op_new(struct owner);
		owner->id = ++writer->last_owner;
		owner->key = key;
		op_map_put_pointer(&writer->by_key, hash, owner);
		op_map_put_pointer(&writer->by_id, owner->id, owner);
	}
	bool changed = replace_text(&owner->name, info->name);

	changed |= replace_text(&owner->cgroup, info->cgroup);
	changed |= replace_text(&owner->executable, info->executable);
	if (changed)
		put_owner(writer, owner);
	return owner->id;
}

static struct series *find_series(struct owner *owner, enum op_measure measure,
				  const char *qualifier)
{
	for (size_t i = 0; i < owner->series.count; i++) {
		size_t at = (owner->next + i) % owner->series.count;
		struct series *series = &owner->series.items[at];

		if (series->measure == measure && op_equal(series->qualifier, qualifier)) {
			owner->next = at + 1;
			return series;
		}
	}
	return NULL;
}

static void set_value(struct op_memory_writer *writer, struct series *series, uint64_t value)
{
	if (series->value != value)
		put_change(writer, series->id, value);
	series->value = value;
	series->reading = writer->reading;
}

void op_memory_writer_set(struct op_memory_writer *writer, uint32_t owner_id,
			  enum op_measure measure, const char *qualifier, uint64_t value)
{
	struct owner *owner = op_map_get_pointer(&writer->by_id, owner_id);

	if (!owner)
		return;
	qualifier = qualifier ? qualifier : "";
	struct series *series = find_series(owner, measure, qualifier);

	if (!series) {
		struct series added = { ++writer->last_series, measure, op_strdup(qualifier),
					OP_MEMORY_END, 0 };

		op_vector_push(&owner->series, added);
		series = &op_vector_last(&owner->series);
		put_series(writer, owner, series);
	}
	set_value(writer, series, value);
}

void op_memory_writer_set_rest(struct op_memory_writer *writer, uint32_t owner_id,
			       enum op_measure measure, uint64_t value)
{
	struct owner *owner = op_map_get_pointer(&writer->by_id, owner_id);

	for (size_t i = 0; owner && i < owner->series.count; i++) {
		struct series *series = &owner->series.items[i];

		if (series->reading != writer->reading &&
		    (measure == OP_MEASURE_COUNT || measure == series->measure))
			set_value(writer, series, value);
	}
}

void op_memory_writer_end(struct op_memory_writer *writer, uint32_t owner_id)
{
	struct owner *owner = op_map_get_pointer(&writer->by_id, owner_id);

	if (!owner)
		return;
	op_vector_each(series, &owner->series)
		set_value(writer, series, OP_MEMORY_END);
	op_map_put(&writer->by_key, op_hash(&owner->key, sizeof(owner->key)), 0);
	op_map_put(&writer->by_id, owner_id, 0);
	free_owner(owner);
}

void op_memory_writer_drain(struct op_memory_writer *writer, struct op_buffer *records)
{
	finish_reading(writer);
	if (!writer->records.size)
		return;
	op_memory_part_put(records, &writer->part);
	op_buffer_add(records, writer->records.data, writer->records.size);
	op_buffer_clear(&writer->records);
	if (++writer->part.serial % RESTATE_INTERVAL == 0)
		writer->must_restate = true;
}
