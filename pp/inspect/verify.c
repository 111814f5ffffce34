#include "pp/inspect/verify.h"

#include <errno.h>
#include <inttypes.h>

#include "libop/base/activity.h"
#include "libop/base/chunk_reader.h"
#include "libop/base/file.h"
#include "libop/base/intern.h"
#include "libop/base/text.h"
#include "libop/session/calls.h"
#include "libop/session/code_file.h"
#include "libop/session/info.h"
#include "libop/session/layout.h"
#include "libop/session/memory_reader.h"
#include "libop/session/sample_reader.h"
#include "libop/session/scopes.h"

struct verifier {
	const char *slice;
	op_strings *faults;
	struct op_intern reported; // pairs of a file and what it lacked
	struct op_map events;
	struct op_map images;
	bool recorded; // by a collector, whose progress records count the stored samples
	uint64_t promised;
	uint64_t found;
	char *file; // the path being read
};

static void verifier_cleanup(struct verifier *verifier)
{
	op_intern_cleanup(&verifier->reported);
	op_map_cleanup(&verifier->events);
	op_map_cleanup(&verifier->images);
	free(verifier->file);
}

// Frees the error. NULL does nothing.
static void add_fault(struct verifier *verifier, struct op_error *error)
{
	if (error)
		op_vector_push(verifier->faults, op_strdup(error->message));
	op_error_free(error);
}

static void require(struct verifier *verifier, bool defined, const char *what, uint64_t id)
{
	if (defined)
		return;
	op_auto_free char *key = op_format("%s %s", what, verifier->file);
	if (op_intern_find(&verifier->reported, key, strlen(key)))
		return;
	op_intern_string(&verifier->reported, key);
	add_fault(verifier, op_error_new("%s refers to %s %" PRIu64 ", which is missing",
					 verifier->file, what, id));
}

static void require_image(struct verifier *verifier, uint32_t id)
{
	require(verifier, op_map_get(&verifier->images, id), "image", id);
}

// False if the record is malformed.
static bool verify_record(struct verifier *verifier, struct op_record record)
{
	union {
		struct op_property property;
		struct op_clock_anchor anchor;
		struct op_event_info event;
		struct op_image_info image;
		struct op_progress progress;
		struct op_notice notice;
		struct op_segment_info segment;
		struct op_symbol_info symbol;
		struct op_place_info place;
		struct op_call_dump dump;
		struct op_call_function function;
		struct op_call_arc arc;
		struct op_call_thread thread;
		struct op_call_module module;
		struct op_call_limit limit;
	} as;
	struct op_call_site sites[2];
	bool whole = true;

	for (size_t count = op_call_record_sites(&record, sites); count--;)
		require_image(verifier, sites[count].image);
	switch (record.type) {
	case OP_RECORD_PROPERTY:
		whole = op_property_get(record.fields, &as.property);
		if (whole && op_equal(as.property.key, OP_PROPERTY_PRODUCER))
			verifier->recorded = op_after_prefix(as.property.value, "operf") ||
					     op_after_prefix(as.property.value, "oprofiled");
		break;
	case OP_RECORD_CLOCK:
		return op_clock_anchor_get(record.fields, &as.anchor);
	case OP_RECORD_NOTICE:
		return op_notice_get(record.fields, &as.notice);
	case OP_RECORD_EVENT:
		if ((whole = op_event_info_get(record.fields, &as.event)))
			op_map_put(&verifier->events, as.event.id, true);
		break;
	case OP_RECORD_IMAGE:
		if ((whole = op_image_info_get(record.fields, &as.image)))
			op_map_put(&verifier->images, as.image.id, true);
		break;
	case OP_RECORD_PROGRESS:
		if ((whole = op_progress_get(record.fields, &as.progress)))
			verifier->promised += as.progress.samples;
		break;
	case OP_RECORD_SEGMENT:
		if ((whole = op_segment_info_get(record.fields, &as.segment)))
			require_image(verifier, as.segment.image);
		break;
	case OP_RECORD_SYMBOL:
		if ((whole = op_symbol_info_get(record.fields, &as.symbol)))
			require_image(verifier, as.symbol.image);
		break;
	case OP_RECORD_PLACE:
		if ((whole = op_place_info_get(record.fields, &as.place)))
			require_image(verifier, as.place.image);
		break;
	case OP_RECORD_CALL_DUMP:
		return op_call_dump_get(record.fields, &as.dump);
	case OP_RECORD_CALL_FUNCTION:
		return op_call_function_get(record.fields, &as.function);
	case OP_RECORD_CALL_ARC:
		return op_call_arc_get(record.fields, &as.arc);
	case OP_RECORD_CALL_THREAD:
		return op_call_thread_get(record.fields, &as.thread);
	case OP_RECORD_CALL_MODULE:
		return op_call_module_get(record.fields, &as.module);
	case OP_RECORD_CALL_LIMIT:
		return op_call_limit_get(record.fields, &as.limit);
	default:
		break;
	}
	return whole;
}

static struct op_error *verify_records(struct verifier *verifier, enum op_file_kind kind)
{
	op_auto(op_chunk_reader) struct op_chunk_reader reader = { 0 };
	op_auto_close int fd = -1;
	struct op_record record;

	OP_TRY(op_open_regular(AT_FDCWD, verifier->file, 0, &fd, NULL));
	OP_TRY(op_chunk_reader_init(&reader, fd, verifier->file, kind));
	while (op_chunk_reader_record(&reader, &record))
		if (!verify_record(verifier, record))
			op_chunk_reader_reject(&reader);
	return op_chunk_reader_damage(&reader, verifier->file);
}

static struct op_error *verify_code(struct verifier *verifier)
{
	op_auto(op_code_file) struct op_code_file file = { 0 };

	OP_TRY(op_code_file_read(&file, AT_FDCWD, verifier->file));
	op_vector_each(code, &file.code) {
		struct op_cursor methods = op_cursor_over(code->methods.data, code->methods.size);
		struct op_cursor scopes = op_cursor_over(code->scopes.data, code->scopes.size);
		struct op_scope_range range = { 0 };
		size_t count = 0;

		for (; methods.left; count++) {
			uint64_t id = op_cursor_varint(&methods);

			require(verifier, op_code_file_method(&file, id), "method", id);
		}
		while (op_scopes_next(&scopes, &range))
			for (uint32_t i = range.shared; i < range.depth; i++)
				require(verifier, range.chain[i].method < count,
					"an inlined method of code", code->id);
		require(verifier, !scopes.failed, "a scope of code", code->id);
	}
	return op_take(&file.damage);
}

static struct op_error *verify_memory(struct verifier *verifier)
{
	op_auto(op_memory_file) struct op_memory_file file = { 0 };

	OP_TRY(op_memory_file_read(&file, AT_FDCWD, verifier->file));
	return op_take(&file.damage);
}

static void verify_context(struct verifier *verifier, const struct op_sample_table *table,
			   uint32_t id)
{
	uint32_t event = table->contexts.items[id].event;

	require(verifier, event, "context", id);
	require(verifier, !event || op_map_get(&verifier->events, event), "event", event);
}

static void verify_rows(void *self, const struct op_sample_table *table,
			const struct op_sample_row *rows, size_t count)
{
	struct verifier *verifier = self;

	verifier->found += count;
	for (const struct op_sample_row *row = rows; row < rows + count; row++) {
		verify_context(verifier, table, row->context);
		require(verifier, row->end != OP_END_DAMAGED, "a caller of node", row->node);
	}
}

static void verify_arc(void *self, const struct op_sample_table *table,
		       const struct op_arc_row *arc)
{
	verify_context(self, table, arc->context);
}

static void verify_frames(void *self, const struct op_sample_table *table)
{
	struct verifier *verifier = self;
	op_auto(op_code_file) struct op_code_file code = { 0 };
	op_auto_free char *name = op_process_file_name(&table->process.id, OP_CODE_SUFFIX);
	op_auto_free char *path = op_format("%s/%s", verifier->slice, name);
	op_auto_free char *missing = op_format("%s, entry", name);

	// The file's own faults are reported in its turn.
	op_error_free(op_code_file_read(&code, AT_FDCWD, path));
	if (table->process.executable)
		require_image(verifier, table->process.executable);
	for (size_t id = 1; id < table->frames.count; id++) {
		struct op_frame frame = table->frames.items[id];

		require(verifier, frame.kind != OP_FRAME_MISSING, "frame", id);
		if (frame.kind == OP_FRAME_ADDRESS)
			require_image(verifier, frame.owner);
		if (frame.kind == OP_FRAME_CODE)
			require(verifier, op_code_file_code(&code, frame.owner), missing,
				frame.owner);
		if (frame.kind == OP_FRAME_METHOD)
			require(verifier, op_code_file_method(&code, frame.owner), missing,
				frame.owner);
	}
}

static void verify_file(struct verifier *verifier, const char *name)
{
	static const struct op_sample_visitor visitor = { .rows = verify_rows,
							  .arc = verify_arc,
							  .table_end = verify_frames };
	enum op_file_kind kind = op_slice_file_kind(name);
	struct op_error *damage = NULL;

	free(verifier->file);
	verifier->file = op_format("%s/%s", verifier->slice, name);
	if (kind == OP_FILE_SAMPLES)
		add_fault(verifier, op_sample_file_read(AT_FDCWD, verifier->file, &visitor,
							verifier, &damage));
	else if (kind == OP_FILE_MEMORY)
		damage = verify_memory(verifier);
	else
		damage = kind == OP_FILE_CODE ? verify_code(verifier) :
						verify_records(verifier, kind);
	add_fault(verifier, damage);
}

size_t op_verify_slice(const char *path, op_strings *faults)
{
	op_auto(verifier) struct verifier verifier = { .slice = path, .faults = faults };
	op_auto(op_strings) op_strings names = { 0 };
	op_auto_close int dir = -1;
	op_auto(op_error) struct op_error *unpinned = op_slice_pin(path, &dir);
	size_t files = 1;

	if (unpinned && unpinned->code == ENOENT)
		return 0;
	add_fault(&verifier, op_list_directory(AT_FDCWD, path, &names));
	verify_file(&verifier, OP_INFO_FILE);
	op_auto(op_activity) struct op_activity checking = { .total = names.count };
	op_activity_begin(&checking);
	op_vector_each(name, &names) {
		op_activity_reach(&checking, name - names.items);
		if (op_slice_file_kind(*name) > OP_FILE_INFO) {
			verify_file(&verifier, *name);
			files++;
		}
	}
	if (verifier.recorded && verifier.found < verifier.promised)
		add_fault(&verifier, op_error_new("%s has %" PRIu64 " of the %" PRIu64
						  " samples that were stored in it",
						  path, verifier.found, verifier.promised));
	return files;
}
