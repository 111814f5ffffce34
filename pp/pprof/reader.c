#include "pp/pprof/reader.h"

#include <ctype.h>
#include <inttypes.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/model/build.h"
#include "pp/model/size_limits.h"
#include "pp/pprof/conventions.h"
#include "pp/pprof/tables.h"

// A small file can refer to a long string very many times.
#define TEXT_LIMIT (UINT64_C(2) << 30)

struct column {
	const char *name;
	uint32_t event; // 0 if it only counts another's samples
	uint64_t scale; // from the file's unit to the event's
	uint64_t period; // in the file's unit, or 0
	size_t counter; // the column that counts this one's samples, + 1
};

struct reader {
	struct op_profile *profile;
	struct op_pprof_tables tables;
	struct column columns[OP_PPROF_TYPE_LIMIT];
	op_u32_vector locations; // ours, for each of the file's; 0 until it is used
	op_u32_vector named; // likewise, our function for each of the file's
	uint64_t text_used;
	bool bad_string;
	bool dropped_labels;
};

static void reader_cleanup(struct reader *reader)
{
	op_pprof_tables_cleanup(&reader->tables);
	op_vector_cleanup(&reader->locations);
	op_vector_cleanup(&reader->named);
}

bool op_pprof_recognise(struct op_bytes file)
{
	struct op_cursor cursor = op_cursor_over(file.data, file.size);
	struct op_pprof_field field;

	// A sample type's first field has the tag 8, which is a backspace.
	while (op_pprof_next_field(&cursor, &field) && field.number <= OP_PPROF_LAST_FIELD)
		if (field.number == OP_PPROF_SAMPLE_TYPE && field.contents.size &&
		    field.contents.data[0] == '\b')
			return true;
	return false;
}

// check() reports what goes wrong here.
static const char *text_at(struct reader *reader, int64_t index)
{
	reader->bad_string |= (uint64_t)index >= reader->tables.strings.count;
	if (reader->bad_string || reader->text_used > TEXT_LIMIT)
		return "";
	reader->text_used += strlen(reader->tables.strings.items[index]);
	return reader->tables.strings.items[index];
}

static struct op_error *check(const struct reader *reader)
{
	if (reader->bad_string)
		return op_error_new("it refers to a string that the file lacks");
	if (reader->text_used > TEXT_LIMIT)
		return op_error_new("it refers to more than the limit of %" PRIu64
				    " GiB of text; import a part of it",
				    TEXT_LIMIT >> 30);
	return op_profile_check_size(reader->profile, 0);
}

static uint32_t line_number(int64_t line)
{
	return line > 0 && line <= UINT32_MAX ? line : 0;
}

static enum op_unit parse_unit(const char *name, uint64_t *scale)
{
	static const struct {
		const char *name;
		enum op_unit unit;
		uint64_t scale;
	} units[] = { { "nanoseconds", OP_UNIT_NANOSECONDS, 1 },
		      { "ns", OP_UNIT_NANOSECONDS, 1 },
		      { "microseconds", OP_UNIT_NANOSECONDS, OP_MICROSECOND },
		      { "us", OP_UNIT_NANOSECONDS, OP_MICROSECOND },
		      { "milliseconds", OP_UNIT_NANOSECONDS, OP_MILLISECOND },
		      { "ms", OP_UNIT_NANOSECONDS, OP_MILLISECOND },
		      { "seconds", OP_UNIT_NANOSECONDS, OP_SECOND },
		      { "bytes", OP_UNIT_BYTES, 1 },
		      { "kilobytes", OP_UNIT_BYTES, 1 << 10 },
		      { "megabytes", OP_UNIT_BYTES, 1 << 20 } };

	for (size_t i = 0; i < OP_LENGTH(units); i++)
		if (!strcasecmp(name, units[i].name)) {
			*scale = units[i].scale;
			return units[i].unit;
		}
	*scale = 1;
	return OP_UNIT_COUNT;
}

static bool has_period(struct reader *reader, size_t index)
{
	const Pprof__Profile *header = reader->tables.header;
	const Pprof__ValueType *periodic = header->period_type;

	return periodic && op_equal(text_at(reader, periodic->type), reader->columns[index].name) &&
	       op_equal(text_at(reader, periodic->unit),
			text_at(reader, header->sample_types[index]->unit));
}

static void find_counter(struct reader *reader, size_t index)
{
	struct column *column = &reader->columns[index];
	op_auto_free char *own = op_format("%s_" OP_PPROF_SAMPLES, column->name);
	bool periodic = has_period(reader, index) || op_equal(column->name, "cpu");

	if (op_equal(column->name, OP_PPROF_SAMPLES) ||
	    op_has_suffix(column->name, "_" OP_PPROF_SAMPLES))
		return;
	for (size_t i = 0; i < reader->tables.header->n_sample_types; i++)
		if (op_equal(reader->columns[i].name, own) ||
		    (periodic && !column->counter &&
		     op_equal(reader->columns[i].name, OP_PPROF_SAMPLES)))
			column->counter = i + 1;
}

// The column whose event holds this one's values: the one that it counts, or else itself.
static size_t owner_of(const struct reader *reader, size_t index)
{
	for (size_t i = 0; i < reader->tables.header->n_sample_types; i++)
		if (reader->columns[i].counter == index + 1)
			return i;
	return index;
}

// Go's profiles count objects or contentions too, and keep their own names for all their types.
static bool is_from_go(const struct reader *reader)
{
	for (size_t i = 0; i < reader->tables.header->n_sample_types; i++)
		if (op_has_suffix(reader->columns[i].name, "_objects") ||
		    op_equal(reader->columns[i].name, "contentions"))
			return true;
	return false;
}

// What we record too gets our name for it, so that it merges and compares with our recordings.
static const char *event_name(const struct reader *reader, const char *type)
{
	if (op_equal(type, "cpu"))
		return "cpu-clock";
	if ((op_equal(type, OP_PPROF_ALLOCATED) || op_equal(type, OP_PPROF_LIVE)) &&
	    !is_from_go(reader))
		return "alloc";
	if (op_equal(type, OP_PPROF_DELAY) && !is_from_go(reader))
		return "lock";
	return *type ? type : "unnamed";
}

static void add_event(struct reader *reader, size_t index)
{
	const Pprof__Profile *header = reader->tables.header;
	struct column *column = &reader->columns[index];
	const char *unit = text_at(reader, header->sample_types[index]->unit);
	struct op_event_info event = { .name = event_name(reader, column->name),
				       .description = "imported from pprof",
				       .unit = parse_unit(unit, &column->scale),
				       .flags = OP_EVENT_USER | OP_EVENT_KERNEL | OP_EVENT_STACKS,
				       .unit_mask_text = "" };
	uint32_t twin = 0;

	for (size_t i = 0; i < header->n_sample_types; i++) {
		const struct column *other = &reader->columns[i];

		twin += other->event && op_equal(event_name(reader, other->name), event.name);
	}
	if (op_equal(column->name, OP_PPROF_SAMPLES) ||
	    op_has_suffix(column->name, "_" OP_PPROF_SAMPLES))
		column->period = event.unit == OP_UNIT_COUNT;
	else if (has_period(reader, index) && header->period > 0 && event.unit != OP_UNIT_BYTES)
		column->period = header->period;
	// Only a clock's period is sure to be what each sample weighs.
	if (event.unit == OP_UNIT_NANOSECONDS || column->period == 1)
		event.period = op_weight_times(column->period, column->scale);
	if (event.unit != OP_UNIT_BYTES && (column->counter || event.period == 1))
		event.flags |= OP_EVENT_SAMPLED;
	if (op_equal(column->name, OP_PPROF_LIVE))
		event.flags |= OP_EVENT_LIVE;
	column->event = op_profile_add_event(reader->profile, &event, twin);
}

// Reports prefer the first event, so that is the type that pprof would show.
static void add_events(struct reader *reader)
{
	const Pprof__Profile *header = reader->tables.header;
	const char *preferred = text_at(reader, header->default_type);
	size_t first = header->n_sample_types - 1;

	for (size_t i = 0; i < header->n_sample_types; i++) {
		reader->columns[i].name = text_at(reader, header->sample_types[i]->type);
		if (*preferred && op_equal(reader->columns[i].name, preferred))
			first = i;
	}
	for (size_t i = 0; i < header->n_sample_types; i++)
		find_counter(reader, i);
	first = owner_of(reader, first);
	add_event(reader, first);
	for (size_t i = 0; i < header->n_sample_types; i++)
		if (i != first && owner_of(reader, i) == i)
			add_event(reader, i);
}

static struct op_error *find(const struct op_map *ids, uint64_t id, const char *what, size_t *index)
{
	*index = op_map_get(ids, id) - 1;
	if (*index == SIZE_MAX)
		return op_error_new("it refers to %s %" PRIu64 ", which the file lacks", what, id);
	return NULL;
}

static uint32_t add_image(struct reader *reader, const Pprof__Mapping *mapping)
{
	const char *path = text_at(reader, mapping->path);
	const char *hex = text_at(reader, mapping->build_id);
	uint8_t build_id[OP_BUILD_ID_LIMIT];
	size_t size = 0;

	for (; size < sizeof(build_id) && isxdigit((uint8_t)hex[0]) && isxdigit((uint8_t)hex[1]);
	     hex += 2)
		build_id[size++] = strtoul((char[]){ hex[0], hex[1], '\0' }, NULL, 16);
	return op_profile_add_image(
		reader->profile,
		&(struct op_image_info){ .kind = OP_IMAGE_SYNTHETIC,
					 .path = *path ? path : op_marker_name(OP_MARKER_UNKNOWN),
					 .build_id = { build_id, *hex ? 0 : size } });
}

// The system's name is kept if we can demangle it, since it tells overloads apart.
static uint32_t add_function(struct reader *reader, uint32_t image, size_t index)
{
	const Pprof__Function *function = &reader->tables.functions.items[index];
	const struct op_profile_function *known =
		&reader->profile->functions.items[reader->named.items[index]];
	const char *name = known->name;

	if (known->image == image)
		return reader->named.items[index];
	reader->text_used += strlen(name);
	if (!*name) {
		const char *system_name = text_at(reader, function->system_name);
		op_auto_free char *demangled = op_demangle(system_name, OP_DEMANGLE_NORMAL);

		reader->text_used += strlen(demangled);
		name = text_at(reader, function->name);
		if (!*name || !op_equal(demangled, system_name))
			name = *system_name ? system_name : op_marker_name(OP_MARKER_UNKNOWN);
	}
	return reader->named.items[index] =
		       op_profile_add_function(reader->profile, image, OP_NAMED, name);
}

static struct op_error *add_lines(struct reader *reader, const Pprof__Location *location,
				  uint32_t image, struct op_profile_symbol *symbol, uint32_t *id)
{
	if (location->n_lines > OP_STACK_DEPTH_LIMIT)
		return op_error_new("a location has more than %d lines", OP_STACK_DEPTH_LIMIT);
	for (size_t i = location->n_lines; i--;) {
		size_t index;

		OP_TRY(check(reader));
		OP_TRY(find(&reader->tables.function_ids, location->lines[i]->function, "function",
			    &index));
		const Pprof__Function *function = &reader->tables.functions.items[index];
		struct op_profile_line line = { .function = add_function(reader, image, index),
						.caller = *id,
						.file = text_at(reader, function->file),
						.line = line_number(location->lines[i]->line),
						.function_line =
							line_number(function->first_line) };

		if (!line.caller) {
			symbol->function = line.function;
			symbol->file = line.file;
			symbol->line = line.function_line;
		}
		if (line.line || location->n_lines > 1)
			*id = op_profile_add_line(reader->profile, &line);
	}
	return NULL;
}

static struct op_error *add_location(struct reader *reader, struct op_bytes bytes, uint32_t *id)
{
	struct op_profile *profile = reader->profile;
	op_auto(op_pprof_message) Pprof__Location *location = NULL;
	struct op_profile_symbol symbol = { .origin = OP_ORIGIN_NATIVE, .file = "" };
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	struct op_profile_location ours = { 0 };

	OP_TRY(op_pprof_unpack(&pprof__location__descriptor, bytes, &location));
	// Like pprof, this takes a mapping that is missing for none.
	size_t index = op_map_get(&reader->tables.mapping_ids, location->mapping);
	if (index)
		mapping = reader->tables.mappings.items[index - 1];
	uint32_t image = add_image(reader, &mapping);
	ours.address = location->address;
	ours.offset = location->address - mapping.start + mapping.offset;
	OP_TRY(add_lines(reader, location, image, &symbol, &ours.line));
	if (!symbol.function) {
		op_auto_free char *name = op_format(
			"%.255s+0x%" PRIx64, profile->images.items[image].short_name, ours.offset);

		symbol.function =
			op_profile_add_function(profile, image, OP_NAMED_BY_ADDRESS, name);
	}
	ours.symbol = op_profile_add_symbol(profile, &symbol);
	*id = op_profile_add_location(profile, ours);
	return check(reader);
}

static struct op_error *add_stack(struct reader *reader, const Pprof__Sample *sample,
				  uint32_t *node)
{
	struct op_profile *profile = reader->profile;

	*node = 0;
	// One more may stand for a missing root.
	if (sample->n_locations > OP_STACK_DEPTH_LIMIT + 1)
		return op_error_new("its stack has more than %d frames", OP_STACK_DEPTH_LIMIT);
	for (size_t i = sample->n_locations; i--;) {
		size_t index;

		OP_TRY(find(&reader->tables.location_ids, sample->locations[i], "location",
			    &index));
		uint32_t *location = &reader->locations.items[index];
		if (!*location)
			OP_TRY(add_location(reader, reader->tables.locations.items[index],
					    location));
		*node = op_profile_add_node(profile, *node, *location);
	}
	if (!*node)
		*node = op_profile_add_node(profile, 0,
					    op_profile_add_marker(profile, OP_MARKER_NO_STACK));
	return NULL;
}

// Numbers other than ids are measurements, such as an object's size, and would split every stack.
static struct op_profile_context context_of(struct reader *reader, const Pprof__Sample *sample)
{
	struct op_profile *profile = reader->profile;
	struct op_process_info process = { .comm = "", .command = "", .cgroup = "" };
	struct op_thread_info thread = { .name = "" };
	struct op_label labels[OP_LABEL_LIMIT];
	size_t count = 0;

	for (size_t i = 0; i < sample->n_labels; i++) {
		const char *key = text_at(reader, sample->labels[i]->key);
		const char *text = text_at(reader, sample->labels[i]->text);

		if (!*text && op_equal(key, OP_PPROF_PID))
			process.id.tgid = sample->labels[i]->number;
		else if (!*text && op_equal(key, OP_PPROF_TID))
			thread.tid = sample->labels[i]->number;
		else if (op_equal(key, OP_PPROF_PROCESS))
			process.comm = text;
		else if (op_equal(key, OP_PPROF_THREAD))
			thread.name = text;
		else if (op_equal(key, OP_PPROF_CGROUP))
			process.cgroup = text;
		else if (*text && count < OP_LABEL_LIMIT)
			labels[count++] = (struct op_label){ key, text };
		else if (*text)
			reader->dropped_labels = true;
	}
	if (!*process.comm && !process.id.tgid && reader->tables.mappings.count)
		process.comm = op_basename(text_at(reader, reader->tables.mappings.items[0].path));
	// With no start times, names tell apart those that share an id.
	process.id.start = (op_hash(process.comm, strlen(process.comm)) ^
			    op_hash_u64(op_hash(process.cgroup, strlen(process.cgroup)))) >>
			   16;
	thread.start = op_hash(thread.name, strlen(thread.name)) >> 16;
	uint32_t id = op_profile_add_process(profile, "", &process.id);
	op_profile_describe_process(profile, id, &process);
	return (struct op_profile_context){ .thread = op_profile_add_thread(profile, id, &thread),
					    .cpu = OP_NO_CPU,
					    .labels = op_profile_add_labels(profile, labels, count),
					    .end = OP_END_UNCHECKED };
}

static struct op_error *add_sample(struct reader *reader, struct op_bytes bytes)
{
	op_auto(op_pprof_message) Pprof__Sample *sample = NULL;
	struct op_profile *profile = reader->profile;
	struct op_profile_sample ours = { 0 };

	OP_TRY(op_pprof_unpack(&pprof__sample__descriptor, bytes, &sample));
	if (sample->n_values != reader->tables.header->n_sample_types)
		return op_error_new("it has %zu values for %zu sample types", sample->n_values,
				    reader->tables.header->n_sample_types);
	for (size_t i = 0; i < sample->n_values; i++)
		if (sample->values[i] < 0)
			return op_error_new("its value %" PRId64 " is negative, as in a difference "
					    "of two profiles; import each, and compare them with "
					    "'opsession diff'",
					    sample->values[i]);
	OP_TRY(add_stack(reader, sample, &ours.node));
	struct op_profile_context context = context_of(reader, sample);
	for (size_t i = 0; i < sample->n_values; i++) {
		const struct column *column = &reader->columns[i];
		uint64_t value = sample->values[i];
		uint64_t total;

		if (!value || !column->event)
			continue;
		if (__builtin_mul_overflow(value, column->scale, &ours.weight) ||
		    __builtin_add_overflow(ours.weight, profile->events.items[column->event].weight,
					   &total))
			return op_error_new("its value takes the total past 64 bits");
		ours.count = column->period ? value / column->period : 0;
		if (column->counter)
			ours.count = sample->values[column->counter - 1];
		ours.count = OP_MAX(ours.count, 1);
		context.event = column->event;
		ours.context = op_profile_add_context(profile, context);
		op_profile_add_samples(profile, &ours, 1);
	}
	return check(reader);
}

struct op_error *op_pprof_read(struct op_profile *profile, struct op_bytes file)
{
	op_auto(reader) struct reader reader = { .profile = profile };
	struct op_cursor cursor = op_cursor_over(file.data, file.size);
	struct op_pprof_field field;

	OP_TRY(op_pprof_tables_read(&reader.tables, file));
	op_vector_extend(&reader.locations, reader.tables.locations.count);
	op_vector_extend(&reader.named, reader.tables.functions.count);
	add_events(&reader);
	OP_TRY(check(&reader));
	for (size_t number = 1; op_pprof_next_field(&cursor, &field);)
		if (field.number == OP_PPROF_SAMPLE)
			OP_TRY(op_error_context(add_sample(&reader, field.contents), "sample %zu",
						number++));
	if (reader.dropped_labels)
		op_profile_warn(profile,
				op_error_new("only the first %d labels of a sample are kept",
					     OP_LABEL_LIMIT));
	profile->recording.start = OP_MAX(reader.tables.header->time, 0);
	profile->recording.elapsed = OP_MAX(reader.tables.header->duration, 0);
	profile->recording.measured = profile->recording.elapsed;
	op_vector_each(event, &profile->events)
		if (op_equal(event->info.name, event_name(&reader, "cpu")) &&
		    event->info.unit == OP_UNIT_NANOSECONDS)
			profile->recording.cpu_time = event->weight;
	return NULL;
}
