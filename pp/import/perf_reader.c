#include "pp/import/perf_reader.h"

#include "libop/base/activity.h"
#include "libop/base/text.h"
#include "pp/import/perf_sample.h"
#include "pp/import/text_lines.h"
#include "pp/model/build.h"
#include "pp/model/size_limits.h"

// What --show-task-events and the like print between samples.
#define SIDE_RECORD "PERF_RECORD_"

enum { LINES_TO_RECOGNISE = 3 }; // a title, a sample's header and a frame
enum { EMPTY_CHAINS_TO_SKIP = 1000 };

struct reader {
	struct op_lines lines;
	struct op_perf_builder builder;
	bool started; // a title can no longer come
	bool headless; // samples are bare call chains, between blank lines
	bool has_chain; // of the sample in progress
	bool after_frame;
	bool has_images; // some frame named one
	enum { NO_HEADER, CERTAIN, NAME_ONLY, WITH_ID } last_header;
	size_t blanks; // lines in a row
	// Of headless samples. Perf puts a blank line before and after each, even if it is empty.
	size_t empty_chains;
	bool respaced; // so the blank lines tell nothing
};

static void reader_cleanup(struct reader *reader)
{
	op_lines_cleanup(&reader->lines);
	op_perf_builder_cleanup(&reader->builder);
}

static bool ends_in_count(const char *line)
{
	const char *field = line + strlen(line);

	while (field > line && !strchr(OP_BLANKS, field[-1]))
		field--;
	return field > line + strspn(line, OP_BLANKS) && op_is_decimal(field, strlen(field));
}

bool op_is_perf_script(struct op_bytes text)
{
	op_auto(op_lines) struct op_lines lines = { .rest = text };
	size_t seen = 0;
	size_t skipped = 0;

	for (char *line; seen < LINES_TO_RECOGNISE && (line = op_lines_next(&lines));) {
		struct op_perf_header header;

		// A sample with an empty chain is one line, and shows little.
		if (!*line && seen && skipped++ < EMPTY_CHAINS_TO_SKIP)
			seen--;
		if (!*line || *line == '#')
			continue;
		seen++;
		if (!ends_in_count(line)) {
			if (op_perf_is_chain_frame(line) || op_perf_is_certain_header(line) ||
			    strstr(line, SIDE_RECORD))
				return true;
		} else if (strchr(line, ';')) {
			return false;
		} else if (op_perf_parse_header(line, &header) && header.has_time &&
			   (*header.event || header.has_period)) {
			return true;
		}
	}
	return false;
}

static void read_comment(struct op_profile *profile, const char *line)
{
	static const struct {
		const char *prefix;
		const char *key;
	} facts[] = {
		{ "# hostname : ", OP_PROPERTY_HOST },
		{ "# os release : ", OP_PROPERTY_KERNEL },
		{ "# arch : ", OP_PROPERTY_ARCH },
		{ "# cpudesc : ", OP_PROPERTY_CPU_NAME },
		{ "# nrcpus online : ", OP_PROPERTY_CPU_COUNT },
		{ "# cmdline : ", OP_PROPERTY_COMMAND },
	};

	for (size_t i = 0; i < OP_LENGTH(facts); i++) {
		struct op_property fact = { facts[i].key, op_after_prefix(line, facts[i].prefix) };

		if (fact.value)
			op_profile_set_property(profile, &fact);
	}
}

static struct op_error *read_frame(struct reader *reader, char *text)
{
	struct op_perf_builder *builder = &reader->builder;
	struct op_perf_frame frame;

	if (!op_perf_parse_frame(text, &frame))
		return op_error_new("the frame's address has more than 64 bits");
	if (builder->frames.count == OP_STACK_DEPTH_LIMIT)
		return op_error_new("the stack is deeper than the limit of %d frames",
				    OP_STACK_DEPTH_LIMIT);
	frame.symbol = op_profile_string(builder->profile, frame.symbol);
	frame.image = op_profile_string(builder->profile, frame.image);
	op_vector_push(&builder->frames, frame);
	reader->after_frame = true;
	reader->has_images |= *frame.image != '\0';
	return NULL;
}

static struct op_error *read_header(struct reader *reader, char *line)
{
	struct op_perf_header header;

	if (!op_perf_parse_header(line, &header))
		return op_error_new("an id, time or period is out of range");
	op_perf_end_sample(&reader->builder, reader->has_chain);
	reader->has_chain = false;
	OP_TRY(op_perf_begin_sample(&reader->builder, &header));
	return header.frame ? read_frame(reader, header.frame) : NULL;
}

// `expected` of the blank lines belong to the chains on either side.
static void count_empty_chains(struct reader *reader, size_t blanks, size_t expected)
{
	if (blanks < expected || (blanks - expected) % 2)
		reader->respaced = true;
	else
		reader->empty_chains += (blanks - expected) / 2;
}

static struct op_error *add_empty_chains(struct reader *reader)
{
	count_empty_chains(reader, reader->blanks, 1);
	for (size_t i = 0; !reader->respaced && i < reader->empty_chains; i++) {
		OP_TRY(read_header(reader, (char[]){ "" }));
		reader->has_chain = true;
	}
	return NULL;
}

static struct op_error *read_chain_frame(struct reader *reader, char *line, size_t blanks)
{
	if (!reader->builder.open) {
		count_empty_chains(reader, blanks, reader->headless ? 2 : 1);
		reader->headless = true;
		OP_TRY(read_header(reader, (char[]){ "" }));
	} else if (!reader->has_chain && reader->builder.frames.count) {
		return op_error_new("a call chain follows a sample that has its own address");
	}
	reader->has_chain = true;
	return read_frame(reader, line);
}

static bool chain_follows(const struct reader *reader)
{
	op_auto(op_lines) struct op_lines ahead = { .rest = reader->lines.rest };
	const char *line;

	do
		line = op_lines_next(&ahead);
	while (line && !*line);
	return line && op_perf_is_chain_frame(line);
}

static bool has_id(const char *line)
{
	op_auto_free char *copy = op_strdup(line);
	struct op_perf_header header;

	return op_perf_parse_header(copy, &header) && header.tid;
}

// Whether a line that could be anything heads an empty chain: a blank line must follow, and it must
// look like the header before it or, failing that, after it.
static bool heads_empty_chain(const struct reader *reader, const char *line)
{
	op_auto(op_lines) struct op_lines ahead = { .rest = reader->lines.rest };
	const char *next = op_lines_next(&ahead);

	if (!next || *next)
		return false;
	if (reader->last_header != NO_HEADER)
		return reader->last_header == (has_id(line) ? WITH_ID : NAME_ONLY);
	next = op_lines_next(&ahead);
	return next && !op_perf_is_certain_header(next) &&
	       (op_equal(line, next) || (has_id(line) && has_id(next)));
}

static struct op_error *read_line(struct reader *reader, char *line)
{
	struct op_perf_builder *builder = &reader->builder;
	bool after_frame = reader->after_frame;
	size_t blanks = reader->blanks;

	reader->after_frame = false;
	reader->blanks = *line ? 0 : blanks + 1;
	if (!*line) {
		if (reader->headless)
			op_perf_end_sample(builder, true);
		return NULL;
	}
	if (op_perf_is_chain_frame(line))
		return read_chain_frame(reader, line, blanks);
	if (strstr(line, SIDE_RECORD))
		return NULL;
	bool certain = op_perf_is_certain_header(line);
	// A thread's name may start with '#'.
	if (*line == '#' && (!certain || line[1] == ' ')) {
		read_comment(builder->profile, line);
		return NULL;
	}
	if (!certain && after_frame && strspn(line, " ") == 2) {
		struct op_perf_frame *frame = &op_vector_last(&builder->frames);

		op_perf_parse_source(line, frame);
		frame->file = op_profile_string(builder->profile, frame->file);
		return NULL;
	}
	bool first = !reader->started && !reader->headless;
	reader->started = true;
	if (!reader->headless && (certain || (!after_frame && (chain_follows(reader) ||
							       heads_empty_chain(reader, line))))) {
		reader->last_header = certain ? CERTAIN : has_id(line) ? WITH_ID : NAME_ONLY;
		return read_header(reader, line);
	}
	if (!first)
		return op_error_new("'%.60s' is neither a sample nor a frame; remove it, or run "
				    "'perf script' with its usual fields",
				    line + strspn(line, OP_BLANKS));
	op_warn_of_title(builder->profile, reader->lines.number);
	return NULL;
}

// A last line that was cut inside a name would give another name.
static bool ends_inside_frame(const struct reader *reader)
{
	if (!reader->after_frame || !reader->has_images)
		return false;
	const struct op_perf_frame *last = &op_vector_last(&reader->builder.frames);
	return !*last->image && !last->inlined;
}

struct op_error *op_read_perf_script(struct op_profile *profile, struct op_bytes text, bool chosen)
{
	op_auto(reader) struct reader reader = { .lines.rest = text, .builder.profile = profile };

	(void)chosen;
	op_auto(op_activity) struct op_activity reading = { .total = text.size };
	op_activity_begin(&reading);
	for (char *line; (line = op_lines_next(&reader.lines));) {
		OP_TRY(op_error_context(read_line(&reader, line), "line %zu", reader.lines.number));
		OP_TRY(op_profile_check_size(profile, 0));
		op_activity_reach(&reading, text.size - reader.lines.rest.size);
	}
	if (ends_inside_frame(&reader))
		return op_error_new(
			"line %zu: the file is cut short in this frame; remove the line",
			reader.lines.number);
	if (reader.headless)
		OP_TRY(add_empty_chains(&reader));
	op_perf_end_sample(&reader.builder, reader.has_chain);
	return NULL;
}
