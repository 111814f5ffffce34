#include "pp/import/perf_sample.h"

#include <inttypes.h>

#include "libop/base/text.h"
#include "pp/model/build.h"

#define KERNEL_START UINT64_C(0xffff000000000000)

static uint32_t levels_of(const char *modifiers)
{
	return (strchr(modifiers, 'u') ? OP_EVENT_USER : 0) |
	       (strchr(modifiers, 'k') ? OP_EVENT_KERNEL : 0);
}

// Removes modifiers, as in "cycles:ppu", and gives the privilege levels that they leave.
static uint32_t take_modifiers(char *name)
{
	char *colon = strrchr(name, ':');
	uint32_t levels = 0;

	if (colon && !colon[1 + strspn(colon + 1, "ukhpPGHSDIWeb")]) {
		levels = levels_of(colon);
		*colon = '\0';
	}
	// Terms that set the rate, as in "cpu-clock/period=1000/u", do not make it another event.
	char *terms = strchr(name, '/');
	if (terms && (op_after_prefix(terms, "/period=") || op_after_prefix(terms, "/freq="))) {
		const char *modifiers = strrchr(terms, '/');

		levels |= levels_of(modifiers == terms ? "" : modifiers);
		*terms = '\0';
	}
	return levels ? levels : OP_EVENT_USER | OP_EVENT_KERNEL;
}

static uint32_t add_event(struct op_profile *profile, const struct op_perf_header *header)
{
	op_auto_free char *name = op_strdup(*header->event ? header->event : "samples");
	struct op_event_info event = { .name = name,
				       .description = "imported from perf",
				       .flags = take_modifiers(name) | OP_EVENT_SAMPLED,
				       .unit_mask_text = "" };

	if (header->has_period &&
	    (op_after_prefix(name, "cpu-clock") || op_after_prefix(name, "task-clock")))
		event.unit = OP_UNIT_NANOSECONDS;
	return op_profile_add_event(profile, &event, 0);
}

// A main thread with a new name has most likely run exec, so it starts another process.
static uint32_t add_process(struct op_perf_builder *builder, const struct op_perf_header *header)
{
	struct op_profile *profile = builder->profile;
	const char *comm = op_profile_string(profile, header->comm);
	// Where there are no ids, only the name tells processes apart.
	uint64_t key = header->pid ? header->pid : (uintptr_t)comm | UINT64_C(1) << 63;
	uint64_t known = op_map_get(&builder->processes, key);
	uint32_t process = known >> 32;
	bool main_seen = (uint32_t)known;
	bool is_main = header->tid == header->pid;
	struct op_process_info info = profile->processes.items[process].info;
	bool is_new = !process || (is_main && main_seen && !op_equal(info.comm, comm));

	if (is_new) {
		info.id.tgid = header->pid;
		info.id.execs =
			header->pid ? info.id.execs + (process != 0) : profile->processes.count - 1;
		process = op_profile_add_process(profile, "", &info.id);
	}
	if (is_new || (is_main && !main_seen)) {
		info.comm = comm;
		op_profile_describe_process(profile, process, &info);
		op_map_put(&builder->processes, key, op_pair(process, is_main));
	}
	return process;
}

struct op_error *op_perf_begin_sample(struct op_perf_builder *builder,
				      const struct op_perf_header *header)
{
	struct op_profile *profile = builder->profile;
	struct op_thread_info thread = { .tid = header->tid, .name = header->comm };
	uint32_t event = add_event(profile, header);
	uint64_t weight = header->has_period ? header->period : 1;

	op_vector_extend(&builder->totals, event + 1);
	struct op_perf_event_total *total = &builder->totals.items[event];
	total->period = !total->weight || total->period == weight ? weight : 0;
	profile->events.items[event].info.period = total->period;
	if (__builtin_add_overflow(total->weight, weight, &total->weight))
		return op_error_new("the periods add up to more than 64 bits hold");
	builder->context = (struct op_profile_context){
		.event = event,
		.thread = op_profile_add_thread(profile, add_process(builder, header), &thread),
		.cpu = header->cpu,
	};
	builder->sample =
		(struct op_profile_sample){ .time = header->time, .weight = weight, .count = 1 };
	builder->open = true;
	return NULL;
}

static bool is_known(const char *name)
{
	return *name && !op_equal(name, "[unknown]");
}

static uint32_t add_function(struct op_profile *profile, const struct op_perf_frame *frame,
			     const char *path)
{
	struct op_image_info info = { .kind = OP_IMAGE_SYNTHETIC,
				      .path = is_known(path) ? path : "[imported]" };
	uint32_t image = op_profile_add_image(profile, &info);

	if (is_known(frame->symbol))
		return op_profile_add_function(profile, image, OP_NAMED, frame->symbol);
	if (is_known(path))
		return op_profile_add_function(profile, image, OP_NAMED_BY_IMAGE, path);
	op_auto_free char *name = op_format("0x%" PRIx64, frame->address);
	return op_profile_add_function(profile, image, OP_NAMED_BY_ADDRESS, name);
}

// `frames` is a function's frame, last, and those that are inlined into it.
static uint32_t add_location(struct op_profile *profile, const struct op_perf_frame *frames,
			     size_t count)
{
	const struct op_perf_frame *outer = &frames[count - 1];
	struct op_profile_symbol symbol = { .file = "" };
	struct op_profile_location location = { 0 };

	if (*outer->symbol && !is_known(outer->symbol) && !is_known(outer->image))
		return op_profile_add_marker(profile, OP_MARKER_UNKNOWN);
	symbol.function = add_function(profile, outer, outer->image);
	symbol.origin = outer->address >= KERNEL_START ? OP_ORIGIN_KERNEL : OP_ORIGIN_NATIVE;
	location.symbol = op_profile_add_symbol(profile, &symbol);
	if (count == 1 && !outer->line)
		return op_profile_add_entry(profile, location.symbol);
	while (count--) {
		struct op_profile_line line = {
			.function = add_function(profile, &frames[count], outer->image),
			.caller = location.line,
			.file = frames[count].file,
			.line = frames[count].line,
		};

		location.line = op_profile_add_line(profile, &line);
	}
	return op_profile_add_location(profile, location);
}

static uint32_t add_stack(struct op_profile *profile, const struct op_perf_frame *frames,
			  size_t end)
{
	uint32_t node = 0;

	if (!end)
		return op_profile_add_node(profile, 0,
					   op_profile_add_marker(profile, OP_MARKER_NO_STACK));
	while (end) {
		size_t start = end - 1;

		// Perf also calls a function inlined when its symbol has another name. Then no
		// frame at the same address follows, and it stands for itself.
		while (start && frames[start - 1].inlined &&
		       frames[start - 1].address == frames[start].address)
			start--;
		node = op_profile_add_node(profile, node,
					   add_location(profile, frames + start, end - start));
		end = start;
	}
	return node;
}

void op_perf_end_sample(struct op_perf_builder *builder, bool has_chain)
{
	struct op_profile *profile = builder->profile;

	if (!builder->open)
		return;
	if (has_chain)
		profile->events.items[builder->context.event].info.flags |= OP_EVENT_STACKS;
	builder->context.end = has_chain ? OP_END_UNCHECKED : OP_END_LEAF_ONLY;
	builder->sample.context = op_profile_add_context(profile, builder->context);
	builder->sample.node = add_stack(profile, builder->frames.items, builder->frames.count);
	op_profile_add_samples(profile, &builder->sample, 1);
	builder->frames.count = 0;
	builder->open = false;
}

void op_perf_builder_cleanup(struct op_perf_builder *builder)
{
	op_map_cleanup(&builder->processes);
	op_vector_cleanup(&builder->totals);
	op_vector_cleanup(&builder->frames);
}
