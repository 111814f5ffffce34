#include "pp/model/traced_load.h"

#include <errno.h>
#include <inttypes.h>

#include "libop/base/file.h"
#include "libop/session/layout.h"
#include "pp/model/native_frames.h"

static void scan_dumps(const char *slice, struct op_map *last)
{
	op_auto_free char *path = op_format("%s/" OP_CALLS_FILE, slice);
	op_auto(op_chunk_reader) struct op_chunk_reader reader = { 0 };
	op_auto_close int fd = -1;
	// Loading the file reports its faults.
	op_auto(op_error) struct op_error *error =
		op_open_regular(AT_FDCWD, path, 0, &fd, NULL) ?:
			op_chunk_reader_init(&reader, fd, path, OP_FILE_CALLS);
	struct op_record record;
	struct op_call_dump dump;

	while (!error && op_chunk_reader_record(&reader, &record))
		if (record.type == OP_RECORD_CALL_DUMP && op_call_dump_get(record.fields, &dump) &&
		    dump.tally && dump.serial + 1 > op_map_get(last, dump.tally))
			op_map_put(last, dump.tally, dump.serial + 1);
}

void op_find_last_dumps(const op_strings *slices, struct op_map *last)
{
	op_vector_each(slice, slices)
		scan_dumps(*slice, last);
}

struct dump_loader {
	struct op_slice *slice;
	struct op_profile *profile;
	const struct op_map *last;
	uint32_t process; // 0 while the records do not count
	uint32_t context;
};

// A traced address is a function's entry, so it stands apart even in an image with no symbols.
static uint32_t add_nameless(struct op_profile *profile, const struct op_stored_image *image,
			     uint64_t offset)
{
	struct op_profile_symbol symbol = { .address = offset, .offset = offset, .file = "" };

	op_stored_address(image, offset, &symbol.address);
	op_auto_free char *name = op_format(
		"%s+0x%" PRIx64, profile->images.items[image->id].short_name, symbol.address);
	symbol.function = op_profile_add_function(profile, image->id, OP_NAMED_BY_ADDRESS, name);
	return op_profile_add_symbol(profile, &symbol);
}

// Never a place within the function, so that what is inlined at its entry gets none of its calls.
static uint32_t locate(const struct dump_loader *loader, struct op_call_site site)
{
	struct op_profile *profile = loader->profile;
	struct op_stored_image *image = op_slice_image(loader->slice, site.image);

	if (!image) {
		loader->slice->dangling_frames += site.image != 0;
		return op_profile_add_marker(profile, OP_MARKER_UNKNOWN);
	}
	uint32_t location = op_native_location(loader->slice, image, site.offset);
	uint32_t symbol = profile->locations.items[location].symbol;
	if (profile->functions.items[profile->symbols.items[symbol].function].naming ==
	    OP_NAMED_BY_IMAGE)
		symbol = add_nameless(profile, image, site.offset);
	return op_profile_add_entry(profile, symbol);
}

static bool read_dump(struct dump_loader *loader, struct op_cursor fields)
{
	struct op_call_dump dump;

	loader->process = 0;
	if (!op_call_dump_get(fields, &dump))
		return false;
	if (dump.serial + 1 < op_map_get(loader->last, dump.tally))
		return true;
	const struct op_stored_image *image =
		op_slice_image(loader->slice, dump.process.executable);
	dump.process.executable = image ? image->id : 0;
	loader->process =
		op_profile_add_process(loader->profile, loader->slice->boot_id, &dump.process.id);
	op_profile_describe_process(loader->profile, loader->process, &dump.process);
	loader->context = op_traced_context(loader->profile, loader->process);
	return true;
}

static bool read_function(struct dump_loader *loader, struct op_cursor fields)
{
	uint64_t factor = loader->slice->factor;
	struct op_call_function function;

	if (!op_call_function_get(fields, &function))
		return false;
	struct op_profile_sample sample = {
		.context = loader->context,
		.node = op_profile_add_node(loader->profile, 0, locate(loader, function.site)),
		.weight = op_weight_times(function.totals.self.sum, factor),
		.count = op_weight_times(function.totals.entered, factor),
	};
	op_profile_add_samples(loader->profile, &sample, 1);
	op_traced_add_function(
		&loader->profile->traced,
		(struct op_traced_function){ sample.context, sample.node, function.totals },
		factor);
	return true;
}

static bool read_arc(struct dump_loader *loader, struct op_cursor fields)
{
	struct op_profile *profile = loader->profile;
	struct op_call_arc arc;

	if (!op_call_arc_get(fields, &arc))
		return false;
	if (!(loader->slice->options->detail & OP_LOAD_STACKS) || !arc.count ||
	    (!arc.caller.image && !arc.caller.offset))
		return true;
	uint32_t caller = op_profile_add_node(profile, 0, locate(loader, arc.caller));
	uint32_t callee = op_profile_add_node(profile, caller, locate(loader, arc.callee));
	uint64_t count = op_weight_times(arc.count, loader->slice->factor);
	op_profile_add_call(
		profile, &(struct op_profile_sample){ loader->context, callee, 0, count, count });
	return true;
}

static bool read_thread(struct dump_loader *loader, struct op_cursor fields)
{
	struct op_traced_thread thread;
	struct op_call_thread *figures = &thread.figures;

	if (!op_call_thread_get(fields, figures))
		return false;
	thread.thread = op_profile_add_thread(
		loader->profile, loader->process,
		&(struct op_thread_info){ figures->tid, figures->start, figures->name });
	op_traced_add_thread(&loader->profile->traced, thread, loader->slice->factor);
	return true;
}

static bool read_module(struct dump_loader *loader, struct op_cursor fields)
{
	struct op_traced_module module = { .process = loader->process };

	if (!op_call_module_get(fields, &module.segment))
		return false;
	const struct op_stored_image *image = op_slice_image(loader->slice, module.segment.image);
	module.segment.image = image ? image->id : 0;
	op_traced_add_module(&loader->profile->traced, module);
	return true;
}

static bool read_limit(struct dump_loader *loader, struct op_cursor fields)
{
	struct op_call_limit limit;

	if (!op_call_limit_get(fields, &limit))
		return false;
	if (limit.missed)
		op_traced_add_limit(loader->profile, limit, loader->slice->factor);
	return true;
}

static struct op_error *read_file(struct dump_loader *loader, int fd)
{
	static bool (*const readers[])(struct dump_loader *, struct op_cursor) = {
		[OP_RECORD_CALL_DUMP] = read_dump,     [OP_RECORD_CALL_FUNCTION] = read_function,
		[OP_RECORD_CALL_ARC] = read_arc,       [OP_RECORD_CALL_THREAD] = read_thread,
		[OP_RECORD_CALL_MODULE] = read_module, [OP_RECORD_CALL_LIMIT] = read_limit,
	};
	op_auto(op_chunk_reader) struct op_chunk_reader reader = { 0 };
	struct op_record record;
	uint32_t damaged = 0;

	OP_TRY(op_chunk_reader_init(&reader, fd, OP_CALLS_FILE, OP_FILE_CALLS));
	while (op_chunk_reader_record(&reader, &record)) {
		// What was skipped may have begun another process's dump.
		if (reader.damaged != damaged)
			loader->process = 0;
		if (record.type < OP_LENGTH(readers) && readers[record.type] &&
		    (loader->process || record.type == OP_RECORD_CALL_DUMP) &&
		    !readers[record.type](loader, record.fields))
			op_chunk_reader_reject(&reader);
		damaged = reader.damaged;
	}
	return op_chunk_reader_damage(&reader, OP_CALLS_FILE);
}

void op_slice_load_calls(struct op_slice *slice, const struct op_map *last)
{
	struct dump_loader loader = { .slice = slice, .profile = slice->profile, .last = last };
	op_auto_close int fd = -1;
	struct op_error *error = op_open_regular(slice->dir, OP_CALLS_FILE, 0, &fd, NULL);

	if (error && error->code == ENOENT) {
		op_error_free(error);
		return;
	}
	if (!error && op_range_is_set(slice->profile->recording.range) &&
	    !op_slice_in_range(slice, 0))
		error = op_error_new("left out its calls, whose totals cannot be divided; give a "
				     "range that holds all of it, or none");
	op_slice_warn(slice, error ?: read_file(&loader, fd));
}

void op_warn_of_call_limits(struct op_profile *profile)
{
	op_vector_each(limit, &profile->traced.limits)
		op_profile_warn(profile, op_error_new("tracing passed its limit of %" PRIu64
						      " %s, so %" PRIu64
						      " calls are not fully counted; raise %s",
						      limit->size, limit->name,
						      op_traced_amount(profile, limit->missed) ?: 1,
						      *limit->setting ? limit->setting : "it"));
}
