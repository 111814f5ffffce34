#include "libop/jit/log_restate.h"

#include <errno.h>
#include <search.h>
#include <sys/syscall.h>

#include "libop/base/io.h"

enum { BATCH_SIZE = 64 << 10 };

// In the order in which they are written.
enum tree { METHODS, CONTAINERS, CODE, THREADS, SAMPLINGS, TREE_COUNT };

// Where a record's fields are in the segment.
struct place {
	uint64_t offset;
	uint32_t size;
};

// A range of addresses, or one id.
struct item {
	uint64_t start;
	uint64_t size;
	struct place record;
	struct place scopes;
	bool needed; // a method that live code refers to
};

struct state {
	const struct op_log_restatement *job;
	void *trees[TREE_COUNT];
	struct op_buffer record, scopes, out;
	int failure;
};

// Items that overlap are equal.
static int compare_items(const void *left, const void *right)
{
	const struct item *a = left;
	const struct item *b = right;

	return a->start < b->start ? -(b->start - a->start >= a->size) :
				     a->start - b->start >= b->size;
}

static struct item *overlapping(struct state *state, enum tree tree, uint64_t start, uint64_t size)
{
	struct item **found = tfind(&(struct item){ .start = start, .size = size },
				    &state->trees[tree], compare_items);

	return found ? *found : NULL;
}

static struct item *starting_at(struct state *state, enum tree tree, uint64_t start)
{
	struct item *item = overlapping(state, tree, start, 1);

	return item && item->start == start ? item : NULL;
}

static struct item take_out(struct state *state, enum tree tree, struct item *item)
{
	struct item taken = *item;

	tdelete(item, &state->trees[tree], compare_items);
	free(item);
	return taken;
}

static void put_in(struct state *state, enum tree tree, struct item item)
{
	for (struct item *old; (old = overlapping(state, tree, item.start, item.size));)
		take_out(state, tree, old);
	struct item *copy = malloc(sizeof(*copy));
	if (copy)
		*copy = item;
	if (copy && tsearch(copy, &state->trees[tree], compare_items))
		return;
	free(copy);
	state->failure = ENOMEM;
}

static void follow_change(struct state *state, const struct op_log_record *change,
			  struct place place)
{
	struct item *code = starting_at(state, CODE, change->address);

	if (change->type == OP_RECORD_THREAD_NAME) {
		put_in(state, THREADS, (struct item){ change->task, 1, .record = place });
	} else if (change->type == OP_RECORD_SAMPLING) {
		put_in(state, SAMPLINGS, (struct item){ change->kind, 1, .record = place });
	} else if (code && change->type == OP_RECORD_SCOPES) {
		code->scopes = place;
	} else if (code && change->type == OP_RECORD_UNLOAD) {
		take_out(state, CODE, code);
	} else if (code && change->type == OP_RECORD_MOVE) {
		struct item moved = take_out(state, CODE, code);

		moved.start = change->new_address;
		put_in(state, CODE, moved);
	}
}

static void follow(struct state *state, struct op_record record, uint64_t offset)
{
	struct place place = { offset, record.fields.left };
	struct op_log_record change;
	struct op_method method;
	struct op_code code;

	if (record.type == OP_RECORD_METHOD && op_method_get(record.fields, &method))
		put_in(state, METHODS, (struct item){ method.id, 1, .record = place });
	else if (record.type == OP_RECORD_CODE && op_code_get(record.fields, &code) && code.size)
		put_in(state, code.flags & OP_CODE_CONTAINER ? CONTAINERS : CODE,
		       (struct item){ code.address, code.size, .record = place });
	else if (op_log_record_get(record, &change))
		follow_change(state, &change, place);
}

// Not through a mapping, which would raise SIGBUS if someone had cut the file.
static struct op_cursor fetch(struct state *state, struct op_buffer *into, struct place place)
{
	uint8_t *room = op_buffer_room(into, place.size);

	if (room && op_read_at(state->job->fd, room, place.size, place.offset) == place.size)
		return op_cursor_over(room, place.size);
	state->failure = room ? EIO : ENOMEM;
	return (struct op_cursor){ .failed = true };
}

static void read_segment(struct state *state)
{
	for (uint64_t at = OP_FILE_HEADER_SIZE; at < state->job->size && !state->failure;) {
		struct op_cursor in =
			fetch(state, &state->record, (struct place){ at, OP_CHUNK_HEADER_SIZE });
		struct op_chunk_header header;

		if (in.failed || !op_chunk_header_parse(in.at, &header) ||
		    !op_chunk_is_within_limits(&header)) {
			state->failure = EIO;
			return;
		}
		at += OP_CHUNK_HEADER_SIZE;
		in = fetch(state, &state->record, (struct place){ at, header.stored_size });
		for (struct op_record record; op_record_next(&in, &record);)
			follow(state, record, at + (record.fields.at - state->record.data));
		at += header.stored_size;
	}
}

// The code as it is now, with any move and any later scopes worked in.
static bool fetch_code(struct state *state, const struct item *item, struct op_code *code)
{
	struct op_log_record scopes;

	if (state->failure || !op_code_get(fetch(state, &state->record, item->record), code))
		return false;
	code->address = item->start;
	if (item->scopes.size &&
	    op_log_record_get((struct op_record){ OP_RECORD_SCOPES,
						  fetch(state, &state->scopes, item->scopes) },
			      &scopes)) {
		code->methods = scopes.methods;
		code->scopes = scopes.data;
	}
	return true;
}

static void write_batch(struct state *state, size_t least)
{
	if (!state->failure && state->out.failed)
		state->failure = ENOMEM;
	if (state->failure || state->out.size < least)
		return;
	state->failure = state->job->write(state->job->context, op_buffer_bytes(&state->out));
	op_buffer_clear(&state->out);
}

static void copy_record(struct state *state, enum op_record_type type, struct place place)
{
	if (state->failure)
		return;
	struct op_cursor fields = fetch(state, &state->record, place);
	size_t begin = op_record_begin(&state->out, type);

	op_buffer_add(&state->out, fields.at, fields.left);
	op_record_end(&state->out, begin);
}

static void mark_methods(struct state *state, const struct item *item)
{
	struct op_code code;

	if (!fetch_code(state, item, &code))
		return;
	struct op_cursor ids = op_cursor_over(code.methods.data, code.methods.size);
	while (ids.left) {
		struct item *method = starting_at(state, METHODS, op_cursor_varint(&ids));

		if (method)
			method->needed = true;
	}
}

static void restate_method(struct state *state, const struct item *item)
{
	if (item->needed || item->record.offset >= state->job->methods_from)
		copy_record(state, OP_RECORD_METHOD, item->record);
}

static void restate_code(struct state *state, const struct item *item)
{
	struct op_code code;

	if (fetch_code(state, item, &code))
		op_code_put(&state->out, &code);
}

static void restate_thread(struct state *state, const struct item *item)
{
	if (!syscall(SYS_tgkill, getpid(), (pid_t)item->start, 0))
		copy_record(state, OP_RECORD_THREAD_NAME, item->record);
}

static void restate_sampling(struct state *state, const struct item *item)
{
	copy_record(state, OP_RECORD_SAMPLING, item->record);
}

struct walk {
	struct state *state;
	void (*visit)(struct state *state, const struct item *item);
};

static void visit_node(const void *node, VISIT order, void *argument)
{
	const struct walk *walk = argument;

	if (order != postorder && order != leaf)
		return;
	walk->visit(walk->state, *(struct item *const *)node);
	write_batch(walk->state, BATCH_SIZE);
}

int op_log_restate(const struct op_log_restatement *job)
{
	struct state state = { .job = job };

	read_segment(&state);
	twalk_r(state.trees[CONTAINERS], visit_node, &(struct walk){ &state, mark_methods });
	twalk_r(state.trees[CODE], visit_node, &(struct walk){ &state, mark_methods });
	twalk_r(state.trees[METHODS], visit_node, &(struct walk){ &state, restate_method });
	twalk_r(state.trees[CONTAINERS], visit_node, &(struct walk){ &state, restate_code });
	twalk_r(state.trees[CODE], visit_node, &(struct walk){ &state, restate_code });
	twalk_r(state.trees[THREADS], visit_node, &(struct walk){ &state, restate_thread });
	twalk_r(state.trees[SAMPLINGS], visit_node, &(struct walk){ &state, restate_sampling });
	write_batch(&state, 1);
	for (int tree = 0; tree < TREE_COUNT; tree++)
		tdestroy(state.trees[tree], free);
	op_buffer_cleanup(&state.record);
	op_buffer_cleanup(&state.scopes);
	op_buffer_cleanup(&state.out);
	return state.failure;
}
