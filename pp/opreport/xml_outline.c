#include "pp/opreport/xml_outline.h"

static bool splits_by(const struct op_xml_outline *outline, const char *axis, unsigned merge)
{
	return op_profile_separates(outline->profile, axis) && !(outline->shape.merge & merge);
}

static int compare_cpus(const void *left, const void *right)
{
	return OP_COMPARE(*(const int32_t *)left, *(const int32_t *)right);
}

// Every CPU has a class for every event, so that a class's number can be worked out.
static void number_classes(struct op_xml_outline *outline, const op_u32_vector *contexts)
{
	const struct op_profile *profile = outline->profile;
	bool by_cpu = splits_by(outline, "cpu", OP_MERGE_CPU);
	size_t event_count = outline->events.list.count;
	op_auto(op_vector) OP_VECTOR(int32_t) cpus = { 0 };
	op_auto(op_map) struct op_map ranks = { 0 };

	op_vector_each(context, contexts) {
		int32_t cpu = by_cpu ? profile->contexts.items[*context].cpu : OP_NO_CPU;

		if (!op_map_get(&ranks, cpu))
			op_map_put(&ranks, cpu, op_vector_push(&cpus, cpu) + 1);
	}
	op_vector_sort(&cpus, compare_cpus);
	outline->cpu_count = cpus.count;
	op_vector_each(cpu, &cpus) {
		op_map_put(&ranks, *cpu, cpu - cpus.items + 1);
		for (uint32_t event = 0; event < event_count; event++)
			op_vector_push(&outline->classes, (struct op_xml_class){ event, *cpu, 0 });
	}
	op_vector_extend(&outline->class_of, profile->contexts.count);
	op_vector_each(context, contexts) {
		int32_t cpu = by_cpu ? profile->contexts.items[*context].cpu : OP_NO_CPU;

		outline->class_of.items[*context] = (op_map_get(&ranks, cpu) - 1) * event_count +
						    outline->events.of_context.items[*context];
	}
}

static struct op_xml_owner owner_of(const struct op_xml_outline *outline, uint32_t context)
{
	const struct op_profile *profile = outline->profile;
	const struct op_profile_thread *thread =
		&profile->threads.items[profile->contexts.items[context].thread];
	const struct op_process_info *process = &profile->processes.items[thread->process].info;
	struct op_xml_owner owner = { .name = op_application_name(profile, thread->process, true),
				      .executable = process->executable };

	if (!outline->by_thread)
		return outline->shape.merge & OP_MERGE_LIB ? (struct op_xml_owner){ .name = "" } :
							     owner;
	owner.process = thread->process;
	owner.tgid = process->id.tgid;
	owner.tid = outline->shape.merge & OP_MERGE_TID ? 0 : thread->info.tid;
	return owner;
}

static void number_owners(struct op_xml_outline *outline, const op_u32_vector *contexts)
{
	op_auto(op_intern) struct op_intern seen = { 0 };

	op_vector_extend(&outline->owner_of, outline->profile->contexts.count);
	op_vector_each(context, contexts) {
		struct op_xml_owner owner = owner_of(outline, *context);
		uint32_t id = op_intern_add(&seen, &owner, sizeof(owner));

		if (id > outline->owners.count)
			op_vector_push(&outline->owners, owner);
		outline->owner_of.items[*context] = id - 1;
	}
}

// `symbol` is 0 for the function as a whole.
static struct op_xml_entry *find_entry(struct op_xml_outline *outline, uint32_t owner,
				       uint32_t function, uint32_t symbol)
{
	const struct op_profile *profile = outline->profile;
	const uint32_t key[] = { owner, function, symbol };
	uint32_t id = op_intern_add(&outline->keys, key, sizeof(key));

	if (id <= outline->entries.count)
		return outline->entries.items[id - 1];
	struct op_xml_entry *entry = op_new(struct op_xml_entry);

	entry->owner = &outline->owners.items[owner];
	entry->image = &profile->images.items[profile->functions.items[function].image];
	entry->function = function;
	entry->symbol = symbol ?: outline->first_symbol.items[function];
	entry->name = op_function_names_get(&outline->names, function, OP_NAME_LONG);
	entry->weights = op_alloc(outline->classes.count, sizeof(*entry->weights));
	op_vector_push(&outline->entries, entry);
	return entry;
}

static void add_samples(struct op_xml_outline *outline)
{
	const struct op_profile *profile = outline->profile;

	op_vector_each(sample, &profile->samples) {
		const struct op_profile_location *leaf = op_sample_leaf(profile, sample);
		uint32_t class = outline->class_of.items[sample->context];
		struct op_xml_entry *entry =
			find_entry(outline, outline->owner_of.items[sample->context],
				   op_sample_function(profile, sample, outline->shape.inlined),
				   outline->shape.details ? leaf->symbol : 0);

		op_weight_add(&entry->weights[class], sample->weight);
		op_weight_add(&outline->classes.items[class].weight, sample->weight);
		if (outline->shape.details)
			op_vector_push(&entry->details,
				       (struct op_xml_detail){ leaf->address, class,
							       leaf - profile->locations.items,
							       sample->weight });
	}
}

static void add_call(struct op_xml_outline *outline, uint32_t owner, struct op_arc arc,
		     const uint64_t *weights)
{
	size_t size = outline->classes.count * sizeof(*weights);
	bool used = false;

	for (size_t i = 0; i < outline->classes.count; i++)
		used |= weights[i] != 0;
	if (!used)
		return;
	struct op_xml_entry *caller = find_entry(outline, owner, arc.caller, 0);
	struct op_xml_entry *callee = find_entry(outline, owner, arc.callee, 0);

	op_vector_push(&caller->callees, (struct op_xml_call){ callee, op_memdup(weights, size) });
	op_vector_push(&callee->callers, (struct op_xml_call){ caller, op_memdup(weights, size) });
}

// The classes are the arcs' columns, and one more column takes what other owners did.
static void add_calls(struct op_xml_outline *outline, uint32_t owner)
{
	op_auto(op_columns) struct op_columns columns = { 0 };
	op_auto(op_arcs) struct op_arcs arcs = { .column_count = outline->classes.count + 1 };

	op_vector_extend(&columns.list, arcs.column_count);
	for (size_t id = 0; id < outline->class_of.count; id++)
		op_vector_push(&columns.of_context, outline->owner_of.items[id] == owner ?
							    outline->class_of.items[id] :
							    outline->classes.count);
	op_arcs_add_stacks(&arcs, outline->shape.calls, outline->profile, &columns);
	for (uint32_t i = 0; i < arcs.list.count; i++)
		add_call(outline, owner, arcs.list.items[i], op_arc_weights(&arcs, i));
}

static int compare_details(const void *left, const void *right)
{
	const struct op_xml_detail *a = left;
	const struct op_xml_detail *b = right;

	return OP_COMPARE(a->address, b->address) ?: OP_COMPARE(a->class, b->class);
}

static void join_details(struct op_xml_entry *entry)
{
	size_t kept = 0;

	op_vector_sort(&entry->details, compare_details);
	op_vector_each(detail, &entry->details) {
		if (kept && !compare_details(detail, &entry->details.items[kept - 1]))
			op_weight_add(&entry->details.items[kept - 1].weight, detail->weight);
		else
			entry->details.items[kept++] = *detail;
	}
	entry->details.count = kept;
}

static int compare_images(const struct op_profile_image *a, const struct op_profile_image *b)
{
	int order = strcmp(a->short_name, b->short_name) ?: strcmp(a->name, b->name);

	return order ?: OP_COMPARE(a, b);
}

static int compare_names(const struct op_xml_entry *a, const struct op_xml_entry *b)
{
	int order = compare_images(a->image, b->image) ?: strcmp(a->name, b->name);

	return order ?:
		       OP_COMPARE(op_pair(a->function, a->symbol), op_pair(b->function, b->symbol));
}

static int heaviest_call_first(const void *left, const void *right)
{
	const struct op_xml_call *a = left;
	const struct op_xml_call *b = right;

	return OP_COMPARE(b->weights[0], a->weights[0]) ?: compare_names(a->other, b->other);
}

static int lightest_call_first(const void *left, const void *right)
{
	return -heaviest_call_first(left, right);
}

static int compare_owners(const struct op_xml_owner *a, const struct op_xml_owner *b)
{
	int order = OP_COMPARE(op_pair(a->tgid, a->process), op_pair(b->tgid, b->process));

	order = order ?: OP_COMPARE(a->tid, b->tid);
	order = order ?: strcmp(a->name, b->name);
	return order ?: OP_COMPARE(a, b);
}

static int compare_entries(const void *left, const void *right, void *outline)
{
	const struct op_xml_entry *a = *(struct op_xml_entry *const *)left;
	const struct op_xml_entry *b = *(struct op_xml_entry *const *)right;
	int order = compare_owners(a->owner, b->owner);

	order = order ?: op_xml_in_binary(outline, b) - op_xml_in_binary(outline, a);
	order = order ?: compare_images(a->image, b->image);
	order = order ?: OP_COMPARE(b->weights[0], a->weights[0]);
	return order ?: compare_names(a, b);
}

struct op_error *op_xml_outline_fill(struct op_xml_outline *outline)
{
	const struct op_profile *profile = outline->profile;
	op_auto(op_vector) op_u32_vector contexts = { 0 };

	OP_TRY(op_columns_split(&outline->events, profile,
				outline->shape.merge | OP_MERGE_CPU | OP_MERGE_TID |
					OP_MERGE_TGID));
	outline->names.profile = profile;
	outline->by_thread = splits_by(outline, "thread", OP_MERGE_TGID);
	op_first_symbols(profile, &outline->first_symbol);
	op_used_contexts(profile, &contexts);
	number_classes(outline, &contexts);
	number_owners(outline, &contexts);
	add_samples(outline);
	for (uint32_t owner = 0; outline->shape.calls && owner < outline->owners.count; owner++)
		add_calls(outline, owner);
	op_vector_each(slot, &outline->entries) {
		struct op_xml_entry *entry = *slot;

		join_details(entry);
		if (outline->shape.calls)
			op_vector_push(&entry->callees,
				       (struct op_xml_call){ entry, entry->weights });
		op_vector_sort(&entry->callers, lightest_call_first);
		op_vector_sort(&entry->callees, heaviest_call_first);
	}
	if (outline->entries.count)
		qsort_r(outline->entries.items, outline->entries.count,
			sizeof(struct op_xml_entry *), compare_entries, outline);
	return NULL;
}

static void free_calls(const struct op_xml_entry *entry, op_xml_calls *calls)
{
	op_vector_each(call, calls)
		if (call->weights != entry->weights)
			free(call->weights);
	op_vector_cleanup(calls);
}

void op_xml_outline_cleanup(struct op_xml_outline *outline)
{
	op_vector_each(entry, &outline->entries) {
		free_calls(*entry, &(*entry)->callers);
		free_calls(*entry, &(*entry)->callees);
		op_vector_cleanup(&(*entry)->details);
		free((*entry)->weights);
		free(*entry);
	}
	op_vector_cleanup(&outline->entries);
	op_vector_cleanup(&outline->owners);
	op_vector_cleanup(&outline->classes);
	op_vector_cleanup(&outline->class_of);
	op_vector_cleanup(&outline->owner_of);
	op_vector_cleanup(&outline->first_symbol);
	op_columns_cleanup(&outline->events);
	op_function_names_cleanup(&outline->names);
	op_intern_cleanup(&outline->keys);
}
