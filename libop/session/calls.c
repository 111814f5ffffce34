#include "libop/session/calls.h"

static void put_site(struct op_buffer *out, const struct op_call_site *site)
{
	op_buffer_varint(out, site->image);
	op_buffer_varint(out, site->offset);
}

static void get_site(struct op_cursor *fields, struct op_call_site *site)
{
	site->image = op_cursor_varint32(fields);
	site->offset = op_cursor_varint(fields);
}

static void put_durations(struct op_buffer *out, const struct op_durations *durations)
{
	op_buffer_varint(out, durations->count);
	op_buffer_varint(out, durations->count ? durations->min : 0);
	op_buffer_varint(out, durations->count ? durations->max : 0);
	op_buffer_varint(out, durations->sum);
}

static void get_durations(struct op_cursor *fields, struct op_durations *durations)
{
	durations->count = op_cursor_varint(fields);
	durations->min = op_cursor_varint(fields);
	durations->max = op_cursor_varint(fields);
	durations->sum = op_cursor_varint(fields);
}

void op_call_dump_put(struct op_buffer *out, const struct op_call_dump *dump)
{
	size_t record = op_record_begin(out, OP_RECORD_CALL_DUMP);

	op_buffer_varint(out, dump->tally);
	op_buffer_varint(out, dump->serial);
	op_buffer_varint(out, dump->process.id.tgid);
	op_buffer_varint(out, dump->process.id.start);
	op_buffer_varint(out, dump->process.id.execs);
	op_buffer_varint(out, dump->process.parent);
	op_buffer_varint(out, dump->process.executable);
	op_buffer_string(out, dump->process.comm);
	op_buffer_string(out, dump->process.command);
	op_buffer_string(out, dump->process.cgroup);
	op_buffer_string(out, dump->clock);
	op_buffer_varint(out, dump->hook_cost);
	op_record_end(out, record);
}

bool op_call_dump_get(struct op_cursor fields, struct op_call_dump *dump)
{
	dump->tally = op_cursor_varint(&fields);
	dump->serial = op_cursor_varint(&fields);
	dump->process.id.tgid = op_cursor_varint32(&fields);
	dump->process.id.start = op_cursor_varint(&fields);
	dump->process.id.execs = op_cursor_varint32(&fields);
	dump->process.parent = op_cursor_varint32(&fields);
	dump->process.executable = op_cursor_varint32(&fields);
	dump->process.comm = op_cursor_string(&fields);
	dump->process.command = op_cursor_string(&fields);
	dump->process.cgroup = op_cursor_string(&fields);
	dump->clock = op_cursor_string(&fields);
	dump->hook_cost = op_cursor_varint(&fields);
	return !fields.failed;
}

void op_call_function_put(struct op_buffer *out, const struct op_call_function *function)
{
	size_t record = op_record_begin(out, OP_RECORD_CALL_FUNCTION);

	put_site(out, &function->site);
	op_buffer_varint(out, function->totals.entered);
	op_buffer_varint(out, function->totals.calls_made);
	put_durations(out, &function->totals.total);
	put_durations(out, &function->totals.self);
	op_record_end(out, record);
}

bool op_call_function_get(struct op_cursor fields, struct op_call_function *function)
{
	get_site(&fields, &function->site);
	function->totals.entered = op_cursor_varint(&fields);
	function->totals.calls_made = op_cursor_varint(&fields);
	get_durations(&fields, &function->totals.total);
	get_durations(&fields, &function->totals.self);
	return !fields.failed;
}

void op_call_arc_put(struct op_buffer *out, const struct op_call_arc *arc)
{
	size_t record = op_record_begin(out, OP_RECORD_CALL_ARC);

	put_site(out, &arc->caller);
	put_site(out, &arc->callee);
	op_buffer_varint(out, arc->count);
	op_record_end(out, record);
}

bool op_call_arc_get(struct op_cursor fields, struct op_call_arc *arc)
{
	get_site(&fields, &arc->caller);
	get_site(&fields, &arc->callee);
	arc->count = op_cursor_varint(&fields);
	return !fields.failed;
}

void op_call_thread_put(struct op_buffer *out, const struct op_call_thread *thread)
{
	size_t record = op_record_begin(out, OP_RECORD_CALL_THREAD);

	op_buffer_varint(out, thread->tid);
	op_buffer_varint(out, thread->start);
	op_buffer_string(out, thread->name);
	op_buffer_varint(out, thread->state);
	op_buffer_varint(out, thread->calls);
	op_buffer_varint(out, thread->deepest_stack);
	op_buffer_varint(out, thread->overflows);
	op_buffer_varint(out, thread->rejected);
	op_buffer_varint(out, thread->unwinds);
	op_buffer_varint(out, thread->profiled_time);
	op_buffer_varint(out, thread->overhead_time);
	op_buffer_varint(out, thread->sleep_time);
	op_record_end(out, record);
}

bool op_call_thread_get(struct op_cursor fields, struct op_call_thread *thread)
{
	thread->tid = op_cursor_varint32(&fields);
	thread->start = op_cursor_varint(&fields);
	thread->name = op_cursor_string(&fields);
	thread->state = op_cursor_bounded(&fields, OP_THREAD_ENDED);
	thread->calls = op_cursor_varint(&fields);
	thread->deepest_stack = op_cursor_varint(&fields);
	thread->overflows = op_cursor_varint(&fields);
	thread->rejected = op_cursor_varint(&fields);
	thread->unwinds = op_cursor_varint(&fields);
	thread->profiled_time = op_cursor_varint(&fields);
	thread->overhead_time = op_cursor_varint(&fields);
	thread->sleep_time = op_cursor_varint(&fields);
	return !fields.failed;
}

void op_call_module_put(struct op_buffer *out, const struct op_call_module *module)
{
	size_t record = op_record_begin(out, OP_RECORD_CALL_MODULE);

	op_buffer_varint(out, module->image);
	op_buffer_varint(out, module->start);
	op_buffer_varint(out, module->end);
	op_buffer_varint(out, module->offset);
	op_buffer_varint(out, module->protection);
	op_buffer_varint(out, module->loaded);
	op_record_end(out, record);
}

bool op_call_module_get(struct op_cursor fields, struct op_call_module *module)
{
	module->image = op_cursor_varint32(&fields);
	module->start = op_cursor_varint(&fields);
	module->end = op_cursor_varint(&fields);
	module->offset = op_cursor_varint(&fields);
	module->protection = op_cursor_varint32(&fields);
	module->loaded = op_cursor_bounded(&fields, 1);
	return !fields.failed && module->start <= module->end;
}

void op_call_limit_put(struct op_buffer *out, const struct op_call_limit *limit)
{
	size_t record = op_record_begin(out, OP_RECORD_CALL_LIMIT);

	op_buffer_string(out, limit->name);
	op_buffer_string(out, limit->setting);
	op_buffer_varint(out, limit->size);
	op_buffer_varint(out, limit->missed);
	op_record_end(out, record);
}

bool op_call_limit_get(struct op_cursor fields, struct op_call_limit *limit)
{
	limit->name = op_cursor_string(&fields);
	limit->setting = op_cursor_string(&fields);
	limit->size = op_cursor_varint(&fields);
	limit->missed = op_cursor_varint(&fields);
	return !fields.failed;
}

size_t op_call_record_sites(const struct op_record *record, struct op_call_site sites[2])
{
	struct op_call_function function;
	struct op_call_arc arc;
	size_t count = 0;

	if (record->type == OP_RECORD_CALL_FUNCTION &&
	    op_call_function_get(record->fields, &function) && function.site.image)
		sites[count++] = function.site;
	if (record->type == OP_RECORD_CALL_ARC && op_call_arc_get(record->fields, &arc)) {
		if (arc.caller.image)
			sites[count++] = arc.caller;
		if (arc.callee.image)
			sites[count++] = arc.callee;
	}
	return count;
}

static void add(uint64_t *sum, uint64_t more)
{
	if (__builtin_add_overflow(*sum, more, sum))
		*sum = UINT64_MAX;
}

static void add_durations(struct op_durations *sum, const struct op_durations *more)
{
	if (more->count && (!sum->count || more->min < sum->min))
		sum->min = more->min;
	if (more->count && (!sum->count || more->max > sum->max))
		sum->max = more->max;
	add(&sum->count, more->count);
	add(&sum->sum, more->sum);
}

void op_call_totals_add(struct op_call_totals *sum, const struct op_call_totals *more)
{
	add(&sum->entered, more->entered);
	add(&sum->calls_made, more->calls_made);
	add_durations(&sum->total, &more->total);
	add_durations(&sum->self, &more->self);
}

const char *op_call_thread_state_name(enum op_call_thread_state state)
{
	static const char *const names[] = { "running", "sleeping", "ended" };

	return names[state];
}
