#include "agents/opagent/journal.h"

#include <errno.h>
#include <search.h>
#include <stdio.h>

#include "libop/base/clock.h"
#include "libop/jit/line_table.h"

struct load {
	uint64_t address;
	uint32_t size;
	const void *pointer;
};

struct file {
	const char *name; // in the same allocation
	uint64_t method;
};

// Ranges that overlap are equal.
static int by_range(const void *left, const void *right)
{
	const struct load *a = left;
	const struct load *b = right;

	if (a->address < b->address)
		return b->address - a->address < a->size ? 0 : -1;
	return a->address - b->address < b->size ? 0 : 1;
}

static int by_name(const void *left, const void *right)
{
	return strcmp(((const struct file *)left)->name, ((const struct file *)right)->name);
}

static void complain(const char *message)
{
	dprintf(STDERR_FILENO, "libopagent: %s\n", message);
}

int opagent_journal_open(struct opagent_journal *journal)
{
	journal->log = op_log_writer_open(&(struct op_log_options){
		.writer_name = OP_LOG_OPAGENT_WRITER PACKAGE_VERSION, .complain = complain });
	return journal->log ? 0 : errno;
}

void opagent_journal_cleanup(struct opagent_journal *journal)
{
	if (journal->log) {
		op_log_writer_finish(journal->log);
		op_log_writer_free(journal->log);
	}
	tdestroy(journal->loads, free);
	tdestroy(journal->files, free);
	*journal = (struct opagent_journal){ 0 };
}

static int write_chunk(struct opagent_journal *journal, struct op_buffer *chunk)
{
	if (op_log_write_chunk(journal->log, chunk))
		return 0;
	if (chunk->failed)
		return ENOMEM;
	return op_log_writer_is_active(journal->log) ? E2BIG : EIO;
}

static int write_record(struct opagent_journal *journal, struct op_log_record record)
{
	op_auto(op_buffer) struct op_buffer chunk = { 0 };

	record.time = op_now();
	op_log_chunk_begin(&chunk);
	op_log_record_put(&chunk, &record);
	return write_chunk(journal, &chunk);
}

static struct load *find_load(const struct opagent_journal *journal, uint64_t address,
			      uint32_t size)
{
	struct load **found = tfind(&(struct load){ .address = address, .size = size },
				    &journal->loads, by_range);

	return found ? *found : NULL;
}

static void forget_load(struct opagent_journal *journal, struct load *load)
{
	tdelete(load, &journal->loads, by_range);
	free(load);
}

static int remember_load(struct opagent_journal *journal, struct load load)
{
	for (struct load *old; (old = find_load(journal, load.address, load.size));)
		forget_load(journal, old);
	struct load *copy = malloc(sizeof(*copy));
	if (!copy)
		return ENOMEM;
	*copy = load;
	if (tsearch(copy, &journal->loads, by_range))
		return 0;
	free(copy);
	return ENOMEM;
}

int opagent_journal_load(struct opagent_journal *journal, const char *name, uint64_t address,
			 const void *bytes, uint32_t size)
{
	op_auto(op_buffer) struct op_buffer chunk = { 0 };
	struct op_code code = { .time = op_now(), .address = address, .size = size, .name = name };

	if (!size)
		return 0;
	if (bytes && size <= OP_CODE_SIZE_LIMIT)
		code.bytes = (struct op_bytes){ bytes, size };
	op_log_chunk_begin(&chunk);
	op_code_put(&chunk, &code);
	return write_chunk(journal, &chunk) ?:
		       remember_load(journal, (struct load){ address, size, bytes });
}

// Logs the file's method if it is new.
static int find_method(struct opagent_journal *journal, const char *name, uint64_t *method)
{
	struct file **known = tfind(&(struct file){ .name = name }, &journal->files, by_name);
	op_auto(op_buffer) struct op_buffer chunk = { 0 };

	*method = known ? (*known)->method : ++journal->file_count;
	if (known)
		return 0;
	struct op_method record = op_line_method(*method, name);
	op_log_chunk_begin(&chunk);
	op_method_put(&chunk, &record);
	int failure = write_chunk(journal, &chunk);
	if (failure)
		return failure;

	size_t size = strlen(name) + 1;
	struct file *file = malloc(sizeof(*file) + size);
	if (!file)
		return ENOMEM;
	*file = (struct file){ memcpy(file + 1, name, size), *method };
	if (tsearch(file, &journal->files, by_name))
		return 0;
	free(file);
	return ENOMEM;
}

// The pointer alone is not enough: it may be NULL, or a buffer that many loads went through.
static const struct load *owner_of(const struct opagent_journal *journal, const void *pointer,
				   const struct debug_line_info *lines, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct load *load = find_load(journal, lines[i].vma, 1);

		if (load &&
		    op_lines_belong((uintptr_t)pointer, (uintptr_t)load->pointer, load->address))
			return load;
	}
	return NULL;
}

int opagent_journal_lines(struct opagent_journal *journal, const void *pointer,
			  const struct debug_line_info *lines, size_t count)
{
	const struct load *load = owner_of(journal, pointer, lines, count);

	if (!load)
		return 0;
	op_auto_free struct op_line_entry *entries = calloc(count, sizeof(*entries));
	op_auto(op_buffer) struct op_buffer methods = { 0 };
	op_auto(op_buffer) struct op_buffer scopes = { 0 };
	int failure = entries ? 0 : ENOMEM;

	for (size_t i = 0; !failure && i < count; i++) {
		entries[i] = (struct op_line_entry){ lines[i].vma, lines[i].lineno, 0 };
		if (lines[i].filename)
			failure = find_method(journal, lines[i].filename, &entries[i].method);
	}
	if (failure)
		return failure;
	op_line_table_build(&(struct op_code){ .address = load->address, .size = load->size },
			    entries, count, &methods, &scopes);
	if (methods.failed || scopes.failed)
		return ENOMEM;
	return write_record(journal, (struct op_log_record){ .type = OP_RECORD_SCOPES,
							     .address = load->address,
							     .methods = op_buffer_bytes(&methods),
							     .data = op_buffer_bytes(&scopes) });
}

int opagent_journal_unload(struct opagent_journal *journal, uint64_t address)
{
	struct load *load = find_load(journal, address, 1);

	if (load && load->address == address)
		forget_load(journal, load);
	return write_record(journal,
			    (struct op_log_record){ .type = OP_RECORD_UNLOAD, .address = address });
}
