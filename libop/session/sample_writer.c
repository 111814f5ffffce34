#include "libop/session/sample_writer.h"

#include "libop/base/clock.h"
#include "libop/base/intern.h"
#include "libop/base/map.h"
#include "libop/base/text.h"
#include "libop/session/sample_columns.h"

enum {
	FULL_BYTES = 1 << 20,
	LARGEST_TABLE = 1 << 19, // definitions; bounds the memory of writer and reader alike
	// A table restarts once restating it is cheap, which limits what one damaged chunk costs.
	SAMPLES_PER_RESTATED_DEFINITION = 4,
	SAMPLES_BEFORE_RESTATING = 500,
};

struct step {
	struct op_frame frame;
	uint32_t node;
};

struct thread {
	char *name;
	uint32_t last_event;
	uint32_t last_context; // for that event, with no labels
	OP_VECTOR(struct step) last_stack; // root first; the next one mostly starts the same way
};

struct table {
	uint32_t parts; // drains so far
	uint64_t sample_count;
	struct op_intern thread_ids;
	OP_VECTOR(struct thread) threads;
	struct op_intern contexts;
	struct op_map frames; // by their 64-bit hash
	// Most nodes are the first child of the node before them, and need no hashing.
	op_u32_vector first_children; // each node's frame if it is such a child, else 0
	struct op_map other_children; // by parent and frame
};

// What has been added since the last drain.
struct batch {
	bool process_changed;
	uint32_t frames_before;
	uint32_t implied_frames; // how many times the frame column has said "the next one"
	uint32_t nodes_before;
	uint64_t sample_count;
	uint64_t last_time;
	uint64_t last_weight;
	struct op_buffer definitions;
	struct op_buffer frames;
	struct op_buffer arcs;
	struct op_buffer columns[OP_COLUMN_COUNT];
};

struct op_sample_writer {
	struct op_process_id id;
	struct op_buffer process_record;
	uint32_t serial;
	struct table table;
	struct batch batch;
};

struct op_sample_writer *op_sample_writer_new(const struct op_process_info *process)
{
	struct op_sample_writer *writer = op_new(struct op_sample_writer);

	writer->id = process->id;
	op_sample_writer_set_process(writer, process);
	return writer;
}

static void begin_batch(struct op_sample_writer *writer)
{
	struct batch *batch = &writer->batch;

	op_buffer_cleanup(&batch->definitions);
	op_buffer_cleanup(&batch->frames);
	op_buffer_cleanup(&batch->arcs);
	for (int i = 0; i < OP_COLUMN_COUNT; i++)
		op_buffer_cleanup(&batch->columns[i]);
	*batch = (struct batch){ .frames_before = writer->table.frames.count,
				 .nodes_before = writer->table.first_children.count };
}

void op_sample_writer_restart(struct op_sample_writer *writer)
{
	struct table *table = &writer->table;

	op_vector_each(thread, &table->threads) {
		free(thread->name);
		op_vector_cleanup(&thread->last_stack);
	}
	op_vector_cleanup(&table->threads);
	op_intern_cleanup(&table->thread_ids);
	op_intern_cleanup(&table->contexts);
	op_map_cleanup(&table->frames);
	op_vector_cleanup(&table->first_children);
	op_map_cleanup(&table->other_children);
	*table = (struct table){ 0 };
	writer->serial++;
	begin_batch(writer);
}

void op_sample_writer_free(struct op_sample_writer *writer)
{
	if (!writer)
		return;
	op_sample_writer_restart(writer);
	op_buffer_cleanup(&writer->process_record);
	free(writer);
}

void op_sample_writer_set_process(struct op_sample_writer *writer,
				  const struct op_process_info *process)
{
	struct op_buffer *out = &writer->process_record;

	op_buffer_clear(out);
	size_t record = op_record_begin(out, OP_RECORD_PROCESS);
	op_buffer_varint(out, process->parent);
	op_buffer_varint(out, process->executable);
	op_buffer_string(out, process->comm);
	op_buffer_string(out, process->command);
	op_buffer_string(out, process->cgroup);
	op_record_end(out, record);
	writer->batch.process_changed = true;
}

static void name_thread(struct op_sample_writer *writer, uint32_t id,
			const struct op_thread_info *info)
{
	struct thread *thread = &writer->table.threads.items[id - 1];
	struct op_buffer *out = &writer->batch.definitions;
	const char *name = info->name ? info->name : "";

	if (thread->name && op_equal(thread->name, name))
		return;
	free(thread->name);
	thread->name = op_strdup(name);
	size_t record = op_record_begin(out, OP_RECORD_THREAD);
	op_buffer_varint(out, id);
	op_buffer_varint(out, info->tid);
	op_buffer_varint(out, info->start);
	op_buffer_string(out, name);
	op_record_end(out, record);
}

void op_sample_writer_rename(struct op_sample_writer *writer, const struct op_thread_info *thread)
{
	uint64_t key[] = { thread->tid, thread->start };
	uint32_t id = op_intern_find(&writer->table.thread_ids, key, sizeof(key));

	if (id)
		name_thread(writer, id, thread);
}

static uint32_t thread_id(struct op_sample_writer *writer, const struct op_thread_info *thread)
{
	uint64_t key[] = { thread->tid, thread->start };
	uint32_t id = op_intern_add(&writer->table.thread_ids, key, sizeof(key));

	op_vector_extend(&writer->table.threads, id);
	name_thread(writer, id, thread);
	return id;
}

static uint32_t context_id(struct op_sample_writer *writer, const struct op_sample *sample,
			   uint32_t thread_number)
{
	struct thread *thread = &writer->table.threads.items[thread_number - 1];
	size_t label_count = OP_MIN(sample->label_count, OP_LABEL_LIMIT);

	if (!label_count && thread->last_context && thread->last_event == sample->event)
		return thread->last_context;

	op_auto(op_buffer) struct op_buffer fields = { 0 };
	op_buffer_varint(&fields, sample->event);
	op_buffer_varint(&fields, thread_number);
	op_buffer_varint(&fields, label_count);
	for (size_t i = 0; i < label_count; i++) {
		op_buffer_string(&fields, sample->labels[i].key);
		op_buffer_string(&fields, sample->labels[i].value);
	}
	size_t known = op_intern_count(&writer->table.contexts);
	uint32_t id = op_intern_add(&writer->table.contexts, fields.data, fields.size);
	if (id > known) {
		struct op_buffer *out = &writer->batch.definitions;
		size_t record = op_record_begin(out, OP_RECORD_CONTEXT);

		op_buffer_varint(out, id);
		op_buffer_add(out, fields.data, fields.size);
		op_record_end(out, record);
	}
	if (!label_count) {
		thread->last_event = sample->event;
		thread->last_context = id;
	}
	return id;
}

static uint32_t frame_id(struct op_sample_writer *writer, const struct op_frame *frame)
{
	struct op_map *frames = &writer->table.frames;
	uint64_t key = op_hash(frame, sizeof(*frame));
	uint32_t id = op_map_get(frames, key);

	if (id)
		return id;
	op_buffer_varint(&writer->batch.frames,
			 (uint64_t)frame->owner << OP_FRAME_KIND_BITS | frame->kind);
	op_buffer_varint(&writer->batch.frames, frame->offset);
	op_map_put(frames, key, frames->count + 1);
	return frames->count;
}

// The node for `frame` below `parent`. If it is new, this adds it to the frame column.
static uint32_t node_id(struct op_sample_writer *writer, uint32_t parent,
			const struct op_frame *frame)
{
	struct table *table = &writer->table;
	struct batch *batch = &writer->batch;
	uint32_t newest = table->first_children.count;
	uint32_t id = frame_id(writer, frame);

	if (parent < newest) {
		uint32_t node = table->first_children.items[parent] == id ?
					parent + 1 :
					op_map_get(&table->other_children, op_pair(parent, id));

		if (node)
			return node;
		op_map_put(&table->other_children, op_pair(parent, id), newest + 1);
	}
	bool implied = id == batch->frames_before + batch->implied_frames + 1;
	batch->implied_frames += implied;
	op_buffer_varint(&batch->columns[OP_COLUMN_FRAME], implied ? 0 : id);
	return op_vector_push(&table->first_children, parent == newest ? id : 0) + 1;
}

static void add_stack(struct op_sample_writer *writer, struct thread *thread,
		      const struct op_sample *sample)
{
	size_t depth = OP_MIN(sample->depth, OP_STACK_DEPTH_LIMIT);
	const struct op_frame *root = sample->frames + depth - 1;
	uint32_t newest = writer->table.first_children.count;
	__auto_type path = &thread->last_stack;
	size_t level = 0;

	while (level < OP_MIN(depth, path->count) &&
	       !memcmp(&path->items[level].frame, root - level, sizeof(*root)))
		level++;
	uint32_t node = level ? path->items[level - 1].node : 0;
	uint64_t anchor = node;
	op_vector_reserve(path, depth);
	for (size_t i = level; i < depth; i++)
		op_map_prefetch(&writer->table.frames, op_hash(root - i, sizeof(*root)));
	for (path->count = depth; level < depth; level++) {
		node = node_id(writer, node, root - level);
		path->items[level] = (struct step){ *(root - level), node };
		if (node <= newest)
			anchor = node;
	}
	op_buffer_varint(&writer->batch.columns[OP_COLUMN_ANCHOR],
			 OP_MIN(anchor * 2, (newest - anchor) * 2 + 1));
	op_buffer_varint(&writer->batch.columns[OP_COLUMN_GROWTH],
			 writer->table.first_children.count - newest);
}

void op_sample_writer_add(struct op_sample_writer *writer, const struct op_sample *sample)
{
	struct batch *batch = &writer->batch;
	struct op_buffer *columns = batch->columns;
	uint32_t thread = thread_id(writer, &sample->thread);
	uint64_t time = sample->time / OP_MICROSECOND;

	op_buffer_varint(&columns[OP_COLUMN_CONTEXT], context_id(writer, sample, thread));
	op_buffer_varint(&columns[OP_COLUMN_END],
			 sample->depth > OP_STACK_DEPTH_LIMIT ? OP_END_TOO_DEEP : sample->end);
	op_buffer_varint(&columns[OP_COLUMN_CPU], (uint32_t)sample->cpu + 1);
	op_buffer_zigzag(&columns[OP_COLUMN_TIME], (int64_t)(time - batch->last_time));
	op_buffer_zigzag(&columns[OP_COLUMN_WEIGHT],
			 (int64_t)(sample->weight - batch->last_weight));
	op_buffer_varint(&columns[OP_COLUMN_OBSERVATIONS], sample->count);
	add_stack(writer, &writer->table.threads.items[thread - 1], sample);
	batch->last_time = time;
	batch->last_weight = sample->weight;
	batch->sample_count++;
	writer->table.sample_count++;
}

void op_sample_writer_add_arc(struct op_sample_writer *writer, const struct op_sample *arc)
{
	struct op_buffer *out = &writer->batch.arcs;

	op_buffer_varint(out, context_id(writer, arc, thread_id(writer, &arc->thread)));
	op_buffer_varint(out, (uint32_t)arc->cpu + 1);
	op_buffer_varint(out, frame_id(writer, &arc->frames[1]));
	op_buffer_varint(out, frame_id(writer, &arc->frames[0]));
	op_buffer_varint(out, arc->weight);
	op_buffer_varint(out, arc->count);
}

static size_t definition_count(const struct table *table)
{
	return table->first_children.count + table->frames.count +
	       op_intern_count(&table->contexts);
}

bool op_sample_writer_is_full(const struct op_sample_writer *writer)
{
	size_t size = writer->batch.definitions.size + writer->batch.frames.size +
		      writer->batch.arcs.size;

	for (int i = 0; i < OP_COLUMN_COUNT; i++)
		size += writer->batch.columns[i].size;
	return size >= FULL_BYTES || definition_count(&writer->table) >= LARGEST_TABLE;
}

static void append(struct op_buffer *records, const struct op_buffer *part)
{
	if (part->failed)
		op_out_of_memory();
	op_buffer_add(records, part->data, part->size);
}

static void put_frames(const struct batch *batch, struct op_buffer *records)
{
	size_t record = op_record_begin(records, OP_RECORD_FRAMES);

	op_buffer_varint(records, batch->frames_before);
	append(records, &batch->frames);
	op_record_end(records, record);
}

static void put_arcs(const struct batch *batch, struct op_buffer *records)
{
	size_t record = op_record_begin(records, OP_RECORD_ARCS);

	op_buffer_varint(records, batch->arcs.size);
	append(records, &batch->arcs);
	op_record_end(records, record);
}

static void put_samples(const struct batch *batch, struct op_buffer *records)
{
	size_t record = op_record_begin(records, OP_RECORD_SAMPLES);

	op_buffer_varint(records, batch->sample_count);
	op_buffer_varint(records, batch->nodes_before);
	op_buffer_varint(records, batch->frames_before);
	for (int i = 0; i < OP_COLUMN_COUNT; i++) {
		op_buffer_varint(records, batch->columns[i].size);
		append(records, &batch->columns[i]);
	}
	op_record_end(records, record);
}

void op_sample_writer_drain(struct op_sample_writer *writer, struct op_buffer *records)
{
	struct table *table = &writer->table;
	struct batch *batch = &writer->batch;

	if (!batch->sample_count && !batch->arcs.size && !batch->definitions.size &&
	    !batch->process_changed)
		return;
	size_t record = op_record_begin(records, OP_RECORD_TABLE);
	op_buffer_varint(records, writer->id.tgid);
	op_buffer_varint(records, writer->id.start);
	op_buffer_varint(records, writer->id.execs);
	op_buffer_varint(records, writer->serial);
	op_buffer_varint(records, table->parts);
	op_record_end(records, record);
	if (!table->parts++ || batch->process_changed)
		append(records, &writer->process_record);
	append(records, &batch->definitions);
	if (batch->frames.size)
		put_frames(batch, records);
	if (batch->sample_count)
		put_samples(batch, records);
	if (batch->arcs.size)
		put_arcs(batch, records);

	size_t definitions = definition_count(table);
	if (definitions >= LARGEST_TABLE ||
	    table->sample_count >=
		    definitions * SAMPLES_PER_RESTATED_DEFINITION + SAMPLES_BEFORE_RESTATING)
		op_sample_writer_restart(writer);
	else
		begin_batch(writer);
}
