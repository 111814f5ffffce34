#include "pp/model/merge_copy.h"

#include <inttypes.h>

#include "libop/base/map.h"
#include "pp/model/build.h"

enum { BATCH = 256 };

// Each array gives the id in `to` for an id in `from`.
struct copier {
	struct op_profile *to;
	const struct op_profile *from;
	const uint32_t *images;
	uint32_t *events, *functions, *symbols, *lines, *locations, *nodes;
	uint32_t *processes, *threads, *labels, *contexts;
	struct op_map files; // from the address of a string in `from` to its copy in `to`
};

static void copier_cleanup(struct copier *copier)
{
	uint32_t *arrays[] = { copier->events,	  copier->functions, copier->symbols,
			       copier->lines,	  copier->locations, copier->nodes,
			       copier->processes, copier->threads,   copier->labels,
			       copier->contexts };

	for (size_t i = 0; i < OP_LENGTH(arrays); i++)
		free(arrays[i]);
	op_map_cleanup(&copier->files);
}

static uint32_t copy_function(struct copier *copier, uint32_t id)
{
	const struct op_profile_function *function = &copier->from->functions.items[id];
	uint32_t image = copier->images[function->image];
	const char *name = function->naming == OP_NAMED_BY_IMAGE ?
				   copier->to->images.items[image].name :
				   function->name;
	const char *address = function->naming == OP_NAMED_BY_ADDRESS ? strrchr(name, '+') : NULL;
	op_auto_free char *renamed =
		address ? op_format("%s%s", copier->to->images.items[image].short_name, address) :
			  NULL;

	return op_profile_add_function(copier->to, image, function->naming, renamed ?: name);
}

// False if the symbol's addresses mean nothing in `to`. A kernel moves with each boot.
static bool find_shift(const struct copier *copier, uint32_t symbol, uint64_t *shift)
{
	uint32_t image = op_symbol_image(copier->from, symbol);
	const struct op_image_info *was = &copier->from->images.items[image].info;
	const struct op_image_info *is = &copier->to->images.items[copier->images[image]].info;

	*shift = is->kind == OP_IMAGE_KERNEL ? is->start - was->start : 0;
	return is->kind != OP_IMAGE_SYNTHETIC;
}

static uint32_t copy_symbol(struct copier *copier, uint32_t id)
{
	const struct op_profile_symbol *was = &copier->from->symbols.items[id];
	struct op_profile_symbol symbol = { .function = copier->functions[was->function],
					    .origin = was->origin,
					    .file = was->file,
					    .line = was->line,
					    .code = was->code_kind, // keeps the kinds apart
					    .code_kind = was->code_kind };
	uint64_t shift;

	if (find_shift(copier, id, &shift) &&
	    copier->from->functions.items[was->function].naming != OP_NAMED_BY_IMAGE) {
		symbol.address = was->address + shift;
		symbol.offset = was->offset + shift;
		symbol.size = was->size;
	}
	return op_profile_add_symbol(copier->to, &symbol);
}

static uint32_t copy_line(struct copier *copier, uint32_t id)
{
	struct op_profile_line line = copier->from->lines.items[id];
	const char *file = op_map_get_pointer(&copier->files, (uintptr_t)line.file);

	if (!file) {
		file = op_profile_string(copier->to, line.file);
		op_map_put_pointer(&copier->files, (uintptr_t)line.file, file);
	}
	line.file = file;
	line.function = copier->functions[line.function];
	line.caller = copier->lines[line.caller];
	return op_profile_add_kept_line(copier->to, &line);
}

static uint32_t copy_location(struct copier *copier, uint32_t id)
{
	const struct op_profile_location *was = &copier->from->locations.items[id];
	struct op_profile_location location = { .symbol = copier->symbols[was->symbol],
						.line = copier->lines[was->line] };
	uint64_t shift;

	if (find_shift(copier, was->symbol, &shift)) {
		location.address = was->address + shift;
		location.offset = was->offset + shift;
	}
	return op_profile_add_location(copier->to, location);
}

static uint32_t copy_node(struct copier *copier, uint32_t id)
{
	const struct op_profile_node *node = &copier->from->nodes.items[id];

	return op_profile_add_node(copier->to, copier->nodes[node->parent],
				   copier->locations[node->location]);
}

static uint32_t copy_process(struct copier *copier, uint32_t id)
{
	const struct op_profile_process *was = &copier->from->processes.items[id];
	struct op_process_info info = { .executable = copier->images[was->info.executable],
					.comm = was->info.comm,
					.command = was->info.command,
					.cgroup = was->info.cgroup };
	op_auto_free char *key = op_format("%" PRIu32 " %zu %s%s", info.executable,
					   strlen(info.comm), info.comm, info.cgroup);
	uint32_t process = op_profile_add_process(copier->to, key, &info.id);
	struct op_profile_process *is = &copier->to->processes.items[process];

	// Which command line stays must not depend on the order.
	if (*is->info.command && strcmp(is->info.command, info.command) < 0)
		info.command = "";
	is->has_named_code |= was->has_named_code;
	op_profile_describe_process(copier->to, process, &info);
	return process;
}

static uint32_t copy_thread(struct copier *copier, uint32_t id)
{
	const struct op_profile_thread *was = &copier->from->threads.items[id];
	const char *name = was->info.name;
	struct op_thread_info thread = { .start = *name ? op_hash(name, strlen(name)) : 0,
					 .name = name };

	return op_profile_add_thread(copier->to, copier->processes[was->process], &thread);
}

static uint32_t copy_labels(struct copier *copier, uint32_t id)
{
	op_auto(op_vector) OP_VECTOR(struct op_label) labels = { 0 };

	for (; id; id = copier->from->labels.items[id].next)
		op_vector_push(&labels, copier->from->labels.items[id].label);
	return op_profile_add_labels(copier->to, labels.items, labels.count);
}

static uint32_t copy_event(struct copier *copier, uint32_t id)
{
	return op_profile_add_event_of(copier->to, copier->from, id);
}

static uint32_t copy_context(struct copier *copier, uint32_t id)
{
	struct op_profile_context context = copier->from->contexts.items[id];

	context.event = copier->events[context.event];
	context.thread = copier->threads[context.thread];
	context.labels = copier->labels[context.labels];
	return op_profile_add_context(copier->to, context);
}

static void copy_table(struct copier *copier, uint32_t **ids, size_t count,
		       uint32_t (*copy)(struct copier *, uint32_t))
{
	*ids = op_alloc(count, sizeof(**ids));
	for (uint32_t id = 1; id < count; id++)
		(*ids)[id] = copy(copier, id);
}

static struct op_profile_sample scaled(const struct copier *copier,
				       const struct op_profile_sample *sample, uint64_t factor)
{
	return (struct op_profile_sample){ copier->contexts[sample->context],
					   copier->nodes[sample->node], sample->time,
					   op_weight_times(sample->weight, factor),
					   op_weight_times(sample->count, factor) };
}

// Modules are left out: their addresses belong to one run.
static void copy_traced(const struct copier *copier, uint64_t factor)
{
	const struct op_traced *from = &copier->from->traced;
	struct op_traced *to = &copier->to->traced;

	op_vector_each(sample, &copier->from->samples) {
		const struct op_call_totals *totals = op_traced_totals(copier->from, sample);

		if (totals)
			op_traced_add_function(
				to,
				(struct op_traced_function){ copier->contexts[sample->context],
							     copier->nodes[sample->node], *totals },
				factor);
	}
	op_vector_each(thread, &from->threads)
		op_traced_add_thread(to,
				     (struct op_traced_thread){ copier->threads[thread->thread],
								thread->figures },
				     factor);
	op_vector_each(limit, &from->limits)
		op_traced_add_limit(copier->to, *limit, factor);
}

void op_merge_copy(struct op_profile *to, const struct op_profile *from, const uint32_t *images,
		   uint64_t factor)
{
	op_auto(copier) struct copier copier = { .to = to, .from = from, .images = images };
	struct op_profile_sample batch[BATCH];

	copy_table(&copier, &copier.events, from->events.count, copy_event);
	copy_table(&copier, &copier.functions, from->functions.count, copy_function);
	copy_table(&copier, &copier.symbols, from->symbols.count, copy_symbol);
	copy_table(&copier, &copier.lines, from->lines.count, copy_line);
	copy_table(&copier, &copier.locations, from->locations.count, copy_location);
	copy_table(&copier, &copier.nodes, from->nodes.count, copy_node);
	copy_table(&copier, &copier.processes, from->processes.count, copy_process);
	copy_table(&copier, &copier.threads, from->threads.count, copy_thread);
	copy_table(&copier, &copier.labels, from->labels.count, copy_labels);
	copy_table(&copier, &copier.contexts, from->contexts.count, copy_context);
	for (size_t done = 0; done < from->samples.count; done += BATCH) {
		size_t count = OP_MIN((size_t)BATCH, from->samples.count - done);

		for (size_t i = 0; i < count; i++)
			batch[i] = scaled(&copier, &from->samples.items[done + i], factor);
		op_profile_add_samples(to, batch, count);
	}
	op_vector_each(call, &from->calls) {
		batch[0] = scaled(&copier, call, factor);
		op_profile_add_call(to, batch);
	}
	copy_traced(&copier, factor);
}
