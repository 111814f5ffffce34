#include "pp/model/build.h"

#include <inttypes.h>

#include "libop/base/file.h"
#include "libop/base/intern.h"
#include "libop/base/map.h"

// An entry's id in one of these is its id in the table of the same name.
struct op_profile_index {
	struct op_intern strings;
	struct op_intern events;
	struct op_intern images;
	struct op_intern functions;
	struct op_intern symbols;
	struct op_intern lines;
	struct op_intern locations;
	struct op_intern processes;
	struct op_intern threads;
	struct op_intern labels;
	struct op_intern contexts;
	struct op_intern properties;
	struct op_intern notices;
	struct op_intern event_kinds;
	struct op_intern moments; // pairs of context and time
	op_u32_vector first_children; // for each node. Most have no other, which spares a lookup.
	struct op_map later_children; // by parent and location
	op_u32_vector entries; // for each symbol, the location of its start, or 0
	struct op_map untimed_samples; // by context and node, to the index + 1
	struct op_map timed_samples; // by moment and node
	struct op_map calls; // by context and node
};

// The id for a key made of numbers. Kept strings go into keys by address.
#define ID_OF(table, ...)                                 \
	({                                                \
		const uint64_t key_[] = { __VA_ARGS__ };  \
		op_intern_add(table, key_, sizeof(key_)); \
	})

struct op_profile *op_profile_new(void)
{
	struct op_profile *profile = op_new(struct op_profile);

	profile->index = op_new(struct op_profile_index);
	profile->denominator = 1;
	profile->demangling = OP_DEMANGLE_NORMAL;
	op_vector_push(&profile->events,
		       (struct op_profile_event){
			       .info = { .name = "", .description = "", .unit_mask_text = "" } });
	op_vector_push(&profile->images,
		       (struct op_profile_image){ .info.path = "", .name = "", .short_name = "" });
	op_vector_push(&profile->functions, (struct op_profile_function){ .name = "" });
	op_vector_push(&profile->symbols, (struct op_profile_symbol){ .file = "" });
	op_vector_push(&profile->lines, (struct op_profile_line){ .file = "" });
	op_vector_extend(&profile->locations, 1);
	op_vector_extend(&profile->nodes, 1);
	op_vector_extend(&profile->index->first_children, 1);
	op_vector_push(
		&profile->processes,
		(struct op_profile_process){ .info = { .comm = "", .command = "", .cgroup = "" } });
	op_vector_push(&profile->threads, (struct op_profile_thread){ .info.name = "" });
	op_vector_push(&profile->labels, (struct op_profile_label){ .label = { "", "" } });
	op_vector_extend(&profile->contexts, 1);
	op_vector_push(&profile->slices, (struct op_profile_slice){ "" });
	return profile;
}

static void free_index(struct op_profile_index *index)
{
	struct op_intern *tables[] = { &index->strings,	  &index->events,    &index->images,
				       &index->functions, &index->symbols,   &index->lines,
				       &index->locations, &index->processes, &index->threads,
				       &index->labels,	  &index->contexts,  &index->properties,
				       &index->notices,	  &index->moments,   &index->event_kinds };

	for (size_t i = 0; i < OP_LENGTH(tables); i++)
		op_intern_cleanup(tables[i]);
	op_vector_cleanup(&index->first_children);
	op_map_cleanup(&index->later_children);
	op_vector_cleanup(&index->entries);
	op_map_cleanup(&index->untimed_samples);
	op_map_cleanup(&index->timed_samples);
	op_map_cleanup(&index->calls);
	free(index);
}

void op_profile_free(struct op_profile *profile)
{
	void *vectors[] = { &profile->events,  &profile->images,    &profile->functions,
			    &profile->symbols, &profile->lines,	    &profile->locations,
			    &profile->nodes,   &profile->processes, &profile->threads,
			    &profile->labels,  &profile->contexts,  &profile->slices,
			    &profile->samples, &profile->calls };

	for (size_t i = 0; i < OP_LENGTH(vectors); i++)
		op_vector_cleanup(vectors[i]);
	op_vector_cleanup(&profile->recording.properties);
	op_vector_cleanup(&profile->recording.notices);
	op_memory_trace_cleanup(&profile->memory);
	op_traced_cleanup(&profile->traced);
	op_strings_cleanup(&profile->warnings);
	free_index(profile->index);
	free(profile);
}

const char *op_profile_string(struct op_profile *profile, const char *text)
{
	return op_intern_string(&profile->index->strings, text);
}

uint32_t op_profile_event_kind(struct op_profile *profile, const struct op_event_info *event)
{
	return ID_OF(&profile->index->event_kinds,
		     (uintptr_t)op_profile_string(profile, event->name), event->unit,
		     event->unit_mask,
		     event->flags & (OP_EVENT_KERNEL | OP_EVENT_USER | OP_EVENT_LIVE));
}

uint32_t op_profile_add_event(struct op_profile *profile, const struct op_event_info *event,
			      uint32_t twin)
{
	uint32_t kind = op_profile_event_kind(profile, event);
	uint32_t id = ID_OF(&profile->index->events, op_pair(kind, twin));

	if (id == profile->events.count) {
		struct op_profile_event added = { .info = *event };

		added.info.id = id;
		added.info.name = op_profile_string(profile, event->name);
		added.info.description = op_profile_string(profile, event->description);
		added.info.unit_mask_text = op_profile_string(profile, event->unit_mask_text);
		op_vector_push(&profile->events, added);
	}
	struct op_event_info *kept = &profile->events.items[id].info;
	kept->flags |= event->flags;
	// With the smallest period, no sample rounds to nothing.
	if (event->period < kept->period) {
		kept->period = event->period;
		kept->frequency = event->frequency;
	}
	return id;
}

uint32_t op_profile_add_event_of(struct op_profile *profile, const struct op_profile *other,
				 uint32_t event)
{
	const struct op_event_info *info = &other->events.items[event].info;
	uint32_t kind = op_profile_event_kind(profile, info);
	uint32_t twin = 0;

	while (--event)
		twin += op_profile_event_kind(profile, &other->events.items[event].info) == kind;
	return op_profile_add_event(profile, info, twin);
}

static void name_image(struct op_profile *profile, struct op_profile_image *image)
{
	const struct op_image_info *info = &image->info;

	image->name = info->path;
	if (info->kind == OP_IMAGE_ANONYMOUS && info->end > info->start) {
		op_auto_free char *name =
			op_format("%s (tgid:%" PRIu32 " range:0x%" PRIx64 "-0x%" PRIx64 ")",
				  info->path, info->tgid, info->start, info->end - 1);

		image->name = op_profile_string(profile, name);
	}
	image->short_name = *image->name == '/' ? op_basename(image->name) : image->name;
}

static uint32_t add_image(struct op_profile *profile, const struct op_image_info *info,
			  uint32_t process)
{
	struct op_profile_index *index = profile->index;
	struct op_profile_image image = { .info = *info, .process = process };
	uint32_t build_id =
		info->build_id.size ?
			op_intern_add(&index->strings, info->build_id.data, info->build_id.size) :
			0;
	uint32_t id;

	image.info.path = op_profile_string(profile, info->path);
	image.info.build_id.data = op_intern_get(&index->strings, build_id);
	uintptr_t path = (uintptr_t)image.info.path;
	if (info->kind == OP_IMAGE_ANONYMOUS)
		id = ID_OF(&index->images, info->kind, path, info->start, info->end, info->tgid);
	else if (build_id || process)
		id = ID_OF(&index->images, info->kind, path, build_id, process);
	else
		id = ID_OF(&index->images, info->kind, path, info->device, info->inode, info->size,
			   info->modified);
	if (id == profile->images.count) {
		image.info.id = id;
		name_image(profile, &image);
		op_vector_push(&profile->images, image);
	}
	return id;
}

uint32_t op_profile_add_image(struct op_profile *profile, const struct op_image_info *image)
{
	return add_image(profile, image, 0);
}

uint32_t op_profile_add_jit_image(struct op_profile *profile, uint32_t process)
{
	uint32_t tgid = profile->processes.items[process].info.id.tgid;
	op_auto_free char *path = op_format("%" PRIu32 ".jo", tgid);
	struct op_image_info image = { .kind = OP_IMAGE_SYNTHETIC, .path = path, .tgid = tgid };

	return add_image(profile, &image, process);
}

uint32_t op_profile_add_function(struct op_profile *profile, uint32_t image, enum op_naming naming,
				 const char *name)
{
	struct op_profile_function function = { image, naming, op_profile_string(profile, name) };
	uint32_t id =
		ID_OF(&profile->index->functions, op_pair(image, naming), (uintptr_t)function.name);

	if (id == profile->functions.count)
		op_vector_push(&profile->functions, function);
	return id;
}

uint32_t op_profile_add_symbol(struct op_profile *profile, const struct op_profile_symbol *symbol)
{
	uint32_t id = ID_OF(&profile->index->symbols, op_pair(symbol->function, symbol->origin),
			    symbol->address, symbol->size, symbol->slice, symbol->code);

	if (id == profile->symbols.count)
		op_vector_push(&profile->symbols, *symbol);
	else if (*profile->symbols.items[id].file)
		return id;
	profile->symbols.items[id].file = op_profile_string(profile, symbol->file);
	profile->symbols.items[id].line = symbol->line;
	return id;
}

uint32_t op_profile_add_kept_line(struct op_profile *profile, const struct op_profile_line *line)
{
	uint32_t id = ID_OF(&profile->index->lines, op_pair(line->function, line->caller),
			    (uintptr_t)line->file, op_pair(line->line, line->discriminator));

	if (id == profile->lines.count)
		op_vector_push(&profile->lines, *line);
	return id;
}

uint32_t op_profile_add_location(struct op_profile *profile, struct op_profile_location location)
{
	uint32_t id = ID_OF(&profile->index->locations, op_pair(location.symbol, location.line),
			    location.offset);

	if (id == profile->locations.count)
		op_vector_push(&profile->locations, location);
	return id;
}

uint32_t op_profile_add_entry(struct op_profile *profile, uint32_t symbol)
{
	const struct op_profile_symbol *whole = &profile->symbols.items[symbol];
	op_u32_vector *entries = &profile->index->entries;

	op_vector_extend(entries, symbol + 1);
	if (!entries->items[symbol])
		entries->items[symbol] = op_profile_add_location(
			profile,
			(struct op_profile_location){ symbol, 0, whole->address, whole->offset });
	return entries->items[symbol];
}

uint32_t op_profile_add_placeholder(struct op_profile *profile, const char *name)
{
	struct op_image_info image = { .kind = OP_IMAGE_SYNTHETIC, .path = name };

	return op_profile_add_function(profile, op_profile_add_image(profile, &image),
				       OP_NAMED_BY_MARKER, name);
}

uint32_t op_profile_add_marker_function(struct op_profile *profile, enum op_marker marker)
{
	return op_profile_add_placeholder(profile, op_marker_name(marker));
}

uint32_t op_profile_add_marker(struct op_profile *profile, enum op_marker marker)
{
	struct op_profile_symbol symbol = { .origin = OP_ORIGIN_MARKER, .file = "" };

	symbol.function = op_profile_add_marker_function(profile, marker);
	return op_profile_add_entry(profile, op_profile_add_symbol(profile, &symbol));
}

uint32_t op_profile_add_node(struct op_profile *profile, uint32_t parent, uint32_t location)
{
	struct op_profile_index *index = profile->index;
	uint32_t first = index->first_children.items[parent];

	if (first && profile->nodes.items[first].location == location)
		return first;
	uint32_t id = first ? op_map_get(&index->later_children, op_pair(parent, location)) : 0;
	if (id)
		return id;
	id = op_vector_push(&profile->nodes, (struct op_profile_node){ parent, location });
	op_vector_push(&index->first_children, 0);
	if (first)
		op_map_put(&index->later_children, op_pair(parent, location), id);
	else
		index->first_children.items[parent] = id;
	return id;
}

uint32_t op_profile_add_process(struct op_profile *profile, const char *boot_id,
				const struct op_process_id *id)
{
	uint32_t process =
		ID_OF(&profile->index->processes, (uintptr_t)op_profile_string(profile, boot_id),
		      id->start, op_pair(id->tgid, id->execs));

	if (process == profile->processes.count) {
		op_vector_push(&profile->processes, profile->processes.items[0]);
		profile->processes.items[process].info.id = *id;
	}
	return process;
}

static void update_text(struct op_profile *profile, const char **kept, const char *text)
{
	if (*text)
		*kept = op_profile_string(profile, text);
}

void op_profile_describe_process(struct op_profile *profile, uint32_t process,
				 const struct op_process_info *info)
{
	struct op_process_info *kept = &profile->processes.items[process].info;

	if (info->parent)
		kept->parent = info->parent;
	if (info->executable)
		kept->executable = info->executable;
	update_text(profile, &kept->comm, info->comm);
	update_text(profile, &kept->command, info->command);
	update_text(profile, &kept->cgroup, info->cgroup);
}

uint32_t op_profile_add_thread(struct op_profile *profile, uint32_t process,
			       const struct op_thread_info *thread)
{
	uint32_t id = ID_OF(&profile->index->threads, op_pair(process, thread->tid), thread->start);

	if (id == profile->threads.count)
		op_vector_push(
			&profile->threads,
			(struct op_profile_thread){ .process = process,
						    .info = { thread->tid, thread->start, "" } });
	update_text(profile, &profile->threads.items[id].info.name, thread->name);
	return id;
}

uint32_t op_profile_add_labels(struct op_profile *profile, const struct op_label *labels,
			       size_t count)
{
	uint32_t next = 0;

	while (count--) {
		struct op_profile_label added = { { op_profile_string(profile, labels[count].key),
						    op_profile_string(profile,
								      labels[count].value) },
						  next };

		next = ID_OF(&profile->index->labels, (uintptr_t)added.label.key,
			     (uintptr_t)added.label.value, next);
		if (next == profile->labels.count)
			op_vector_push(&profile->labels, added);
	}
	return next;
}

uint32_t op_profile_add_context(struct op_profile *profile, struct op_profile_context context)
{
	uint32_t id = ID_OF(&profile->index->contexts, op_pair(context.event, context.thread),
			    op_pair(context.cpu, context.labels), context.end);

	if (id == profile->contexts.count)
		op_vector_push(&profile->contexts, context);
	return id;
}

static void accumulate(op_profile_samples *samples, struct op_map *known, uint64_t key,
		       const struct op_profile_sample *sample)
{
	uint64_t found = op_map_get(known, key);

	if (found) {
		op_weight_add(&samples->items[found - 1].weight, sample->weight);
		op_weight_add(&samples->items[found - 1].count, sample->count);
	} else {
		op_map_put(known, key, op_vector_push(samples, *sample) + 1);
	}
}

void op_profile_add_call(struct op_profile *profile, const struct op_profile_sample *call)
{
	accumulate(&profile->calls, &profile->index->calls, op_pair(call->context, call->node),
		   call);
}

static void add_sample(struct op_profile *profile, const struct op_profile_sample *sample)
{
	struct op_profile_index *index = profile->index;
	struct op_profile_event *event =
		&profile->events.items[profile->contexts.items[sample->context].event];
	struct op_map *known = sample->time ? &index->timed_samples : &index->untimed_samples;
	uint32_t moment = sample->time ? ID_OF(&index->moments, sample->context, sample->time) :
					 sample->context;

	op_weight_add(&event->weight, sample->weight);
	op_weight_add(&event->count, sample->count);
	accumulate(&profile->samples, known, op_pair(moment, sample->node), sample);
}

void op_profile_add_samples(struct op_profile *profile, const struct op_profile_sample *samples,
			    size_t count)
{
	const struct op_map *known = &profile->index->untimed_samples;

	// Two cache misses a sample would otherwise come one after the other.
	for (size_t i = 0; i < count; i++)
		op_map_prefetch(known, op_pair(samples[i].context, samples[i].node));
	for (size_t i = 0; i < count && known->count; i++) {
		uint64_t found = op_map_get(known, op_pair(samples[i].context, samples[i].node));

		op_prefetch(&profile->samples.items[found ? found - 1 : 0].weight);
	}
	for (size_t i = 0; i < count; i++)
		add_sample(profile, &samples[i]);
}

static void scale_samples(op_profile_samples *samples, uint64_t scale)
{
	op_vector_each(sample, samples) {
		sample->weight = op_weight_times(sample->weight, scale);
		sample->count = op_weight_times(sample->count, scale);
	}
}

struct op_error *op_profile_share_denominator(struct op_profile *profile, uint64_t denominator,
					      uint64_t *factor)
{
	uint64_t scale =
		denominator / op_greatest_common_divisor(profile->denominator, denominator);
	bool fits = op_weight_times(profile->denominator, scale) < UINT64_MAX;

	op_vector_each(event, &profile->events)
		fits &= op_weight_times(OP_MAX(event->weight, event->count), scale) < UINT64_MAX;
	if (scale > 1 && !fits)
		return op_error_new("its weights and the others' have no common denominator that "
				    "fits in 64 bits; report on it alone");
	if (scale > 1) {
		profile->denominator *= scale;
		op_vector_each(event, &profile->events) {
			event->weight *= scale;
			event->count *= scale;
		}
		scale_samples(&profile->samples, scale);
		scale_samples(&profile->calls, scale);
		op_traced_scale(&profile->traced, scale);
	}
	*factor = profile->denominator / denominator;
	return NULL;
}

void op_profile_set_property(struct op_profile *profile, const struct op_property *property)
{
	struct op_property kept = { op_profile_string(profile, property->key),
				    op_profile_string(profile, property->value) };
	uint32_t id = ID_OF(&profile->index->properties, (uintptr_t)kept.key);

	op_vector_extend(&profile->recording.properties, id);
	profile->recording.properties.items[id - 1] = kept;
}

void op_profile_add_notice(struct op_profile *profile, const struct op_notice *notice)
{
	struct op_notice kept = *notice;

	kept.topic = op_profile_string(profile, notice->topic);
	kept.text = op_profile_string(profile, notice->text);
	if (ID_OF(&profile->index->notices, (uintptr_t)kept.text) >
	    profile->recording.notices.count)
		op_vector_push(&profile->recording.notices, kept);
}
