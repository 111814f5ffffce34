// Protobuf messages merge when they are joined, so each entry is packed as a Profile of its own
// and compressed at once. The whole message is never in memory.
#include "pp/pprof/writer.h"

#define ZLIB_CONST
#include <zlib.h>

#include "libop/base/intern.h"
#include "libop/base/map.h"
#include "libop/base/text.h"
#include "pp/model/call_tree.h"
#include "pp/model/function_names.h"
#include "pp/model/metrics.h"
#include "pp/pprof/conventions.h"
#include "pp/pprof/pprof.pb-c.h"

enum { BLOCK = 64 << 10, PAGE = 4096, GZIP_WINDOW = 16 + MAX_WBITS, ZLIB_MEMORY_LEVEL = 8 };

struct column {
	uint32_t event;
	bool counts; // samples, and not their weight
};

struct writer {
	const struct op_profile *profile;
	struct op_buffer *out;
	z_stream zlib;
	struct op_buffer packed;
	struct op_buffer text;
	struct op_function_names names;
	struct op_intern strings;
	struct op_intern types;
	struct op_intern functions;
	struct op_intern mapping_keys;
	OP_VECTOR(Pprof__Mapping) mappings;
	OP_VECTOR(struct column) columns;
	op_u32_vector location_ids; // for each of the profile's; 0 until it is written
	uint32_t location_count;
	uint32_t cut; // the location of the frame that stands for a missing root
	op_u64_vector stack;
};

static void writer_cleanup(struct writer *writer)
{
	deflateEnd(&writer->zlib);
	op_buffer_cleanup(&writer->packed);
	op_buffer_cleanup(&writer->text);
	op_function_names_cleanup(&writer->names);
	op_intern_cleanup(&writer->strings);
	op_intern_cleanup(&writer->types);
	op_intern_cleanup(&writer->functions);
	op_intern_cleanup(&writer->mapping_keys);
	op_vector_cleanup(&writer->mappings);
	op_vector_cleanup(&writer->columns);
	op_vector_cleanup(&writer->location_ids);
	op_vector_cleanup(&writer->stack);
}

static uint8_t *room_in(struct op_buffer *buffer, size_t size)
{
	uint8_t *room = op_buffer_room(buffer, size);

	if (!room)
		op_out_of_memory();
	return room;
}

static void compress_packed(struct writer *writer, int flush)
{
	z_stream *zlib = &writer->zlib;

	zlib->next_in = writer->packed.data;
	zlib->avail_in = writer->packed.size;
	do {
		zlib->next_out = room_in(writer->out, BLOCK);
		zlib->avail_out = BLOCK;
		deflate(zlib, flush);
		writer->out->size += BLOCK - zlib->avail_out;
	} while (!zlib->avail_out);
	op_buffer_clear(&writer->packed);
}

static void put(struct writer *writer, const Pprof__Profile *part)
{
	uint8_t *room = room_in(&writer->packed, pprof__profile__get_packed_size(part));

	writer->packed.size += pprof__profile__pack(part, room);
	if (writer->packed.size >= BLOCK)
		compress_packed(writer, Z_NO_FLUSH);
}

#define PUT_ENTRY(writer, table, entry)                      \
	do {                                                 \
		Pprof__Profile part_ = PPROF__PROFILE__INIT; \
		__typeof__(entry) entry_ = (entry);          \
		part_.table = &entry_;                       \
		part_.n_##table = 1;                         \
		put(writer, &part_);                         \
	} while (0)

// Protobuf's strings must be valid UTF-8.
static int64_t string_id(struct writer *writer, const char *text)
{
	size_t known = op_intern_count(&writer->strings);

	op_buffer_clear(&writer->text);
	op_append_printable(&writer->text, text);
	if (writer->text.failed)
		op_out_of_memory();
	uint32_t id = op_intern_add(&writer->strings, op_buffer_as_text(&writer->text),
				    writer->text.size);
	if (id > known) {
		ProtobufCBinaryData bytes = { writer->text.size, writer->text.data };

		PUT_ENTRY(writer, strings, bytes);
	}
	return id - 1;
}

static const char *type_name(const struct op_event_info *event)
{
	bool is_clock = event->unit == OP_UNIT_NANOSECONDS && strcasestr(event->name, "clock");

	if (op_event_metric(event) == OP_METRIC_ALLOC)
		return event->flags & OP_EVENT_LIVE ? OP_PPROF_LIVE : OP_PPROF_ALLOCATED;
	if (op_event_metric(event) == OP_METRIC_LOCK)
		return OP_PPROF_DELAY;
	return is_clock && event->flags & OP_EVENT_SAMPLED ? "cpu" : event->name;
}

static Pprof__ValueType add_column(struct writer *writer, struct column column, const char *name,
				   enum op_unit unit)
{
	static const char *const units[] = { [OP_UNIT_COUNT] = "count",
					     [OP_UNIT_NANOSECONDS] = "nanoseconds",
					     [OP_UNIT_BYTES] = "bytes" };
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
	op_auto_free char *unique = op_strdup(name);

	for (unsigned twin = 2; op_intern_find(&writer->types, unique, strlen(unique)); twin++) {
		free(unique);
		unique = op_format("%s_%u", name, twin);
	}
	op_intern_string(&writer->types, unique);
	type.type = string_id(writer, unique);
	type.unit = string_id(writer, units[unit]);
	op_vector_push(&writer->columns, column);
	PUT_ENTRY(writer, sample_types, &type);
	return type;
}

static bool has_event(const struct op_profile *profile, const char *name)
{
	op_vector_each(event, &profile->events)
		if (op_equal(event->info.name, name))
			return true;
	return false;
}

static Pprof__ValueType put_event(struct writer *writer, uint32_t id, bool is_main)
{
	const struct op_event_info *event = &writer->profile->events.items[id].info;
	const char *name = type_name(event);
	op_auto_free char *counter =
		is_main ? op_strdup(OP_PPROF_SAMPLES) : op_format("%s_" OP_PPROF_SAMPLES, name);

	if (event->flags & OP_EVENT_SAMPLED && event->period != 1 &&
	    !has_event(writer->profile, counter))
		add_column(writer, (struct column){ id, true }, counter, OP_UNIT_COUNT);
	return add_column(writer, (struct column){ id, false }, name, event->unit);
}

static void put_header(struct writer *writer, uint32_t main_event)
{
	const struct op_profile *profile = writer->profile;
	Pprof__Profile header = PPROF__PROFILE__INIT;
	Pprof__ValueType main_type = put_event(writer, main_event, true);
	enum op_metric metric = op_event_metric(&profile->events.items[main_event].info);
	op_auto_free bool *sampled = op_alloc(profile->events.count, sizeof(*sampled));

	op_vector_each(sample, &profile->samples)
		sampled[profile->contexts.items[sample->context].event] = true;
	// Stores name a profile by its types, so an empty one of another kind would mislead them.
	op_each_id(id, &profile->events) {
		if (id != main_event &&
		    (sampled[id] || (!metric && !op_event_metric(&profile->events.items[id].info))))
			put_event(writer, id, false);
	}
	header.time = OP_MIN(profile->recording.start, INT64_MAX);
	header.duration = OP_MIN(profile->recording.elapsed, INT64_MAX);
	header.period_type = &main_type;
	header.period = OP_MIN(op_profile_period(profile, main_event), INT64_MAX);
	header.default_type = main_type.type;
	put(writer, &header);
	op_vector_each(notice, &profile->recording.notices)
		PUT_ENTRY(writer, comments, string_id(writer, notice->text));
}

// Addresses are the binary's own. It has a mapping for each distance between them and offsets in
// the file, so that pprof can find the instructions.
static uint32_t mapping_id(struct writer *writer, const struct op_profile_location *location)
{
	uint32_t image = op_symbol_image(writer->profile, location->symbol);
	const struct op_image_info *info = &writer->profile->images.items[image].info;
	bool is_file = info->kind == OP_IMAGE_FILE;
	const uint64_t key[] = { image, is_file ? location->address - location->offset : 0 };
	uint32_t id = op_intern_add(&writer->mapping_keys, key, sizeof(key));

	if (id > writer->mappings.count) {
		op_auto(op_buffer) struct op_buffer build_id = { 0 };
		Pprof__Mapping added = PPROF__MAPPING__INIT;
		uint64_t shared = OP_MIN(location->address, location->offset);

		for (size_t i = 0; i < info->build_id.size; i++)
			op_buffer_printf(&build_id, "%02x", info->build_id.data[i]);
		added.id = id;
		added.start = is_file ? location->address - shared : 0;
		added.offset = is_file ? location->offset - shared : 0;
		added.path = string_id(writer, info->path);
		added.build_id = string_id(writer, op_buffer_as_text(&build_id));
		added.has_functions = true;
		op_vector_push(&writer->mappings, added);
	}
	Pprof__Mapping *mapping = &writer->mappings.items[id - 1];
	uint64_t end = location->address | (PAGE - 1);

	op_weight_add(&end, 1);
	mapping->limit = OP_MAX(mapping->limit, end);
	if (location->line)
		mapping->has_files = mapping->has_lines = mapping->has_inlining = true;
	return id;
}

// pprof takes the first mapping for the program's.
static void map_program_first(struct writer *writer)
{
	const struct op_profile *profile = writer->profile;
	op_auto(op_vector) op_u64_vector counts = { 0 };
	uint32_t program = 0;

	op_vector_extend(&counts, profile->images.count);
	op_vector_each(sample, &profile->samples) {
		uint32_t image = profile->processes.items[op_sample_process(profile, sample)]
					 .info.executable;

		op_weight_add(&counts.items[image], image ? sample->count : 0);
		if (counts.items[image] > counts.items[program])
			program = image;
	}
	op_each_id(id, &profile->locations) {
		if (op_symbol_image(profile, profile->locations.items[id].symbol) == program)
			mapping_id(writer, &profile->locations.items[id]);
	}
}

static uint32_t function_id(struct writer *writer, const struct op_profile_line *line)
{
	const uint64_t key[] = { op_pair(line->function, line->function_line),
				 string_id(writer, line->file) };
	size_t known = op_intern_count(&writer->functions);
	Pprof__Function function = PPROF__FUNCTION__INIT;

	function.id = op_intern_add(&writer->functions, key, sizeof(key));
	if (function.id <= known)
		return function.id;
	const char *name = OP_CUT_FRAME;
	const char *system_name = name;
	if (line->function) {
		name = op_function_names_get(&writer->names, line->function, OP_NAME_SHORT);
		system_name = writer->profile->functions.items[line->function].name;
	}
	function.name = string_id(writer, name);
	function.system_name = string_id(writer, system_name);
	function.file = (int64_t)key[1];
	function.first_line = line->function_line;
	PUT_ENTRY(writer, functions, &function);
	return function.id;
}

static uint32_t put_location(struct writer *writer, Pprof__Location location,
			     const struct op_profile_line *line)
{
	op_auto(op_vector) OP_VECTOR(Pprof__Line) lines = { 0 };
	op_auto(op_vector) OP_VECTOR(Pprof__Line *) pointers = { 0 };

	for (; line; line = line->caller ? &writer->profile->lines.items[line->caller] : NULL) {
		Pprof__Line step = PPROF__LINE__INIT;

		step.function = function_id(writer, line);
		step.line = line->line;
		op_vector_push(&lines, step);
	}
	op_vector_each(step, &lines)
		op_vector_push(&pointers, step);
	location.id = ++writer->location_count;
	location.lines = pointers.items;
	location.n_lines = pointers.count;
	PUT_ENTRY(writer, locations, &location);
	return location.id;
}

static uint32_t location_id(struct writer *writer, uint32_t ours)
{
	const struct op_profile *profile = writer->profile;
	uint32_t *id = &writer->location_ids.items[ours];

	if (*id)
		return *id;
	const struct op_profile_location *place = &profile->locations.items[ours];
	const struct op_profile_symbol *symbol = &profile->symbols.items[place->symbol];
	struct op_profile_line whole = { .function = symbol->function,
					 .file = symbol->file,
					 .function_line = symbol->line };
	Pprof__Location location = PPROF__LOCATION__INIT;

	location.mapping = mapping_id(writer, place);
	location.address = place->address;
	return *id = put_location(writer, location,
				  place->line ? &profile->lines.items[place->line] : &whole);
}

static uint32_t cut_location(struct writer *writer)
{
	if (!writer->cut)
		writer->cut = put_location(writer, (Pprof__Location)PPROF__LOCATION__INIT,
					   &(struct op_profile_line){ .file = "" });
	return writer->cut;
}

typedef OP_VECTOR(Pprof__Label) label_vector;

static void add_label(struct writer *writer, label_vector *labels, const char *key,
		      const char *text, uint32_t number)
{
	Pprof__Label label = PPROF__LABEL__INIT;

	if (!*text && !number)
		return;
	label.key = string_id(writer, key);
	label.text = string_id(writer, text);
	label.number = number;
	op_vector_push(labels, label);
}

static void add_labels(struct writer *writer, label_vector *labels,
		       const struct op_profile_context *context)
{
	const struct op_profile *profile = writer->profile;
	const struct op_profile_thread *thread = &profile->threads.items[context->thread];
	const struct op_process_info *process = &profile->processes.items[thread->process].info;

	add_label(writer, labels, OP_PPROF_PROCESS, process->comm, 0);
	add_label(writer, labels, OP_PPROF_PID, "", process->id.tgid);
	add_label(writer, labels, OP_PPROF_THREAD, thread->info.name, 0);
	add_label(writer, labels, OP_PPROF_TID, "", thread->info.tid);
	add_label(writer, labels, OP_PPROF_CGROUP, process->cgroup, 0);
	for (uint32_t id = context->labels; id; id = profile->labels.items[id].next)
		add_label(writer, labels, profile->labels.items[id].label.key,
			  profile->labels.items[id].label.value, 0);
}

// Merged profiles hold fractions. Each remainder goes on to the next sample, so the total is right.
static int64_t whole_part(uint64_t value, uint64_t denominator, uint64_t *remainder)
{
	unsigned __int128 sum = (unsigned __int128)value + *remainder;

	*remainder = sum % denominator;
	return (int64_t)OP_MIN(sum / denominator, INT64_MAX);
}

static void put_sample(struct writer *writer, const struct op_profile_sample *ours,
		       uint64_t *remainders)
{
	const struct op_profile *profile = writer->profile;
	const struct op_profile_context *context = &profile->contexts.items[ours->context];
	op_auto_free int64_t *values = op_alloc(writer->columns.count, sizeof(*values));
	op_auto(op_vector) label_vector labels = { 0 };
	op_auto(op_vector) OP_VECTOR(Pprof__Label *) pointers = { 0 };
	Pprof__Sample sample = PPROF__SAMPLE__INIT;

	for (size_t i = 0; i < writer->columns.count; i++) {
		const struct column *column = &writer->columns.items[i];

		if (column->event == context->event)
			values[i] = whole_part(column->counts ? ours->count : ours->weight,
					       profile->denominator, &remainders[i]);
	}
	writer->stack.count = 0;
	for (uint32_t node = ours->node; node; node = profile->nodes.items[node].parent)
		op_vector_push(&writer->stack,
			       location_id(writer, profile->nodes.items[node].location));
	if (op_stack_is_cut(context->end))
		op_vector_push(&writer->stack, cut_location(writer));
	add_labels(writer, &labels, context);
	op_vector_each(label, &labels)
		op_vector_push(&pointers, label);
	sample.locations = writer->stack.items;
	sample.n_locations = writer->stack.count;
	sample.values = values;
	sample.n_values = writer->columns.count;
	sample.labels = pointers.items;
	sample.n_labels = pointers.count;
	PUT_ENTRY(writer, samples, &sample);
}

void op_pprof_write(struct op_buffer *out, const struct op_profile *profile, uint32_t main_event)
{
	op_auto(writer) struct writer writer = { .profile = profile,
						 .out = out,
						 .names.profile = profile };

	if (deflateInit2(&writer.zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
			 ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		op_out_of_memory();
	op_vector_extend(&writer.location_ids, profile->locations.count);
	string_id(&writer, "");
	put_header(&writer, main_event);
	map_program_first(&writer);

	op_auto_free uint64_t *remainders = op_alloc(writer.columns.count, sizeof(*remainders));
	for (size_t i = 0; i < writer.columns.count; i++)
		remainders[i] = profile->denominator / 2;
	op_vector_each(sample, &profile->samples)
		put_sample(&writer, sample, remainders);
	op_vector_each(mapping, &writer.mappings)
		PUT_ENTRY(&writer, mappings, mapping);
	compress_packed(&writer, Z_FINISH);
}
