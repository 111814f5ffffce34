#include "pp/inspect/dump.h"

#include <inttypes.h>

#include "libop/base/chunk_reader.h"
#include "libop/base/io.h"
#include "libop/base/text.h"
#include "libop/jit/jitdump_fields.h"
#include "libop/jit/perf_map_reader.h"
#include "pp/inspect/record_text.h"

enum { FLUSH_SIZE = 64 << 10, GLANCE = 4096 };
enum { JITDUMP_HEADER = 40, JITDUMP_PREFIX = 8, JITDUMP_RECORD_LIMIT = 64 << 20 };
enum { MAP_ENTRY, MAP_OTHER };

// A new type of record needs only a line here.
static const struct op_record_form our_forms[] = {
	{ OP_RECORD_PROPERTY, "property", "key:s value:s" },
	{ OP_RECORD_CLOCK, "clock", "time:v wall_time:v" },
	{ OP_RECORD_EVENT, "event",
	  "id:v name:s description:s unit:v flags:v period:v frequency:v unit_mask:v "
	  "unit_mask_text:s" },
	{ OP_RECORD_IMAGE, "image",
	  "id:v kind:v path:s build_id:b device:v inode:v size:v modified:v start:x end:x tgid:v" },
	{ OP_RECORD_PROGRESS, "progress",
	  "time:v cpu_time:v samples:v lost_samples:v lost_records:v throttles:v" },
	{ OP_RECORD_NOTICE, "notice", "time:v tgid:v topic:s text:s" },
	{ OP_RECORD_SEGMENT, "segment", "image:v offset:x size:v address:x" },
	{ OP_RECORD_SYMBOL, "symbol", "image:v offset:x size:v name:s file:s line:v kind:v" },
	{ OP_RECORD_PLACE, "place",
	  "image:v offset:x depth:v positions:# function:s file:s line:v function_line:v "
	  "discriminator:v" },
	{ OP_RECORD_TABLE, "table", "tgid:v start:v execs:v serial:v part:v" },
	{ OP_RECORD_PROCESS, "process", "parent:v executable:v comm:s command:s cgroup:s" },
	{ OP_RECORD_THREAD, "thread", "id:v tid:v start:v name:s" },
	{ OP_RECORD_CONTEXT, "context",
	  "id:v event:v thread:v label_count:v labels:# key:s value:s" },
	{ OP_RECORD_FRAMES, "frames", "frames_before:v frames:* owner:k offset:x" },
	{ OP_RECORD_SAMPLES, "samples",
	  "count:v nodes_before:v frames_before:v contexts:V ends:V cpus:V time_steps:Z "
	  "weight_steps:Z observations:V anchors:V growths:V frames:V" },
	{ OP_RECORD_ARCS, "arcs", "numbers:V" },
	{ OP_RECORD_METHOD, "method", "id:v name:s file:s flags:v lines:V" },
	{ OP_RECORD_CODE, "code",
	  "id:v time:v address:x size:v kind:v tier:v flags:v compile_id:v name:s bytes:b "
	  "methods:V scopes:b layout:b" },
	{ OP_RECORD_LOG_OPEN, "log_open", "time:v tgid:v start_time:v segment:v writer:s" },
	{ OP_RECORD_UNLOAD, "unload", "time:v address:x" },
	{ OP_RECORD_MOVE, "move", "time:v address:x new_address:x" },
	{ OP_RECORD_SCOPES, "scopes", "time:v address:x methods:V scopes:b" },
	{ OP_RECORD_THREAD_NAME, "thread_name", "time:v tid:v name:s" },
	{ OP_RECORD_EXITING, "exiting", "time:v" },
	{ OP_RECORD_LOG_CLOSE, "log_close", "time:v reason:v" },
	{ OP_RECORD_SAMPLING, "sampling", "time:v kind:v interval:v state:v" },
	{ OP_RECORD_SAMPLE, "sample",
	  "time:v kind:v weight:v end:v tid:v age:v class:s thread_name:s frames:V" },
	{ OP_RECORD_DROPPED, "dropped", "time:v count:v" },
	{ OP_RECORD_MEMORY_PART, "memory_part", "serial:v period:v" },
	{ OP_RECORD_MEMORY_OWNER, "memory_owner",
	  "id:v kind:v tgid:v start:v execs:v tid:v thread_start:v name:s cgroup:s executable:s" },
	{ OP_RECORD_MEMORY_SERIES, "memory_series", "id:v owner:v measure:v qualifier:s" },
	{ OP_RECORD_MEMORY_READING, "memory_reading", "time:v changes:* series:v value_plus_2:v" },
	{ OP_RECORD_CALL_DUMP, "call_dump",
	  "tally:x serial:v tgid:v start:v execs:v parent:v executable:v comm:s command:s cgroup:s "
	  "clock:s hook_cost:v" },
	{ OP_RECORD_CALL_FUNCTION, "call_function",
	  "image:v offset:x entered:v calls_made:v total_count:v total_min:v total_max:v "
	  "total_sum:v self_count:v self_min:v self_max:v self_sum:v" },
	{ OP_RECORD_CALL_ARC, "call_arc",
	  "caller_image:v caller_offset:x callee_image:v callee_offset:x count:v" },
	{ OP_RECORD_CALL_THREAD, "call_thread",
	  "tid:v start:v name:s state:v calls:v deepest_stack:v overflows:v rejected:v unwinds:v "
	  "profiled_time:v overhead_time:v sleep_time:v" },
	{ OP_RECORD_CALL_MODULE, "call_module",
	  "image:v start:x end:x offset:x protection:v loaded:v" },
	{ OP_RECORD_CALL_LIMIT, "call_limit", "name:s setting:s size:v missed:v" },
	{ 0 }
};

static const struct op_record_form jitdump_header_form[] = {
	{ 0, "header", "magic:w version:w size:w machine:w padding:w pid:w time:q flags:q" }, { 0 }
};

static const struct op_record_form jitdump_forms[] = {
	{ 0, "load", "time:q pid:w tid:w vma:a address:a size:q index:q name:s bytes:r" },
	{ 1, "move", "time:q pid:w tid:w vma:a address:a new_address:a size:q index:q" },
	{ 2, "debug_info",
	  "time:q address:a count:q lines:# address:a line:w discriminator:w file:s" },
	{ 3, "close", "time:q" },
	{ 4, "unwinding_info", "time:q size:q header_size:q mapped_size:q bytes:r" },
	{ 0 }
};

static const struct op_record_form map_forms[] = {
	{ MAP_ENTRY, "entry", "address:x size:v name:t" }, { MAP_OTHER, "line", "text:t" }, { 0 }
};

struct dumper {
	int fd;
	const struct op_dump_output *output;
	struct op_shown_record record;
	struct op_buffer input;
	struct op_buffer out;
	struct op_error *damage;
};

static void dumper_cleanup(struct dumper *dumper)
{
	op_buffer_cleanup(&dumper->input);
	op_buffer_cleanup(&dumper->out);
	op_error_free(dumper->damage);
}

static struct op_error *flush(struct dumper *dumper)
{
	if (dumper->out.failed)
		op_out_of_memory();
	struct op_error *error = dumper->output->write(op_buffer_bytes(&dumper->out));
	op_buffer_clear(&dumper->out);
	return error;
}

static void note_damage(struct dumper *dumper, const char *fault)
{
	if (!dumper->damage)
		dumper->damage = op_error_new("%s is %s at byte %" PRIu64, dumper->record.file,
					      fault, dumper->record.offset);
}

static struct op_error *show(struct dumper *dumper, const struct op_record_form *forms,
			     uint32_t type, struct op_cursor fields)
{
	dumper->record.type = type;
	dumper->record.fields = fields;
	if (!op_show_record(&dumper->out, dumper->output->json, forms, &dumper->record))
		note_damage(dumper, "malformed");
	return dumper->out.size < FLUSH_SIZE ? NULL : flush(dumper);
}

// Up to `size` bytes from the record's offset, valid until the next call.
static struct op_cursor peek(struct dumper *dumper, size_t size)
{
	uint8_t *room = op_buffer_room(&dumper->input, size);

	if (!room)
		op_out_of_memory();
	ssize_t got = op_read_at(dumper->fd, room, size, dumper->record.offset);
	if (got < 0)
		note_damage(dumper, "unreadable");
	return op_cursor_over(room, OP_MAX(got, 0));
}

static struct op_error *dump_container(struct dumper *dumper)
{
	op_auto(op_chunk_reader) struct op_chunk_reader reader = { 0 };
	struct op_record record;

	OP_TRY(op_chunk_reader_init(&reader, dumper->fd, dumper->record.file, OP_FILE_ANY));
	while (op_chunk_reader_record(&reader, &record)) {
		dumper->record.offset = reader.chunk_offset;
		OP_TRY(show(dumper, our_forms, record.type, record.fields));
	}
	dumper->damage = dumper->damage ?: op_chunk_reader_damage(&reader, dumper->record.file);
	return NULL;
}

static struct op_error *dump_jitdump(struct dumper *dumper, bool swapped)
{
	struct op_jitdump_writer writer = { .swapped = swapped };
	struct op_cursor bytes = peek(dumper, JITDUMP_HEADER);

	dumper->record.swapped = swapped;
	OP_TRY(show(dumper, jitdump_header_form, 0, bytes));
	op_cursor_take(&bytes, 8);
	uint32_t size = op_jitdump_u32(writer, &bytes);
	dumper->record.offset = OP_MAX(size, JITDUMP_HEADER);
	for (; (bytes = peek(dumper, JITDUMP_PREFIX)).left; dumper->record.offset += size) {
		uint32_t type = op_jitdump_u32(writer, &bytes);

		size = op_jitdump_u32(writer, &bytes);
		if (size > JITDUMP_RECORD_LIMIT) {
			op_auto_free char *fault =
				op_format("damaged, or has a record past the limit of %d MiB,",
					  JITDUMP_RECORD_LIMIT >> 20);

			note_damage(dumper, fault);
			break;
		}
		if (size < JITDUMP_PREFIX || (bytes = peek(dumper, size)).left < size) {
			note_damage(dumper, "cut short or damaged");
			break;
		}
		op_cursor_take(&bytes, JITDUMP_PREFIX);
		OP_TRY(show(dumper, jitdump_forms, type, bytes));
	}
	return NULL;
}

static struct op_error *show_map_line(struct dumper *dumper, struct op_cursor text)
{
	op_auto(op_buffer) struct op_buffer fields = { 0 };
	struct op_perf_map_line line;

	if (!op_perf_map_parse_line(text, &line)) {
		note_damage(dumper, "malformed");
		return show(dumper, map_forms, MAP_OTHER, text);
	}
	if (!line.name.data)
		return NULL;
	op_buffer_varint(&fields, line.address);
	op_buffer_varint(&fields, line.size);
	op_buffer_add(&fields, line.name.data, line.name.size);
	return show(dumper, map_forms, MAP_ENTRY, op_cursor_over(fields.data, fields.size));
}

static struct op_error *dump_perf_map(struct dumper *dumper)
{
	for (struct op_cursor text; (text = peek(dumper, OP_PERF_MAP_LINE_LIMIT)).left;) {
		// A line with no end is shown only from the start of a window, where it is all
		// there.
		for (bool first = true; text.left; first = false) {
			const uint8_t *end = memchr(text.at, '\n', text.left);
			size_t size = end ? (size_t)(end - text.at) : text.left;

			if (!end && !first)
				break;
			OP_TRY(show_map_line(dumper, op_cursor_split(&text, size)));
			dumper->record.offset += size + op_cursor_take(&text, end != NULL).size;
		}
	}
	return NULL;
}

static bool starts_with(struct op_cursor bytes, const char *magic)
{
	return bytes.left >= strlen(magic) && !memcmp(bytes.at, magic, strlen(magic));
}

static bool is_perf_map(struct op_cursor start)
{
	struct op_perf_map_line line = { 0 };

	while (start.left && !line.name.data) {
		const uint8_t *end = memchr(start.at, '\n', start.left);

		if (!op_perf_map_parse_line(
			    op_cursor_split(&start, end ? (size_t)(end - start.at) : start.left),
			    &line))
			return false;
		op_cursor_take(&start, 1);
	}
	return line.name.data;
}

struct op_error *op_dump_file(int fd, const char *name, const struct op_dump_output *output,
			      struct op_error **damage)
{
	op_auto(dumper) struct dumper dumper = { .fd = fd, .output = output, .record.file = name };
	struct op_cursor start = peek(&dumper, GLANCE);

	if (!output->json) {
		op_buffer_text(&dumper.out, "# ");
		op_append_printable(&dumper.out, name);
		op_buffer_text(&dumper.out, "\n");
	}
	if (starts_with(start, "DTiJ") || starts_with(start, "JiTD"))
		OP_TRY(dump_jitdump(&dumper, starts_with(start, "JiTD")));
	else if (is_perf_map(start) || op_has_suffix(name, ".map"))
		OP_TRY(dump_perf_map(&dumper));
	else
		OP_TRY(dump_container(&dumper));
	OP_TRY(flush(&dumper));
	*damage = op_take(&dumper.damage);
	return NULL;
}
