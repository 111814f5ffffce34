#include "pp/model/slice_samples.h"

#include "libop/base/activity.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/session/layout.h"
#include "libop/session/sample_reader.h"
#include "pp/model/jit_frames.h"
#include "pp/model/metrics.h"
#include "pp/model/native_frames.h"

// Translates one table's ids into the profile's, each when a sample first needs it.
struct translator {
	struct op_slice *slice;
	struct op_profile *profile;
	bool stacks;
	bool cpus;
	bool threads;
	bool ranged;
	uint32_t process;
	struct op_jit_frames *jit; // kept while tables of one process follow one another
	op_u32_vector frames; // to a location with stacks, else straight to a node
	op_u32_vector nodes;
	struct op_map contexts; // by the table's context, the stack's end and the CPU
	struct op_map leaves; // from leaf_key() to a node, since every new table repeats its frames
	op_u32_vector pending;
	OP_VECTOR(struct op_profile_sample) batch;
};

static void translator_cleanup(struct translator *translator)
{
	if (translator->jit)
		op_jit_frames_free(translator->jit);
	op_vector_cleanup(&translator->frames);
	op_vector_cleanup(&translator->nodes);
	op_map_cleanup(&translator->leaves);
	op_vector_cleanup(&translator->pending);
	op_vector_cleanup(&translator->batch);
	op_map_cleanup(&translator->contexts);
}

static uint32_t locate_address(struct translator *translator, const struct op_frame *frame)
{
	struct op_slice *slice = translator->slice;
	const struct op_stored_image *stored = op_map_get_pointer(&slice->images, frame->owner);

	if (stored && stored->info.kind == OP_IMAGE_ANONYMOUS) {
		uint32_t late = op_jit_late_location(translator->jit, frame->offset);

		if (late)
			return late;
	}
	struct op_stored_image *image = op_slice_image(slice, frame->owner);
	return image ? op_native_location(slice, image, frame->offset) : 0;
}

static uint32_t locate(struct translator *translator, const struct op_frame *frame)
{
	uint32_t location = 0;

	if (frame->kind == OP_FRAME_ADDRESS)
		location = locate_address(translator, frame);
	else if (frame->kind == OP_FRAME_CODE)
		location = op_jit_code_location(translator->jit, frame->owner, frame->offset);
	else if (frame->kind == OP_FRAME_METHOD)
		location = op_jit_method_location(translator->jit, frame->owner,
						  (int64_t)frame->offset);
	else if (frame->kind == OP_FRAME_MARKER)
		location = op_profile_add_marker(translator->profile, frame->owner);
	if (location)
		return location;
	translator->slice->dangling_frames++;
	return op_profile_add_marker(translator->profile, OP_MARKER_UNKNOWN);
}

// Not 0 if the frame means the same in every table of the slice.
static uint64_t leaf_key(const struct op_slice *slice, const struct op_frame *frame)
{
	if (frame->kind != OP_FRAME_ADDRESS || frame->offset > UINT32_MAX || slice->live)
		return 0;
	const struct op_stored_image *image = op_map_get_pointer(&slice->images, frame->owner);
	return image && image->id && image->info.kind == OP_IMAGE_FILE ?
		       op_pair(frame->owner, frame->offset) :
		       0;
}

static uint32_t add_leaf(struct translator *translator, const struct op_frame *frame)
{
	uint64_t key = leaf_key(translator->slice, frame);
	uint32_t node = op_map_get(&translator->leaves, key);

	if (node)
		return node;
	node = op_profile_add_node(translator->profile, 0, locate(translator, frame));
	if (key)
		op_map_put(&translator->leaves, key, node);
	return node;
}

static uint32_t translate_leaf(struct translator *translator, const struct op_sample_table *table,
			       uint32_t node)
{
	uint32_t frame = table->nodes.items[node].frame;
	uint32_t *leaf = &translator->frames.items[frame];

	if (!*leaf)
		*leaf = add_leaf(translator, &table->frames.items[frame]);
	return *leaf;
}

// Only with stacks.
static uint32_t translate_frame(struct translator *translator, const struct op_sample_table *table,
				uint32_t frame)
{
	uint32_t *location = &translator->frames.items[frame];

	if (!*location)
		*location = locate(translator, &table->frames.items[frame]);
	return *location;
}

static uint32_t translate_stack(struct translator *translator, const struct op_sample_table *table,
				uint32_t node)
{
	uint32_t *known = translator->nodes.items;

	for (; node && !known[node]; node = table->nodes.items[node].parent)
		op_vector_push(&translator->pending, node);
	uint32_t stack = known[node];
	while (translator->pending.count) {
		node = translator->pending.items[--translator->pending.count];
		uint32_t location =
			translate_frame(translator, table, table->nodes.items[node].frame);

		stack = known[node] = op_profile_add_node(translator->profile, stack, location);
	}
	return stack;
}

// 0 if the event is unknown.
static uint32_t translate_context(struct translator *translator,
				  const struct op_sample_table *table,
				  const struct op_sample_row *row)
{
	struct op_profile *profile = translator->profile;
	int32_t cpu = translator->cpus ? row->cpu : OP_NO_CPU;
	uint64_t key = op_pair(row->context * OP_END_COUNT + row->end, cpu);
	uint32_t id = op_map_get(&translator->contexts, key);

	if (id)
		return id;
	const struct op_context *stored = &table->contexts.items[row->context];
	struct op_profile_context context = { .cpu = cpu, .end = row->end };
	context.event = op_slice_event(translator->slice, stored->event);
	if (!context.event)
		return 0;
	context.thread = op_profile_add_thread(
		profile, translator->process,
		&table->threads.items[translator->threads ? stored->thread : 0]);
	context.labels = op_profile_add_labels(profile, stored->labels, stored->label_count);
	id = op_profile_add_context(profile, context);
	op_map_put(&translator->contexts, key, id);
	return id;
}

static uint64_t time_bucket(const struct op_slice *slice, uint64_t time)
{
	uint64_t step = slice->options->time_step;

	return step ? op_slice_wall_time(slice, time) / step * step : 0;
}

// A wall sample stands for the stretch that ends at its time. Leaves the part within the range, and
// gives false if that does not apply.
static bool clip(const struct translator *translator, const struct op_sample_table *table,
		 struct op_sample_row *row)
{
	struct op_slice *slice = translator->slice;
	const struct op_profile *profile = translator->profile;
	struct op_time_range range = profile->recording.range;
	uint64_t end = op_slice_wall_time(slice, row->time);

	if (!(slice->options->detail & OP_LOAD_CLIPPED) || !end ||
	    slice->factor != profile->denominator)
		return false;
	uint32_t event = op_slice_event(slice, table->contexts.items[row->context].event);
	if (op_event_metric(&profile->events.items[event].info) != OP_METRIC_WALL)
		return false;
	uint64_t from = OP_MAX(end - OP_MIN(row->weight, end), range.from);
	uint64_t to = OP_MIN(end, range.to ?: end);

	row->weight = to - OP_MIN(from, to);
	row->time -= end - to;
	return true;
}

// Whether any of the row is in the profile's range.
static bool fit_to_range(const struct translator *translator, const struct op_sample_table *table,
			 struct op_sample_row *row)
{
	struct op_slice *slice = translator->slice;

	if (clip(translator, table, row))
		return row->weight;
	if (op_slice_in_range(slice, row->time))
		return true;
	slice->timeless_samples += row->time && slice->anchors.count ? 0 : row->count;
	return false;
}

// Lookups in large tables miss the cache. Short loops let those misses overlap.
static void prefetch_rows(const struct translator *translator, const struct op_sample_table *table,
			  const struct op_sample_row *rows, size_t count)
{
	for (size_t i = 0; i < count; i++)
		op_prefetch(&table->nodes.items[rows[i].node]);
	for (size_t i = 0; i < count; i++)
		op_prefetch(&translator->frames.items[table->nodes.items[rows[i].node].frame]);
	for (size_t i = 0; i < count && !translator->stacks; i++) {
		uint32_t id = table->nodes.items[rows[i].node].frame;
		const struct op_frame *frame = &table->frames.items[id];

		if (!translator->frames.items[id])
			op_map_prefetch(&translator->leaves, op_pair(frame->owner, frame->offset));
	}
}

// Fills the batch.
static void translate_rows(struct translator *translator, const struct op_sample_table *table,
			   const struct op_sample_row *rows, size_t count)
{
	struct op_slice *slice = translator->slice;

	// These samples may be newer than the names that were read.
	if (slice->live) {
		op_slice_catch_up(slice);
		op_jit_frames_expire(translator->jit);
	}
	op_vector_extend(&translator->frames, table->frames.count);
	if (translator->stacks)
		op_vector_extend(&translator->nodes, table->nodes.count);
	prefetch_rows(translator, table, rows, count);
	translator->batch.count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct op_sample_row *row = &rows[i];
		struct op_sample_row part;

		if (translator->ranged) {
			part = *row;
			row = &part;
			if (!fit_to_range(translator, table, &part))
				continue;
		}
		struct op_profile_sample sample = {
			.context = translate_context(translator, table, row),
			.time = time_bucket(slice, row->time),
			.weight = op_weight_times(row->weight, slice->factor),
			.count = op_weight_times(row->count, slice->factor),
		};

		if (!sample.context) {
			slice->dropped_samples++;
			continue;
		}
		sample.node = translator->stacks ? translate_stack(translator, table, row->node) :
						   translate_leaf(translator, table, row->node);
		op_vector_push(&translator->batch, sample);
	}
}

static void add_rows(void *self, const struct op_sample_table *table,
		     const struct op_sample_row *rows, size_t count)
{
	struct translator *translator = self;

	translate_rows(translator, table, rows, count);
	op_profile_add_samples(translator->profile, translator->batch.items,
			       translator->batch.count);
}

static void add_arc(void *self, const struct op_sample_table *table, const struct op_arc_row *arc)
{
	struct translator *translator = self;
	struct op_profile *profile = translator->profile;
	struct op_sample_row row = { .context = arc->context, .cpu = arc->cpu };

	if (!translator->stacks || (translator->ranged && !op_slice_in_range(translator->slice, 0)))
		return;
	struct op_profile_sample call = {
		.context = translate_context(translator, table, &row),
		.weight = op_weight_times(arc->weight, translator->slice->factor),
		.count = op_weight_times(arc->count, translator->slice->factor),
	};
	if (!call.context)
		return;
	op_vector_extend(&translator->frames, table->frames.count);
	uint32_t caller =
		op_profile_add_node(profile, 0, translate_frame(translator, table, arc->caller));
	call.node = op_profile_add_node(profile, caller,
					translate_frame(translator, table, arc->callee));
	op_profile_add_call(profile, &call);
}

static bool begin_table(void *self, const struct op_sample_table *table)
{
	struct translator *translator = self;
	uint32_t process = op_profile_add_process(translator->profile, translator->slice->boot_id,
						  &table->process.id);

	if (process != translator->process) {
		if (translator->jit)
			op_jit_frames_free(translator->jit);
		translator->jit = op_jit_frames_new(translator->slice, process);
		translator->process = process;
	}
	translator->frames.count = 0;
	translator->nodes.count = 0;
	op_map_cleanup(&translator->contexts);
	return true;
}

// Names are final only now.
static void end_table(void *self, const struct op_sample_table *table)
{
	struct translator *translator = self;
	struct op_process_info process = table->process;
	const struct op_stored_image *image = op_slice_image(translator->slice, process.executable);

	process.executable = image ? image->id : 0;
	op_profile_describe_process(translator->profile, translator->process, &process);
	op_vector_each(thread, &table->threads)
		if (translator->threads && *thread->name)
			op_profile_add_thread(translator->profile, translator->process, thread);
}

static bool wanted(const struct op_slice *slice, unsigned always, unsigned if_separated,
		   const char *axis)
{
	unsigned detail = slice->options->detail;

	return detail & always ||
	       (detail & if_separated && op_profile_separates(slice->profile, axis));
}

static struct translator make_translator(struct op_slice *slice)
{
	return (struct translator){
		.slice = slice,
		.profile = slice->profile,
		.ranged = op_range_is_set(slice->profile->recording.range),
		.stacks = slice->options->detail & OP_LOAD_STACKS,
		.cpus = wanted(slice, OP_LOAD_CPUS, OP_LOAD_SEPARATED_CPUS, "cpu"),
		.threads = wanted(slice, OP_LOAD_THREADS, OP_LOAD_SEPARATED_THREADS, "thread"),
	};
}

struct op_error *op_slice_load_samples(struct op_slice *slice)
{
	static const struct op_sample_visitor visitor = {
		.table_begin = begin_table, .rows = add_rows, .arc = add_arc, .table_end = end_table
	};
	op_auto(op_strings) op_strings names = { 0 };
	op_auto(translator) struct translator translator = make_translator(slice);

	OP_TRY(op_list_directory(AT_FDCWD, slice->path, &names));
	size_t files = 0;
	op_vector_each(name, &names)
		files += op_has_suffix(*name, OP_SAMPLE_SUFFIX);
	op_auto(op_activity) struct op_activity reading = { .total = files };
	op_activity_begin(&reading);
	op_vector_each(name, &names) {
		struct op_error *damage = NULL;

		if (!op_has_suffix(*name, OP_SAMPLE_SUFFIX))
			continue;
		op_slice_warn(slice, op_sample_file_read(slice->dir, *name, &visitor, &translator,
							 &damage));
		op_slice_warn(slice, damage);
		reading.done++;
	}
	return NULL;
}

struct followed_file {
	struct translator translator;
	struct op_sample_tail *reader;
	off_t size;
};

struct op_slice_tail {
	struct op_slice *slice;
	struct op_intern names;
	OP_VECTOR(struct followed_file *) files; // by the name's id, less one
};

static void append_rows(void *self, const struct op_sample_table *table,
			const struct op_sample_row *rows, size_t count)
{
	struct translator *translator = self;

	translate_rows(translator, table, rows, count);
	op_vector_each(sample, &translator->batch)
		op_vector_push(&translator->profile->samples, *sample);
	// The table may go on for minutes, and its names are needed now.
	if (translator->batch.count)
		end_table(self, table);
}

struct op_slice_tail *op_slice_tail_new(struct op_slice *slice)
{
	struct op_slice_tail *tail = op_new(struct op_slice_tail);

	tail->slice = slice;
	return tail;
}

static struct followed_file *follow_file(struct op_slice_tail *tail, const char *name)
{
	static const struct op_sample_visitor visitor = { .table_begin = begin_table,
							  .rows = append_rows };
	uint32_t id = op_intern_add(&tail->names, name, strlen(name));

	if (id > tail->files.count) {
		struct followed_file *file = op_new(struct followed_file);

		file->translator = make_translator(tail->slice);
		file->reader = op_sample_tail_new(&visitor, &file->translator);
		op_vector_push(&tail->files, file);
	}
	return tail->files.items[id - 1];
}

void op_slice_tail_read(struct op_slice_tail *tail)
{
	struct op_slice *slice = tail->slice;
	op_auto(op_strings) op_strings names = { 0 };
	struct stat status;

	op_error_free(op_list_directory(AT_FDCWD, slice->path, &names));
	op_vector_each(name, &names) {
		if (!op_has_suffix(*name, OP_SAMPLE_SUFFIX) ||
		    fstatat(slice->dir, *name, &status, 0) ||
		    op_from_timespec(status.st_mtim) < slice->profile->recording.range.from)
			continue;
		struct followed_file *file = follow_file(tail, *name);

		if (status.st_size != file->size)
			op_error_free(op_sample_tail_read(file->reader, slice->dir, *name));
		file->size = status.st_size;
	}
}

void op_slice_tail_free(struct op_slice_tail *tail)
{
	op_vector_each(file, &tail->files) {
		op_sample_tail_free((*file)->reader);
		translator_cleanup(&(*file)->translator);
		free(*file);
	}
	op_vector_cleanup(&tail->files);
	op_intern_cleanup(&tail->names);
	free(tail);
}
