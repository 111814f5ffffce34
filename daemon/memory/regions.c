#include "daemon/memory/regions.h"

#include "libop/base/file.h"
#include "libop/base/ranges.h"
#include "libop/base/text.h"
#include "libop/proc/usage.h"

enum { LARGEST_GUARD = 1 << 20 };

// A mapping that looks like a stack. It is one if a thread is found on it.
struct stack {
	uint64_t resident;
	uint64_t unasked;
	bool is_main;
	bool in_use;
};

struct survey {
	struct op_intern names;
	op_u64_vector sizes; // by the id of a name
	OP_VECTOR(struct stack) stacks;
	struct op_ranges places; // the values index `stacks`
	uint64_t main_top;
	uint64_t guard_end;
	uint64_t proportional;
	bool has_hotspot;
};

static void survey_cleanup(struct survey *survey)
{
	op_intern_cleanup(&survey->names);
	op_vector_cleanup(&survey->sizes);
	op_vector_cleanup(&survey->stacks);
	op_ranges_cleanup(&survey->places);
}

static void add(struct survey *survey, const char *region, uint64_t size)
{
	if (!size)
		return;
	uint32_t id = op_intern_add(&survey->names, region, strlen(region));
	op_vector_extend(&survey->sizes, id + 1);
	survey->sizes.items[id] += size;
}

static bool is_anonymous(const char *path)
{
	return op_equal(path, OP_ANONYMOUS_PATH) || op_after_prefix(path, "[anon") ||
	       op_after_prefix(path, "/memfd:") || op_after_prefix(path, "/dev/zero");
}

static const char *region_of(const struct op_mapping_usage *usage)
{
	const char *path = usage->mapping.path;

	if (is_anonymous(path))
		return usage->executable ? OP_REGION_JIT : OP_REGION_ANONYMOUS;
	if (op_equal(path, "[heap]"))
		return OP_REGION_HEAP;
	return *path == '/' ? path : OP_REGION_ANONYMOUS;
}

static void visit(void *argument, const struct op_mapping_usage *usage)
{
	const struct op_mapping *mapping = &usage->mapping;
	struct survey *survey = argument;
	uint64_t end = mapping->start + mapping->size;
	bool is_main = op_equal(mapping->path, "[stack]");
	bool guarded = survey->guard_end == mapping->start && usage->accessible &&
		       !usage->executable && is_anonymous(mapping->path);

	survey->proportional += usage->proportional;
	survey->has_hotspot |= !!strstr(mapping->path, "/libjvm.so");
	survey->guard_end = !usage->accessible && mapping->size <= LARGEST_GUARD ? end : 0;
	// Mappings that change while they are listed can overlap.
	if ((!is_main && !guarded) || op_ranges_overlap(&survey->places, mapping->start, end)) {
		add(survey, region_of(usage), usage->resident);
		return;
	}
	size_t index =
		op_vector_push(&survey->stacks,
			       (struct stack){ usage->resident, usage->unasked, is_main, is_main });
	op_ranges_insert(&survey->places, (struct op_range){ mapping->start, end, index });
	if (is_main)
		survey->main_top = end;
}

// The main stack's mapping grows on demand, up to a limit.
static uint64_t main_stack_size(pid_t tid, uint64_t mapped)
{
	static const char label[] = "\nMax stack size";
	// prlimit() would need CAP_SYS_RESOURCE for another user's process.
	op_auto_free char *path = op_format("/proc/%d/limits", tid);
	op_auto(op_buffer) struct op_buffer text = { 0 };
	op_auto(op_error) struct op_error *error = op_read_file(AT_FDCWD, path, 1 << 16, &text);
	const char *line = error ? NULL : strstr(op_buffer_as_text(&text), label);
	uint64_t limit = line ? strtoull(line + strlen(label), NULL, 10) : 0; // 0 for "unlimited"

	return OP_MAX(mapped, limit);
}

static const struct op_range *find_stack(const struct survey *survey,
					 const struct op_subject *subject,
					 const struct op_subject_thread *thread)
{
	const struct op_range *place = op_ranges_find(
		&survey->places, thread->stack_top ? thread->stack_top - 1 : thread->stack_pointer);

	if (place || thread->tid != subject->id.tgid)
		return place;
	return op_ranges_find(&survey->places, survey->main_top - 1);
}

static void record_stack(struct op_reading *reading, struct survey *survey,
			 const struct op_range *place, struct op_subject_thread *thread)
{
	struct stack *stack = &survey->stacks.items[place->value];
	uint64_t size = place->end - place->start;

	stack->in_use = true;
	thread->stack_top = place->end;
	thread->stack_reserved = stack->is_main ? main_stack_size((pid_t)thread->tid, size) : size;
	op_subject_note_stack(thread, thread->lowest_pointer);
	thread->lowest_pointer = 0;
	// Pages stay resident after a call returns, so they show depths that no sample caught.
	if (!stack->unasked)
		thread->deepest = OP_MAX(thread->deepest, stack->resident);
	op_memory_writer_set(reading->writer, thread->owner, OP_MEASURE_STACK_RESERVED, NULL,
			     thread->stack_reserved);
	op_memory_writer_set(reading->writer, thread->owner, OP_MEASURE_STACK_RESIDENT, NULL,
			     stack->resident);
	op_memory_writer_set(reading->writer, thread->owner, OP_MEASURE_STACK_DEEPEST, NULL,
			     thread->deepest ? thread->deepest : OP_MEMORY_GAP);
}

bool op_regions_read(struct op_reading *reading, struct op_subject *subject, pid_t tid)
{
	op_auto(survey) struct survey survey = { 0 };
	bool whole = op_proc_each_usage(tid, visit, &survey);

	op_map_each(slot, &subject->threads) {
		struct op_subject_thread *thread = op_subject_thread(subject, slot->key);
		const struct op_range *place = whole ? find_stack(&survey, subject, thread) : NULL;

		if (thread->owner && place)
			record_stack(reading, &survey, place, thread);
		else if (thread->owner)
			op_memory_writer_set_rest(reading->writer, thread->owner,
						  OP_MEASURE_STACK_RESIDENT, OP_MEMORY_GAP);
	}
	op_vector_each(stack, &survey.stacks)
		add(&survey, stack->in_use ? OP_REGION_STACKS : OP_REGION_ANONYMOUS,
		    stack->resident);
	for (uint32_t id = 1; whole && id < survey.sizes.count; id++)
		op_memory_writer_set(reading->writer, subject->owner, OP_MEASURE_REGION,
				     op_intern_get(&survey.names, id), survey.sizes.items[id]);
	op_memory_writer_set_rest(reading->writer, subject->owner, OP_MEASURE_REGION,
				  whole ? 0 : OP_MEMORY_GAP);
	op_memory_writer_set(reading->writer, subject->owner, OP_MEASURE_PROPORTIONAL, NULL,
			     whole ? survey.proportional : OP_MEMORY_GAP);
	return whole && survey.has_hotspot;
}
