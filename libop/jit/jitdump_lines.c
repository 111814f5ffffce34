#include "libop/jit/jitdump_lines.h"

#include <ctype.h>

#include "libop/base/vector.h"
#include "libop/jit/line_table.h"

enum {
	PERF_TEXT_OFFSET = 0x40, // where perf once put the code in the ELF files that it makes
	ENTRY_SIZE = 16, // without the file's name
	FILE_NAME_LIMIT = 4096,
	FILE_LIMIT = 1 << 16,
};

typedef OP_VECTOR(struct op_line_entry) entry_vector;

// What V8's "JS:*name script:line:column" says.
struct v8_name {
	struct op_bytes script;
	uint32_t line; // 0 if the name is not of that form
	bool from_bytecode;
};

// The file's method, or 0.
static uint64_t method_of(struct op_jitdump_lines *lines, struct op_bytes file)
{
	if (!file.size || file.size > FILE_NAME_LIMIT)
		return 0;
	if (op_intern_count(&lines->files) >= FILE_LIMIT)
		return op_intern_find(&lines->files, file.data, file.size);
	return op_intern_add(&lines->files, file.data, file.size);
}

// The colon of a ":NUMBER" that ends at `end`, or NULL.
static const char *number_before(const char *start, const char *end)
{
	const char *at = end;

	while (at > start && isdigit((unsigned char)at[-1]))
		at--;
	return at > start && at < end && at[-1] == ':' ? at - 1 : NULL;
}

static struct v8_name parse_v8_name(const char *name)
{
	const char *column = number_before(name, name + strlen(name));
	// Node 18 gives no column.
	const char *line = column ? number_before(name, column) ?: column : NULL;
	// Both a function's name and a path may hold spaces, but a path starts with a slash.
	const char *space = strstr(name, " file://") ?: strstr(name, " /") ?: strrchr(name, ' ');

	if (!line || !space || space > line)
		return (struct v8_name){ 0 };
	char tier = strchr(name, ':')[1];
	return (struct v8_name){ { (const uint8_t *)space + 1, line - space - 1 },
				 strtoul(line + 1, NULL, 10),
				 tier == '~' || tier == '^' };
}

// Node 20 writes stray memory, NULs included, in place of a script's name, at the right length.
// So a name ends only where another entry begins, or the record's padding.
static struct op_bytes take_v8_file(struct op_cursor *fields, const struct op_code *code, bool last,
				    const struct v8_name *own)
{
	size_t size = 0;

	if (last && fields->left - own->script.size - 1 < sizeof(uint64_t))
		size = own->script.size;
	else if (last && fields->left > sizeof(uint64_t))
		size = fields->left - sizeof(uint64_t);
	for (; size < fields->left; size++) {
		struct op_cursor next =
			op_cursor_over(fields->at + size + 1, fields->left - size - 1);

		if (!fields->at[size] &&
		    (last || op_cursor_u64(&next) - code->address <= code->size + PERF_TEXT_OFFSET))
			break;
	}
	struct op_bytes file = op_cursor_take(fields, size);
	op_cursor_take(fields, 1);
	for (size_t i = 0; i < file.size; i++)
		if (file.data[i] < ' ')
			return file.size == own->script.size ? own->script : (struct op_bytes){ 0 };
	return file;
}

static struct op_bytes take_file(struct op_cursor *fields)
{
	const char *file = op_cursor_string(fields);

	return (struct op_bytes){ (const uint8_t *)file, strlen(file) };
}

static bool repeats_file(struct op_cursor fields)
{
	return op_cursor_fixed(&fields, 2) == 0xff;
}

static void take_entries(struct op_jitdump_lines *lines, struct op_jitdump_writer writer,
			 struct op_cursor fields, const struct op_code *code,
			 const struct v8_name *own, entry_vector *entries)
{
	struct op_bytes file = { 0 };

	if (op_jitdump_u64(writer, &fields) != code->address)
		return;
	for (uint64_t count = op_jitdump_u64(writer, &fields); count; count--) {
		struct op_cursor fixed = op_cursor_split(&fields, ENTRY_SIZE);
		struct op_line_entry entry = { .address = op_jitdump_u64(writer, &fixed) };

		entry.line = op_jitdump_u32(writer, &fixed);
		if (repeats_file(fields))
			op_cursor_take(&fields, 2);
		else
			file = writer.is_v8 ? take_v8_file(&fields, code, count == 1, own) :
					      take_file(&fields);
		if (fields.failed)
			return;
		entry.method = method_of(lines, file);
		op_vector_push(entries, entry);
	}
}

// An unknown writer gives itself away by lines that lie past the end of their code.
static bool is_shifted(const entry_vector *entries, const struct op_code *code, bool known_to_shift)
{
	bool overruns = false;

	op_vector_each(entry, entries) {
		uint64_t offset = entry->address - code->address;

		if (offset < PERF_TEXT_OFFSET)
			return false;
		overruns |= offset > code->size && offset - code->size <= PERF_TEXT_OFFSET;
	}
	return known_to_shift || overruns;
}

void op_jitdump_lines_add(struct op_jitdump_lines *lines, struct op_jitdump_writer writer,
			  bool from_llvm, struct op_cursor fields, struct op_code *code)
{
	struct v8_name own = writer.is_v8 ? parse_v8_name(code->name) : (struct v8_name){ 0 };
	entry_vector entries = { 0 };

	// V8 gives such code the offsets of its bytecode, which say nothing about its instructions.
	if (!own.from_bytecode)
		take_entries(lines, writer, fields, code, &own, &entries);
	if (is_shifted(&entries, code, writer.is_v8 || from_llvm))
		op_vector_each(entry, &entries)
			entry->address -= PERF_TEXT_OFFSET;
	if (!entries.count && own.line)
		op_vector_push(&entries, (struct op_line_entry){ code->address, own.line,
								 method_of(lines, own.script) });
	op_line_table_build(code, entries.items, entries.count, &lines->methods, &lines->scopes);
	op_vector_cleanup(&entries);
	if (lines->methods.failed || lines->scopes.failed)
		op_out_of_memory();
	code->methods = op_buffer_bytes(&lines->methods);
	code->scopes = op_buffer_bytes(&lines->scopes);
}

bool op_jitdump_lines_method(const struct op_jitdump_lines *lines, uint64_t id,
			     struct op_method *method)
{
	if (!id || id > op_intern_count(&lines->files))
		return false;
	*method = op_line_method(id, op_intern_get(&lines->files, id));
	return true;
}

void op_jitdump_lines_cleanup(struct op_jitdump_lines *lines)
{
	op_intern_cleanup(&lines->files);
	op_buffer_cleanup(&lines->methods);
	op_buffer_cleanup(&lines->scopes);
}
