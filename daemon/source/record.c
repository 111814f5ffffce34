#include "daemon/source/record.h"

#include <sys/sysmacros.h>

#include "libop/base/alloc.h"

enum { IDENTITY_SIZE = 24, BUILD_ID_ROOM = 20 };

// The kernel gives -1 for a task that has been reaped.
static uint32_t take_task_id(struct op_cursor *in)
{
	uint32_t id = op_cursor_u32(in);

	return id == UINT32_MAX ? 0 : id;
}

static void take_task(struct op_cursor *in, struct op_trace *trace)
{
	trace->tgid = take_task_id(in);
	trace->tid = take_task_id(in);
}

static const uint64_t *take_words(struct op_cursor *in, uint64_t count)
{
	if (count > in->left / sizeof(uint64_t))
		op_cursor_fail(in);
	return (const void *)op_cursor_take(in, count * sizeof(uint64_t)).data;
}

// A marker says whose addresses follow it. Those of a guest or a hypervisor are left out.
static void take_chain(struct op_cursor *in, struct op_trace_sample *sample)
{
	uint64_t count = op_cursor_u64(in);
	const uint64_t *words = take_words(in, count);

	for (uint64_t at = 0; at < count && !in->failed;) {
		uint64_t marker = words[at++];
		uint64_t first = at;

		while (at < count && words[at] < (uint64_t)PERF_CONTEXT_MAX)
			at++;
		if (marker == (uint64_t)PERF_CONTEXT_KERNEL) {
			sample->kernel_chain = words + first;
			sample->kernel_depth = at - first;
		} else if (marker == (uint64_t)PERF_CONTEXT_USER) {
			sample->user_chain = words + first;
			sample->user_depth = at - first;
		}
	}
}

static void take_registers(struct op_cursor *in, uint32_t count, struct op_trace_sample *sample)
{
	uint64_t abi = op_cursor_u64(in);

	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	sample->abi = abi == PERF_SAMPLE_REGS_ABI_32 ? OP_ABI_32 : OP_ABI_64;
	sample->registers = take_words(in, count);
}

static void take_stack(struct op_cursor *in, struct op_trace_sample *sample)
{
	struct op_bytes copy = op_cursor_take(in, op_cursor_u64(in));
	uint64_t valid = copy.size ? op_cursor_u64(in) : 0;

	if (valid > copy.size)
		op_cursor_fail(in);
	else
		sample->stack = (struct op_bytes){ copy.data, valid };
}

static void take_sample(struct op_cursor *in, uint16_t misc, const struct op_sample_layout *layout,
			struct op_trace *trace)
{
	struct op_trace_sample *sample = &trace->sample;
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

	trace->type = OP_TRACE_SAMPLE;
	sample->event = layout->event;
	sample->ip = op_cursor_u64(in);
	sample->in_kernel = mode != PERF_RECORD_MISC_USER;
	// A guest's address would be given the name of whatever the host has there.
	if (sample->in_kernel && mode != PERF_RECORD_MISC_KERNEL)
		sample->ip = 0;
	take_task(in, trace);
	trace->time = op_cursor_u64(in);
	sample->period = layout->period ? layout->period : op_cursor_u64(in);
	if (layout->has_chain)
		take_chain(in, sample);
	if (layout->register_count)
		take_registers(in, layout->register_count, sample);
	if (layout->has_stack)
		take_stack(in, sample);
	if (layout->has_cgroup)
		sample->cgroup = op_cursor_u64(in);
}

static void take_mapping(struct op_cursor *in, uint16_t misc, struct op_mapping *mapping)
{
	mapping->start = op_cursor_u64(in);
	mapping->size = op_cursor_u64(in);
	mapping->offset = op_cursor_u64(in);
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t size = op_cursor_u32(in); // and three reserved bytes

		mapping->build_id = op_cursor_take(in, BUILD_ID_ROOM);
		mapping->build_id.size = OP_MIN(mapping->build_id.size, size);
	} else {
		uint32_t device_major = op_cursor_u32(in);
		uint32_t device_minor = op_cursor_u32(in);

		mapping->device = makedev(device_major, device_minor);
		mapping->inode = op_cursor_u64(in);
		op_cursor_u64(in); // the inode's generation
	}
	op_cursor_u64(in); // protection and flags
	mapping->path = op_cursor_string(in);
}

static void take_fork_or_exit(struct op_cursor *in, struct op_trace *trace)
{
	trace->tgid = take_task_id(in);
	trace->fork.parent_tgid = take_task_id(in);
	trace->tid = take_task_id(in);
	trace->fork.parent_tid = take_task_id(in);
}

static void take_kernel_symbol(struct op_cursor *in, struct op_trace_kernel_symbol *symbol)
{
	symbol->address = op_cursor_u64(in);
	symbol->size = op_cursor_u32(in);
	op_cursor_u16(in); // its kind
	symbol->removed = op_cursor_u16(in) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	symbol->name = op_cursor_string(in);
}

static bool take_body(struct op_cursor *in, uint32_t type, uint16_t misc, struct op_trace *trace)
{
	switch (type) {
	case PERF_RECORD_MMAP2:
		trace->type = OP_TRACE_MAPPING;
		take_task(in, trace);
		take_mapping(in, misc, &trace->mapping);
		break;
	case PERF_RECORD_COMM:
		trace->type = misc & PERF_RECORD_MISC_COMM_EXEC ? OP_TRACE_EXEC : OP_TRACE_COMM;
		take_task(in, trace);
		trace->comm = op_cursor_string(in);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		trace->type = type == PERF_RECORD_FORK ? OP_TRACE_FORK : OP_TRACE_EXIT;
		take_fork_or_exit(in, trace);
		break;
	case PERF_RECORD_KSYMBOL:
		trace->type = OP_TRACE_KERNEL_SYMBOL;
		take_kernel_symbol(in, &trace->kernel_symbol);
		break;
	case PERF_RECORD_CGROUP:
		trace->type = OP_TRACE_CGROUP;
		trace->cgroup.id = op_cursor_u64(in);
		trace->cgroup.path = op_cursor_string(in);
		break;
	case PERF_RECORD_LOST:
		trace->type = OP_TRACE_LOST_RECORDS;
		op_cursor_u64(in); // the event's id
		trace->lost = op_cursor_u64(in);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		trace->type = OP_TRACE_SWITCH;
		trace->how = !(misc & PERF_RECORD_MISC_SWITCH_OUT)	? OP_SWITCH_IN :
			     misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? OP_SWITCH_PREEMPTED :
									  OP_SWITCH_BLOCKED;
		break;
	case PERF_RECORD_THROTTLE:
		trace->type = OP_TRACE_THROTTLE;
		break;
	default:
		return false;
	}
	return !in->failed;
}

bool op_perf_record_parse(struct op_bytes bytes, op_layout_finder *find_layout, const void *context,
			  struct op_perf_record *record)
{
	struct op_cursor in = op_cursor_over(bytes.data, bytes.size);
	uint32_t type = op_cursor_u32(&in);
	uint16_t misc = op_cursor_u16(&in);

	if (op_cursor_u16(&in) != bytes.size || in.left < IDENTITY_SIZE)
		return false;
	memset(record, 0, sizeof(*record));
	if (type == PERF_RECORD_SAMPLE) {
		record->id = op_cursor_u64(&in);
		const struct op_sample_layout *layout = find_layout(record->id, context);

		if (!layout)
			return false;
		take_sample(&in, misc, layout, &record->trace);
		record->writer_tid = record->trace.tid;
		return !in.failed;
	}
	struct op_cursor body = op_cursor_split(&in, in.left - IDENTITY_SIZE);

	take_task(&in, &record->trace);
	record->writer_tid = record->trace.tid;
	record->trace.time = op_cursor_u64(&in);
	record->id = op_cursor_u64(&in);
	return take_body(&body, type, misc, &record->trace);
}
