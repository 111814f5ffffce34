#include "pp/export/folded.h"

#include <inttypes.h>

#include "libop/base/intern.h"
#include "libop/base/text.h"
#include "pp/model/function_names.h"

enum { DECIMAL_PLACES = 18 };

struct line {
	const char *stack;
	uint64_t weight;
};

struct folder {
	const struct op_export *export;
	struct op_function_names names;
	op_strings frames; // for each function, its escaped name; NULL until it is needed
	struct op_intern stacks; // by text, since different functions can share a short name
	OP_VECTOR(struct line) lines; // alongside
	op_u32_vector path;
	struct op_buffer text;
};

static void folder_cleanup(struct folder *folder)
{
	op_function_names_cleanup(&folder->names);
	op_strings_cleanup(&folder->frames);
	op_intern_cleanup(&folder->stacks);
	op_vector_cleanup(&folder->lines);
	op_vector_cleanup(&folder->path);
	op_buffer_cleanup(&folder->text);
}

// The format has no way to quote its separator.
static void add_name(struct op_buffer *text, const char *name)
{
	size_t start = text->size;

	op_append_printable(text, *name ? name : op_marker_name(OP_MARKER_UNKNOWN));
	for (size_t at = start; at < text->size; at++)
		if (text->data[at] == ';')
			text->data[at] = ':';
}

static const char *frame_of(struct folder *folder, uint32_t function)
{
	char **frame = &folder->frames.items[function];

	if (!*frame) {
		op_auto(op_buffer) struct op_buffer text = { 0 };

		add_name(&text, op_function_names_get(&folder->names, function, OP_NAME_SHORT));
		*frame = op_strdup(op_buffer_as_text(&text));
	}
	return *frame;
}

static void spell_stack(struct folder *folder, uint32_t thread_id, uint32_t node)
{
	const struct op_profile *profile = folder->export->profile;
	const struct op_profile_thread *thread = &profile->threads.items[thread_id];
	const struct op_call_node *nodes = folder->export->tree->nodes.items;
	const struct op_process_info *process = &profile->processes.items[thread->process].info;
	// Imported stacks may belong to no process, and then leave as they came.
	bool has_process = process->id.tgid || *process->comm;

	op_buffer_clear(&folder->text);
	if (has_process)
		add_name(&folder->text, process->comm);
	if (has_process && folder->export->threads) {
		op_buffer_text(&folder->text, ";");
		add_name(&folder->text, thread->info.name);
	}
	for (; node; node = nodes[node].parent)
		op_vector_push(&folder->path, nodes[node].function);
	while (folder->path.count) {
		if (folder->text.size)
			op_buffer_text(&folder->text, ";");
		op_buffer_text(&folder->text,
			       frame_of(folder, folder->path.items[--folder->path.count]));
	}
	if (folder->text.failed)
		op_out_of_memory();
}

static void add_stack(struct folder *folder, uint32_t thread, uint32_t node, uint64_t weight)
{
	spell_stack(folder, thread, node);
	uint32_t id = op_intern_add(&folder->stacks, folder->text.data, folder->text.size);
	if (id > folder->lines.count)
		op_vector_push(&folder->lines,
			       (struct line){ op_intern_get(&folder->stacks, id), 0 });
	op_weight_add(&folder->lines.items[id - 1].weight, weight);
}

static int compare_lines(const void *left, const void *right)
{
	return strcmp(((const struct line *)left)->stack, ((const struct line *)right)->stack);
}

// Only imported stacks have counts that came with decimal places.
static bool keeps_fractions(const struct op_profile *profile, uint32_t event)
{
	const struct op_event_info *info = &profile->events.items[event].info;

	return info->period == 1 && op_equal(info->name, "samples");
}

static void add_exact_count(struct op_buffer *out, uint64_t weight, uint64_t denominator)
{
	unsigned __int128 rest = weight % denominator;

	op_buffer_printf(out, " %" PRIu64 "%s", weight / denominator, rest ? "." : "");
	for (unsigned place = 0; rest && place < DECIMAL_PLACES; place++) {
		rest *= 10;
		op_buffer_printf(out, "%u", (unsigned)(rest / denominator));
		rest %= denominator;
	}
	op_buffer_text(out, "\n");
}

void op_write_folded(struct op_buffer *out, const struct op_export *export)
{
	const struct op_profile *profile = export->profile;
	op_auto(folder) struct folder folder = { .export = export, .names.profile = profile };

	op_vector_extend(&folder.frames, profile->functions.count);
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct op_profile_sample *sample = &profile->samples.items[i];
		const struct op_profile_context *context =
			&profile->contexts.items[sample->context];

		if (context->event == export->event)
			add_stack(&folder, context->thread, export->tree->of_sample.items[i],
				  sample->weight);
	}
	op_vector_sort(&folder.lines, compare_lines);
	op_vector_each(line, &folder.lines) {
		uint64_t amount = op_profile_amount(profile, export->event, line->weight);

		if (line->weight && keeps_fractions(profile, export->event)) {
			op_buffer_text(out, line->stack);
			add_exact_count(out, line->weight, profile->denominator);
		} else if (amount) {
			op_buffer_text(out, line->stack);
			op_buffer_printf(out, " %" PRIu64 "\n", amount);
		}
	}
}
