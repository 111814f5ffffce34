#include "libop/jit/perf_map_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "libop/base/clock.h"
#include "libop/base/hash.h"
#include "libop/base/io.h"
#include "libop/base/text.h"

enum { GLANCE = 512, MARK_SIZE = 256 };
// Nothing is kept for a line but its cookie: its offset, a hash of its name, and one flag.
enum { DOUBTED = 1, HASH_MASK = (1 << 22) - 2, OFFSET_SHIFT = 22 };
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

// Shared with the readers of forked children.
struct map_file {
	size_t users;
	int fd;
	char *name;
};

// What the file gained between two looks.
struct span {
	uint64_t start;
	uint64_t end;
	uint64_t from;
	uint64_t to;
};

struct perf_map {
	struct op_code_source source;
	struct map_file *file;
	uint64_t first; // what lies before this offset is an earlier process's
	struct span span;
	uint64_t looked;
	uint64_t mark; // a hash of the bytes before the span's end, which shows a rewrite

	uint64_t offset; // of `unread`
	struct op_cursor unread; // in `window`
	struct op_buffer window;
	bool in_long_line;
	bool too_large;
	uint64_t bad_lines;
	uint64_t first_bad_offset;

	struct op_buffer code_line;
};

static bool is_blank(uint8_t byte)
{
	return byte == ' ' || byte == '\t' || byte == '\r';
}

static void skip_blanks(struct op_cursor *text)
{
	while (text->left && is_blank(*text->at))
		op_cursor_take(text, 1);
}

static bool skip_prefix(struct op_cursor *text, const char *prefix)
{
	size_t size = strlen(prefix);

	return text->left >= size && !memcmp(text->at, prefix, size) &&
	       op_cursor_take(text, size).size;
}

// A hexadecimal number and the blanks that must follow it.
static bool take_number(struct op_cursor *text, uint64_t *number)
{
	uint64_t value = 0;
	size_t length = 0;

	if (!skip_prefix(text, "0x"))
		skip_prefix(text, "0X");
	for (; length < text->left && !(value >> 60); length++) {
		unsigned digit = text->at[length] - '0';
		unsigned letter = (text->at[length] | 0x20) - 'a';

		if (digit > 9 && letter > 5)
			break;
		value = value << 4 | (digit > 9 ? letter + 10 : digit);
	}
	op_cursor_take(text, length);
	if (!length || !text->left || !is_blank(*text->at))
		return false;
	skip_blanks(text);
	*number = value;
	return true;
}

// False for a bad line. A blank one has size 0.
bool op_perf_map_parse_line(struct op_cursor text, struct op_perf_map_line *line)
{
	uint64_t size;

	*line = (struct op_perf_map_line){ 0 };
	skip_prefix(&text, BYTE_ORDER_MARK);
	skip_blanks(&text);
	while (text.left && is_blank(text.at[text.left - 1]))
		text.left--;
	if (!text.left)
		return true;
	if (!take_number(&text, &line->address) || !take_number(&text, &size) ||
	    size > UINT32_MAX || line->address + size < size || memchr(text.at, 0, text.left))
		return false;
	line->size = size;
	line->name = op_cursor_take(&text, text.left);
	return true;
}

static uint64_t cookie_of(uint64_t offset, const struct op_perf_map_line *line)
{
	return offset << OFFSET_SHIFT | (op_hash(line->name.data, line->name.size) & HASH_MASK);
}

// Takes a line and its newline from `text`. False if it has no newline.
static bool split_line(struct op_cursor *text, struct op_cursor *line)
{
	const uint8_t *end = text->left ? memchr(text->at, '\n', text->left) : NULL;

	if (!end)
		return false;
	*line = op_cursor_split(text, end - text->at);
	op_cursor_take(text, 1);
	return true;
}

static struct op_cursor read_bytes(const struct perf_map *map, struct op_buffer *into,
				   uint64_t offset, size_t size)
{
	uint8_t *room = op_buffer_room(into, size);

	if (!room)
		op_out_of_memory();
	ssize_t got = op_read_at(map->file->fd, room, size, offset);
	return op_cursor_over(room, OP_MAX(got, 0));
}

static uint64_t mark_before(const struct perf_map *map, uint64_t end)
{
	uint8_t bytes[MARK_SIZE];
	size_t size = OP_MIN(end, sizeof(bytes));
	ssize_t got = op_read_at(map->file->fd, bytes, size, end - size);

	return op_hash(bytes, OP_MAX(got, 0));
}

static uint64_t time_written(const struct stat *status)
{
	return op_from_wall_clock(op_from_timespec(status->st_mtim));
}

// Begins a new span. False if the file has not changed.
static bool look(struct perf_map *map)
{
	uint64_t from = map->looked;
	struct stat status;

	map->looked = op_now();
	if (map->source.inherited || fstat(map->file->fd, &status))
		return false;
	uint64_t size = OP_MIN((uint64_t)status.st_size, OP_PERF_MAP_SIZE_LIMIT);
	map->too_large = size < (uint64_t)status.st_size;
	if (size < map->span.end || mark_before(map, map->span.end) != map->mark) {
		map->first = map->offset = 0;
		map->in_long_line = false;
	} else if (size == map->span.end) {
		return false;
	}
	map->span = (struct span){ map->offset, size, from, OP_MAX(from, time_written(&status)) };
	map->mark = mark_before(map, size);
	return true;
}

static void note_bad_line(struct perf_map *map, uint64_t offset)
{
	if (!map->bad_lines++)
		map->first_bad_offset = offset;
}

// Moves the window to the first unread byte. False if the span has no more whole lines.
static bool slide(struct perf_map *map)
{
	while (map->offset < map->span.end) {
		size_t size = OP_MIN(map->span.end - map->offset, OP_PERF_MAP_LINE_LIMIT);

		map->unread = read_bytes(map, &map->window, map->offset, size);
		if (memchr(map->unread.at, '\n', map->unread.left))
			return true;
		if (map->unread.left < OP_PERF_MAP_LINE_LIMIT)
			break;
		if (!map->in_long_line)
			note_bad_line(map, map->offset);
		map->in_long_line = true;
		// Steps over a hole at once: a sparse file costs its maker nothing.
		off_t data = lseek(map->file->fd, (off_t)(map->offset + size), SEEK_DATA);
		map->offset = data < 0 ? map->span.end : OP_MIN((uint64_t)data, map->span.end);
	}
	map->unread.left = 0;
	return false;
}

// The lines of a span are spread over its time, and the last is when the file was last written.
static uint64_t time_at(const struct span *span, uint64_t offset)
{
	double share = (double)(offset - span->start) / (double)(span->end - span->start);

	return span->from + (uint64_t)(share * (double)(span->to - span->from));
}

static bool perf_map_next(struct op_code_source *source, struct op_code_event *event)
{
	struct perf_map *map = (struct perf_map *)source;
	struct op_cursor text;
	struct op_perf_map_line line;

	for (bool has_looked = false;;) {
		if (!split_line(&map->unread, &text)) {
			if (slide(map))
				continue;
			if (has_looked || !look(map))
				return false;
			has_looked = true;
			continue;
		}
		uint64_t offset = map->offset;
		map->offset += text.left + 1;
		if (map->in_long_line) {
			map->in_long_line = false;
		} else if (!op_perf_map_parse_line(text, &line)) {
			note_bad_line(map, offset);
		} else if (line.size) {
			*event = (struct op_code_event){ .type = OP_CODE_LOADED,
							 .time = time_at(&map->span, map->offset),
							 .address = line.address,
							 .size = line.size,
							 .flags = OP_CODE_REPLAYED,
							 .cookie = cookie_of(offset, &line) };
			return true;
		}
	}
}

static bool read_line(struct perf_map *map, uint64_t offset, size_t limit,
		      struct op_perf_map_line *line)
{
	struct op_cursor bytes = read_bytes(map, &map->code_line, offset, limit);
	struct op_cursor text;

	return split_line(&bytes, &text) && op_perf_map_parse_line(text, line) && line->size;
}

static bool perf_map_code(struct op_code_source *source, uint64_t cookie, struct op_code *code)
{
	struct perf_map *map = (struct perf_map *)source;
	uint64_t offset = cookie >> OFFSET_SHIFT;
	struct op_perf_map_line line;

	if (!read_line(map, offset, GLANCE, &line) &&
	    !read_line(map, offset, OP_PERF_MAP_LINE_LIMIT, &line))
		return false;
	if ((cookie_of(offset, &line) ^ cookie) & HASH_MASK)
		return false; // the file has been written anew
	map->code_line.data[line.name.data + line.name.size - map->code_line.data] = 0;
	const char *name = (const char *)line.name.data;
	*code = (struct op_code){
		.address = line.address,
		.size = line.size,
		.kind = op_after_prefix(name, "py::") ? OP_CODE_TRAMPOLINE : OP_CODE_METHOD,
		.flags = cookie & DOUBTED ? OP_CODE_UNCERTAIN : 0,
		.name = name,
	};
	return true;
}

static bool perf_map_contest(uint64_t old_cookie, uint64_t *cookie)
{
	bool renamed = (old_cookie ^ *cookie) & HASH_MASK;

	*cookie |= renamed ? DOUBTED : old_cookie & DOUBTED;
	return renamed;
}

static struct op_code_source *perf_map_inherit(struct op_code_source *source, uint64_t time)
{
	const struct perf_map *parent = (struct perf_map *)source;
	struct perf_map *child = op_new(struct perf_map);
	struct span span = { .start = parent->first, .end = parent->span.end };
	bool past_fork = source->past_fork;
	struct stat status;

	if (!source->inherited && !fstat(parent->file->fd, &status)) {
		span.start = mark_before(parent, span.end) == parent->mark ? span.start : 0;
		span.end = OP_MIN((uint64_t)status.st_size, OP_PERF_MAP_SIZE_LIMIT);
		past_fork = time_written(&status) + OP_FILE_TIME_LAG > time;
	}
	*child = (struct perf_map){ .source = *source,
				    .file = parent->file,
				    .first = span.start,
				    .offset = span.start,
				    .span = span };
	child->source.inherited = true;
	child->source.past_fork = past_fork;
	child->file->users++;
	return &child->source;
}

static struct op_error *perf_map_damage(struct op_code_source *source)
{
	const struct perf_map *map = (struct perf_map *)source;
	bool unfinished = map->offset < map->span.end && !map->unread.left;

	if (source->inherited)
		return NULL; // the parent's reader tells of it
	if (map->too_large)
		return op_error_new("%s has more than %" PRIu64 " GiB: stopped reading it",
				    map->file->name, OP_PERF_MAP_SIZE_LIMIT >> 30);
	if (map->bad_lines)
		return op_error_new("%s: skipped %" PRIu64 " bad line%s, the first at byte %" PRIu64
				    "; a line is 'START SIZE NAME' in hexadecimal, within %d KiB",
				    map->file->name, map->bad_lines, map->bad_lines > 1 ? "s" : "",
				    map->first_bad_offset, OP_PERF_MAP_LINE_LIMIT >> 10);
	if (!unfinished)
		return NULL;
	struct op_error *error =
		op_error_new("%s is cut short: skipped its last line, at byte %" PRIu64,
			     map->file->name, map->offset);
	error->code = EAGAIN;
	return error;
}

static void perf_map_free(struct op_code_source *source)
{
	struct perf_map *map = (struct perf_map *)source;

	if (!--map->file->users) {
		close(map->file->fd);
		free(map->file->name);
		free(map->file);
	}
	op_buffer_cleanup(&map->window);
	op_buffer_cleanup(&map->code_line);
	free(map);
}

static const struct op_code_source_type perf_map_type = {
	.next = perf_map_next,
	.code = perf_map_code,
	.contest = perf_map_contest,
	.inherit = perf_map_inherit,
	.damage = perf_map_damage,
	.free = perf_map_free,
};

struct op_code_source *op_perf_map_open(int fd, const char *name, uint64_t started)
{
	struct perf_map *map = op_new(struct perf_map);
	struct stat status;

	map->source = (struct op_code_source){ .type = &perf_map_type,
					       .secondary = true,
					       .omits_bytes = true };
	map->file = op_new(struct map_file);
	*map->file = (struct map_file){ .users = 1, .fd = fd, .name = op_strdup(name) };
	map->looked = started;
	// Some runtimes append to whatever has their map's name.
	if (!fstat(fd, &status) && time_written(&status) + OP_FILE_TIME_LAG < started)
		map->first = OP_MIN((uint64_t)status.st_size, OP_PERF_MAP_SIZE_LIMIT);
	map->offset = map->span.end = map->first;
	map->mark = mark_before(map, map->first);
	return &map->source;
}
