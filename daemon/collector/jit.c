#include "daemon/collector/jit.h"

#include "daemon/collector/budget.h"
#include <errno.h>

#include "daemon/collector/jvm_events.h"
#include "libop/base/clock.h"
#include "libop/jit/log_reader.h"

enum { ENDED_CODE_LIMIT = 4096, UNOWNED_LIMIT = 1 << 18 };
// Code that is reported later than this after a sample is not what the sample ran.
#define LATEST_CLAIM (5 * OP_SECOND)

struct followed {
	struct op_code_source *source;
	uint64_t key;
	char *log;
	struct op_map methods; // the source's ids to the code file's
	uint64_t exiting; // since when its writer waits for us, or 0
	uint64_t continued; // when its writer moved on to a segment that we have to find, or 0
	uint64_t replaced; // when we began to follow a later segment, or 0
	bool exited;
	bool damage_told;
};

struct op_jit {
	struct op_collector_context *context;
	struct op_process *process;
	struct op_code_table *table;
	OP_VECTOR(struct followed) sources;
	uint64_t round;
	uint64_t epoch;
	struct op_ranges unowned; // single addresses, with the time of their first sample
	struct op_buffer bytes; // of the last code that was read from the process
	bool claiming;
	bool doubt_told;
	bool lag_told;
	bool safepoints_told;
};

static struct followed *followed_of(struct op_jit *jit, const struct op_code_source *source)
{
	struct followed *followed = jit->sources.items;

	while (followed->source != source)
		followed++;
	return followed;
}

// The method's id in the code file, or 0 if the source does not have it.
static uint64_t copy_method(struct op_jit *jit, struct followed *followed, uint64_t id)
{
	uint64_t copied = op_map_get(&followed->methods, id);
	struct op_method method;

	if (!followed->source->type->method)
		return id;
	if (copied || !followed->source->type->method(followed->source, id, &method))
		return copied;
	op_output_add_method(jit->process, &method);
	op_map_put(&followed->methods, id, method.id);
	return method.id;
}

// A log may name any address, but only executable anonymous memory is ever copied.
static struct op_bytes fetch_bytes(struct op_jit *jit, const struct op_code *code)
{
	const struct op_process *process = jit->process;

	if (process->ended || code->size > OP_CODE_SIZE_LIMIT)
		return (struct op_bytes){ 0 };
	for (uint64_t at = code->address; at < code->address + code->size;) {
		const struct op_range *range = op_ranges_find(&process->mappings, at);

		if (!range || op_mapped_of(range)->image->info.kind != OP_IMAGE_ANONYMOUS)
			return (struct op_bytes){ 0 };
		at = range->end;
	}
	uint8_t *room = op_buffer_room(&jit->bytes, code->size);
	if (!room ||
	    !op_proc_read_memory((pid_t)process->running_tid, code->address, room, code->size))
		return (struct op_bytes){ 0 };
	return (struct op_bytes){ room, code->size };
}

static void copy_code(void *context, struct op_code_source *source, struct op_code *code)
{
	struct op_jit *jit = context;
	struct followed *followed = followed_of(jit, source);
	struct op_cursor ids = op_cursor_over(code->methods.data, code->methods.size);
	op_auto(op_buffer) struct op_buffer methods = { 0 };
	struct op_code copy = *code;

	while (ids.left)
		op_buffer_varint(&methods, copy_method(jit, followed, op_cursor_varint(&ids)));
	if (source->omits_bytes)
		copy.bytes = code->bytes = fetch_bytes(jit, code);
	copy.methods = op_buffer_bytes(&methods);
	copy.flags = (copy.flags & ~OP_CODE_LATE) | (jit->claiming ? OP_CODE_LATE : 0);
	op_output_add_code(jit->process, &copy);
	code->id = copy.id;
	if (code->flags & OP_CODE_SAFEPOINTS_ONLY && !jit->safepoints_told) {
		jit->safepoints_told = true;
		op_slice_notice(
			&jit->context->slice, jit->process->id.tgid, "jvm-safepoints",
			op_error_new(
				"process %u is a JVM that kept debug data at safepoints only, so "
				"its lines and inlined methods are approximate; start it with the "
				"agent, or with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints",
				jit->process->id.tgid));
	}
	if (code->flags & OP_CODE_UNCERTAIN && !jit->doubt_told) {
		jit->doubt_told = true;
		op_slice_notice(
			&jit->context->slice, jit->process->id.tgid, "jit-reuse",
			op_error_new("process %u reused code addresses, and its JIT log does "
				     "not say exactly when: some samples may have the name "
				     "of the code before or after theirs",
				     jit->process->id.tgid));
	}
}

static void claim_unowned(void *context, const struct op_code_event *event)
{
	struct op_jit *jit = context;
	uint64_t end = event->address + event->size;
	bool timeless = !event->time || event->flags & OP_CODE_REPLAYED;
	bool found = false;
	bool all_recent = true;

	for (struct op_range *range;
	     (range = op_ranges_overlap(&jit->unowned, event->address, end));) {
		found = true;
		all_recent &= timeless || event->time < range->value + LATEST_CLAIM;
		op_ranges_remove(&jit->unowned, range->start);
	}
	if (!found || !all_recent)
		return;
	jit->claiming = true;
	op_code_table_find(jit->table, event->address);
	jit->claiming = false;
}

struct method_origin {
	struct op_jit *jit;
	struct followed *followed;
};

static uint64_t copy_sampled_method(void *context, uint64_t id)
{
	const struct method_origin *origin = context;

	return copy_method(origin->jit, origin->followed, id);
}

static void pass_on_sampling(struct op_jit *jit, struct op_code_source *source,
			     const struct op_code_event *event)
{
	struct method_origin origin = { jit, followed_of(jit, source) };
	struct op_log_record record;

	if (!source->type->sampling(source, event->cookie, &record))
		return;
	record.time = event->time;
	op_jvm_events_handle(jit->context, jit->process, &record,
			     (struct op_method_copier){ copy_sampled_method, &origin });
}

static void hear(void *context, struct op_code_source *source, const struct op_code_event *event)
{
	struct op_jit *jit = context;
	struct op_thread *thread = event->type == OP_CODE_THREAD_NAMED ?
					   op_process_inner_thread(jit->process, event->tid) :
					   NULL;

	if (event->type == OP_CODE_SAMPLING)
		pass_on_sampling(jit, source, event);
	if (event->type == OP_CODE_EXITING) {
		followed_of(jit, source)->exiting = OP_MIN(event->time, op_now());
		followed_of(jit, source)->exited = true;
	}
	if (event->type == OP_CODE_CONTINUED)
		followed_of(jit, source)->continued = event->time;
	// Its log is full, or its agent was told to stop, and the process runs on.
	if (event->type == OP_CODE_CLOSED && !followed_of(jit, source)->exited)
		source->omits_unloads = true;
	if (thread && event->time >= thread->start) {
		free(thread->name);
		thread->name = op_strdup(event->text);
		op_output_rename(&jit->context->outputs, jit->process, thread);
	}
}

struct op_jit *op_jit_of(struct op_collector_context *context, struct op_process *process)
{
	static const struct op_code_listener listener = { copy_code, claim_unowned, hear };

	if (!process->jit) {
		process->jit = op_new(struct op_jit);
		*process->jit = (struct op_jit){ .context = context, .process = process };
		process->jit->table = op_code_table_new(&listener, process->jit,
							op_budget_code_burst(context->options));
	}
	return process->jit;
}

static void link_segments(struct op_jit *jit, struct followed *added)
{
	op_vector_each(other, &jit->sources) {
		if (!added->log || !other->log)
			continue;
		if (!other->replaced && op_log_is_continued_by(other->log, added->log))
			other->replaced = op_now();
		if (op_log_is_continued_by(added->log, other->log))
			added->replaced = op_now();
	}
}

void op_jit_add_source(struct op_jit *jit, struct op_code_source *source, uint64_t key,
		       const char *log)
{
	if (op_code_table_add_source(jit->table, source, source->clock_offset)) {
		op_vector_push(&jit->sources,
			       (struct followed){ .source = source,
						  .key = key,
						  .log = log ? op_strdup(log) : NULL });
		link_segments(jit, &op_vector_last(&jit->sources));
		return;
	}
	op_code_source_free(source);
	op_slice_notice(&jit->context->slice, jit->process->id.tgid, "jit-log",
			op_error_new("process %u has more than %d JIT logs; the rest are ignored",
				     jit->process->id.tgid, OP_CODE_SOURCE_LIMIT));
}

void op_jit_inherit(struct op_process *child, const struct op_jit *parent)
{
	// The nearest ancestors' come last, and half of the places are left for the child's own.
	size_t count = parent->sources.count;

	for (size_t i = count - OP_MIN(count, OP_CODE_SOURCE_LIMIT / 2); i < count; i++) {
		struct op_code_source *source = parent->sources.items[i].source;
		struct op_code_source *copy =
			source->type->inherit ?
				source->type->inherit(source,
						      child->id.start + source->clock_offset) :
				NULL;

		// Under no key, because a child that goes on writing the file must follow it
		// itself.
		if (copy)
			op_jit_add_source(op_jit_of(parent->context, child), copy, 0, NULL);
	}
}

struct op_code_source *op_jit_source(const struct op_jit *jit, uint64_t key)
{
	op_vector_each(followed, &jit->sources)
		if (followed->key == key)
			return followed->source;
	return NULL;
}

size_t op_jit_source_count(const struct op_jit *jit)
{
	size_t count = 0;

	op_vector_each(followed, &jit->sources)
		count += !followed->source->omits_unloads && !followed->source->inherited;
	return count;
}

size_t op_jit_held_sources(const struct op_jit *jit)
{
	return jit->sources.count;
}

size_t op_jit_held_code(const struct op_jit *jit)
{
	size_t indexed = 0;

	op_vector_each(followed, &jit->sources)
		indexed += followed->source->indexed;
	// An honest log has about two entries for each piece of code.
	return OP_MAX(op_code_table_size(jit->table), indexed / 2) + jit->unowned.count;
}

bool op_jit_has_open_log(const struct op_jit *jit)
{
	op_vector_each(followed, &jit->sources)
		if (followed->log && !followed->source->secondary &&
		    !followed->source->omits_unloads)
			return true;
	return false;
}

bool op_jit_misses_segment(struct op_jit *jit, uint64_t time)
{
	op_vector_each(followed, &jit->sources) {
		if (followed->continued && followed->continued < time && !followed->replaced &&
		    !followed->source->omits_unloads) {
			followed->source->omits_unloads = true;
			return true;
		}
	}
	return false;
}

bool op_jit_is_all_inherited(const struct op_jit *jit)
{
	return jit->sources.count && op_vector_last(&jit->sources).source->inherited;
}

void op_jit_load(struct op_jit *jit, const struct op_code_source *source, uint64_t address,
		 uint32_t size)
{
	op_code_table_load(jit->table, source, address, size);
}

void op_jit_end(struct op_jit *jit, const struct op_live_code *live)
{
	op_code_table_end(jit->table, live);
}

static void stop_following(struct op_collector_context *context, struct followed *followed)
{
	op_code_source_free(followed->source);
	if (followed->log && context->options->remove_logs && context->log_dir &&
	    !(followed->replaced && op_log_dir_remove_segment(context->log_dir, followed->log)))
		op_spent_logs_add(&context->spent_logs, context->log_dir, followed->log);
	op_map_cleanup(&followed->methods);
	free(followed->log);
}

void op_jit_free(struct op_jit *jit)
{
	if (!jit)
		return;
	op_code_table_free(jit->table);
	op_vector_each(followed, &jit->sources)
		stop_following(jit->context, followed);
	op_vector_cleanup(&jit->sources);
	op_ranges_cleanup(&jit->unowned);
	op_buffer_cleanup(&jit->bytes);
	free(jit);
}

void op_jit_advance(struct op_jit *jit, uint64_t time)
{
	if (jit->round != jit->context->round) {
		op_code_table_refresh(jit->table);
		jit->epoch += op_jit_source_count(jit) < jit->sources.count;
	}
	jit->round = jit->context->round;
	op_code_table_advance(jit->table, time);
}

const struct op_live_code *op_jit_find(struct op_jit *jit, uint64_t address)
{
	return op_code_table_find(jit->table, address);
}

void op_jit_note_unowned(struct op_jit *jit, uint64_t address, uint64_t time)
{
	if (jit->unowned.count < UNOWNED_LIMIT && !op_ranges_find(&jit->unowned, address))
		op_ranges_insert(&jit->unowned, (struct op_range){ address, address + 1, time });
}

uint64_t op_jit_epoch(const struct op_jit *jit)
{
	return 1 + jit->epoch + op_code_table_ended(jit->table);
}

bool op_jit_wants_to_forget(const struct op_jit *jit)
{
	return op_code_table_ended(jit->table) > ENDED_CODE_LIMIT;
}

// Once when it is first seen, and with `last` again if there is more to say by then.
static void tell_damage(struct op_jit *jit, struct followed *followed, bool last)
{
	struct op_code_source *source = followed->source;
	struct op_error *damage =
		followed->damage_told && !last ? NULL : source->type->damage(source);

	if (damage && damage->code == EAGAIN && !jit->process->ended)
		op_error_free(op_take(&damage));
	followed->damage_told |= damage != NULL;
	op_slice_notice(&jit->context->slice, jit->process->id.tgid, "jit-log", damage);
}

void op_jit_forget(struct op_jit *jit, bool all)
{
	jit->epoch = op_jit_epoch(jit);
	op_code_table_untouch(jit->table, all);
	if (!all)
		return;
	jit->lag_told = false;
	op_ranges_cleanup(&jit->unowned);
	op_vector_each(followed, &jit->sources) {
		op_map_cleanup(&followed->methods);
		tell_damage(jit, followed, true);
	}
}

// By then the later segment has restated all the code that still lives.
static void drop_replaced(struct op_jit *jit, uint64_t handled)
{
	size_t kept = 0;

	op_vector_each(followed, &jit->sources) {
		if (followed->replaced && followed->replaced < handled) {
			op_code_table_remove_source(jit->table, followed->source);
			stop_following(jit->context, followed);
		} else {
			jit->sources.items[kept++] = *followed;
		}
	}
	jit->sources.count = kept;
}

static void tell_of_lag(struct op_jit *jit)
{
	if (jit->lag_told || !op_code_table_is_behind(jit->table))
		return;
	jit->lag_told = true;
	op_slice_notice(&jit->context->slice, jit->process->id.tgid, "jit-log",
			op_error_new("process %u logs more than %d changes of code a second; its "
				     "samples may lack names until its log has been read",
				     jit->process->id.tgid, OP_CODE_EVENT_RATE));
}

bool op_jit_attend(struct op_jit *jit, uint64_t handled)
{
	bool waits = false;

	op_jit_advance(jit, handled);
	op_code_table_read_ahead(jit->table);
	tell_of_lag(jit);
	if (op_code_table_overflowed(jit->table))
		op_slice_notice(
			&jit->context->slice, jit->process->id.tgid, "jit-log",
			op_error_new("process %u has more than %d pieces of generated code; "
				     "the rest are not named",
				     jit->process->id.tgid, OP_LIVE_CODE_LIMIT));
	op_vector_each(followed, &jit->sources) {
		struct op_code_source *source = followed->source;

		tell_damage(jit, followed, jit->process->ended);
		if (followed->exiting && followed->exiting <= handled) {
			followed->exiting = 0;
			if (source->type->release)
				source->type->release(source);
		}
		waits |= followed->exiting != 0;
	}
	drop_replaced(jit, handled);
	return waits;
}
