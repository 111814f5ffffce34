// The white space is OProfile's, doubled blanks included, since scripts match it with patterns.
#include "pp/opreport/xml_report.h"

#include <inttypes.h>

#include "libop/base/units.h"
#include "libop/base/xml.h"
#include "pp/opreport/xml_tables.h"

struct writer {
	struct op_buffer *out;
	const struct op_xml_outline *outline;
	struct op_xml_tables *tables;
};

// Neighbouring entries of the outline.
struct span {
	struct op_xml_entry *const *begin;
	struct op_xml_entry *const *end;
};

typedef bool sameness(const struct op_xml_entry *a, const struct op_xml_entry *b);

static bool same_process(const struct op_xml_entry *a, const struct op_xml_entry *b)
{
	return a->owner->process == b->owner->process;
}

static bool same_owner(const struct op_xml_entry *a, const struct op_xml_entry *b)
{
	return a->owner == b->owner;
}

static bool same_image(const struct op_xml_entry *a, const struct op_xml_entry *b)
{
	return a->image == b->image;
}

// Moves the first run of like entries from `rest` to `part`. False if there is none.
static bool take(struct span *rest, sameness *same, struct span *part)
{
	part->begin = rest->begin;
	while (rest->begin < rest->end && same(*part->begin, *rest->begin))
		rest->begin++;
	part->end = rest->begin;
	return part->begin < part->end;
}

static void write_opening(const struct writer *writer, const struct op_xml_options *options)
{
	const struct op_profile *profile = writer->outline->profile;
	const char *type = op_profile_property(profile, OP_PROPERTY_CPU_TYPE);
	const char *slash = strchr(type, '/');
	op_auto_free char *family = op_strndup(type, strcspn(type, "/"));
	struct op_buffer *out = writer->out;

	op_buffer_text(out, "<?xml version=\"1.0\" ?>\n<profile  schemaversion=\"3.1\"");
	op_append_xml_attribute(out, "cputype", family);
	op_buffer_text(out, "\n");
	op_append_xml_attribute(out, "processor", slash ? slash + 1 : type);
	op_buffer_text(out, "\n");
	if (writer->outline->cpu_count > 1)
		op_buffer_printf(out, " separatedcpus=\"%zu\"\n", writer->outline->cpu_count);
	op_buffer_printf(out, " mhz=\"%g\"\n",
			 strtod(op_profile_property(profile, OP_PROPERTY_CPU_MHZ), NULL));
	op_append_xml_attribute(out, "title", options->title);
	op_buffer_text(out, ">\n<options ");
	for (size_t i = 0; i < options->setting_count; i++)
		if (*options->settings[i].value)
			op_append_xml_attribute(out, options->settings[i].key,
						options->settings[i].value);
	op_buffer_text(out, "/>\n");
}

static void write_setup(const struct writer *writer)
{
	const struct op_xml_outline *outline = writer->outline;
	struct op_buffer *out = writer->out;

	op_buffer_text(out, "<setup>\n");
	for (size_t id = 0; id < outline->events.list.count; id++) {
		uint32_t event = outline->events.list.items[id].event;
		const struct op_event_info *info = &outline->profile->events.items[event].info;

		op_buffer_printf(out, "<eventsetup  id=\"%zu\"", id);
		op_append_xml_attribute(out, "eventname", info->name);
		op_buffer_printf(out, " unitmask=\"%" PRIu64 "\" setupcount=\"%" PRIu64 "\"/>\n",
				 info->unit_mask, op_profile_period(outline->profile, event));
	}
	op_buffer_text(out, "</setup>\n");
}

static void write_classes(const struct writer *writer)
{
	const struct op_xml_outline *outline = writer->outline;
	struct op_buffer *out = writer->out;

	op_buffer_text(out, "<classes>\n");
	op_vector_each(class, &outline->classes) {
		uint32_t event = outline->events.list.items[class->event].event;

		op_buffer_printf(out, "<class  name=\"c%td\"", class - outline->classes.items);
		if (outline->cpu_count > 1)
			op_buffer_printf(out, " cpu=\"%" PRId32 "\"", class->cpu);
		if (outline->events.list.count > 1)
			op_buffer_printf(out, " event=\"%" PRIu32 "\"", class->event);
		if (op_xml_has_masks(outline))
			op_buffer_printf(out, " mask=\"%" PRIu64 "\"",
					 outline->profile->events.items[event].info.unit_mask);
		op_buffer_text(out, "/>\n");
	}
	op_buffer_text(out, "</classes>\n");
}

static void write_count(const struct writer *writer, size_t class, uint64_t weight)
{
	if (!weight)
		return;
	op_buffer_text(writer->out, "<count");
	if (op_xml_has_classes(writer->outline))
		op_buffer_printf(writer->out, "  class=\"c%zu\"", class);
	op_buffer_printf(writer->out, ">\n%" PRIu64 "</count>\n",
			 op_xml_amount(writer->outline, class, weight));
}

static void write_counts(const struct writer *writer, const uint64_t *weights)
{
	for (size_t i = 0; i < writer->outline->classes.count; i++)
		write_count(writer, i, weights[i]);
}

static void write_sums(const struct writer *writer, struct span span)
{
	for (size_t i = 0; i < writer->outline->classes.count; i++) {
		uint64_t sum = 0;

		for (struct op_xml_entry *const *entry = span.begin; entry < span.end; entry++)
			op_weight_add(&sum, (*entry)->weights[i]);
		write_count(writer, i, sum);
	}
}

static void open_named(const struct writer *writer, const char *element, const char *name)
{
	op_buffer_printf(writer->out, "<%s ", element);
	op_append_xml_attribute(writer->out, "name", name);
	op_buffer_text(writer->out, ">\n");
}

// As in OProfile, only the calls of a symbol in a module say which module they lie in.
static void write_calls(const struct writer *writer, const struct op_xml_entry *entry,
			const char *element, const op_xml_calls *calls)
{
	bool with_modules = !op_xml_in_binary(writer->outline, entry);
	struct op_buffer *out = writer->out;

	op_buffer_printf(out, "<%s>\n", element);
	op_vector_each(call, calls) {
		if (with_modules)
			open_named(writer, "module", call->other->image->name);
		op_buffer_printf(out, "<symbol  idref=\"%" PRIu32 "\"%s>\n",
				 op_xml_symbol_id(writer->tables, call->other),
				 call->weights == entry->weights ? " self=\"true\"" : "");
		write_counts(writer, call->weights);
		op_buffer_text(out, with_modules ? "</symbol>\n</module>\n" : "</symbol>\n");
	}
	op_buffer_printf(out, "</%s>\n", element);
}

static bool is_shown(const struct writer *writer, const struct op_xml_entry *entry)
{
	if (!writer->tables->options->functions[entry->function])
		return false;
	for (size_t i = 0; i < writer->outline->classes.count; i++)
		if (op_percent(entry->weights[i], writer->outline->classes.items[i].weight) >=
		    writer->tables->options->threshold)
			return true;
	return false;
}

static void write_symbol(const struct writer *writer, const struct op_xml_entry *entry)
{
	struct op_buffer *out = writer->out;

	op_buffer_printf(out, "<symbol  idref=\"%" PRIu32 "\"",
			 op_xml_symbol_id(writer->tables, entry));
	if (entry->details.count) {
		size_t first = op_xml_add_details(writer->tables, entry);

		op_buffer_printf(out, " detaillo=\"%zu\" detailhi=\"%zu\"", first,
				 first + entry->details.count - 1);
	}
	op_buffer_text(out, ">\n");
	if (writer->outline->shape.calls) {
		write_calls(writer, entry, "callers", &entry->callers);
		write_calls(writer, entry, "callees", &entry->callees);
	}
	write_counts(writer, entry->weights);
	op_buffer_text(out, "</symbol>\n");
}

static void write_images(const struct writer *writer, struct span rest)
{
	for (struct span image; take(&rest, same_image, &image);) {
		bool module = !op_xml_in_binary(writer->outline, *image.begin);

		if (module)
			open_named(writer, "module", (*image.begin)->image->name);
		write_sums(writer, image);
		for (struct op_xml_entry *const *entry = image.begin; entry < image.end; entry++)
			if (is_shown(writer, *entry))
				write_symbol(writer, *entry);
		if (module)
			op_buffer_text(writer->out, "</module>\n");
	}
}

static void write_binaries(const struct writer *writer, struct span rest)
{
	bool by_image = writer->outline->shape.merge & OP_MERGE_LIB;

	for (struct span binary; take(&rest, by_image ? same_image : same_owner, &binary);) {
		const struct op_xml_entry *first = *binary.begin;

		open_named(writer, "binary", by_image ? first->image->name : first->owner->name);
		write_images(writer, binary);
		op_buffer_text(writer->out, "</binary>\n");
	}
}

static void write_threads(const struct writer *writer, struct span rest)
{
	for (struct span thread; take(&rest, same_owner, &thread);) {
		uint32_t tid = (*thread.begin)->owner->tid;

		if (tid)
			op_buffer_printf(writer->out, "<thread  tid=\"%" PRIu32 "\">\n", tid);
		else
			op_buffer_text(writer->out, "<thread  tid=\"all\">\n");
		write_sums(writer, thread);
		write_images(writer, thread);
		op_buffer_text(writer->out, "</thread>\n");
	}
}

static void write_processes(const struct writer *writer, struct span rest)
{
	for (struct span process; take(&rest, same_process, &process);) {
		const struct op_xml_owner *owner = (*process.begin)->owner;

		op_buffer_printf(writer->out, "<process  pid=\"%" PRIu32 "\"", owner->tgid);
		op_append_xml_attribute(writer->out, "name", owner->name);
		op_buffer_text(writer->out, ">\n");
		write_sums(writer, process);
		write_threads(writer, process);
		op_buffer_text(writer->out, "</process>\n");
	}
}

struct op_error *op_xml_report(struct op_buffer *out, const struct op_profile *profile,
			       const struct op_xml_options *options)
{
	op_auto(op_xml_outline) struct op_xml_outline outline = { .profile = profile,
								  .shape = options->shape };
	op_auto(op_xml_tables) struct op_xml_tables tables = { .outline = &outline,
							       .options = options };
	const struct writer writer = { out, &outline, &tables };

	OP_TRY(op_xml_outline_fill(&outline));
	struct span all = { outline.entries.items, outline.entries.items + outline.entries.count };

	write_opening(&writer, options);
	write_setup(&writer);
	if (op_xml_has_classes(&outline))
		write_classes(&writer);
	op_buffer_text(out, "\n");
	if (outline.by_thread)
		write_processes(&writer, all);
	else
		write_binaries(&writer, all);
	op_xml_tables_write(out, &tables);
	op_buffer_text(out, "</profile>\n");
	return NULL;
}
