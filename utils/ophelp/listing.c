#include "utils/ophelp/listing.h"

#include <inttypes.h>
#include <stdio.h>

#include "libop/base/xml.h"

enum { LINE_WIDTH = 80, TAB_WIDTH = 8, MASK_INDENT = 14, COUNTER_MASK_BITS = 31 };

static const char *advice(const struct ophelp_cpu *cpu)
{
	return cpu->has_counters ?
		       "The CPU maker's manuals describe these events in full." :
		       "No hardware counter can be used here; 'op-check-perfevents -v' says why.";
}

static uint64_t default_mask(const struct op_event_name *event)
{
	uint64_t mask = 0;

	for (size_t i = 0; i < event->mask_count; i++)
		if (event->masks[i].is_default)
			mask |= event->masks[i].code;
	return mask;
}

// Starts after a tab, and breaks lines between words. `ending` is kept in one piece.
static void print_wrapped(const char *text, const char *ending, int indent)
{
	int column = TAB_WIDTH;

	for (const char *gap = ""; *text || ending; gap = " ") {
		const char *word = *text ? text : op_take(&ending);
		int length = (int)strcspn(word, *text ? " \n\t" : "");

		if (*gap && column + 1 + length > LINE_WIDTH) {
			printf("\n\t%*s", indent - TAB_WIDTH, "");
			column = indent;
			gap = "";
		}
		column += printf("%s%.*s", gap, length, word);
		if (*text)
			text += length + strspn(text + length, " \n\t");
	}
	putchar('\n');
}

static void print_event(const struct op_event_name *event, void *context)
{
	op_auto_free char *least = op_format("(min count: %" PRIu64 ")", event->least_count);

	(void)context;
	printf("%s: (counter: all)\n\t", event->name);
	print_wrapped(event->description, least, TAB_WIDTH);
	if (event->mask_count)
		printf("\tUnit masks (default 0x%" PRIx64 ")\n\t----------\n", default_mask(event));
	for (size_t i = 0; i < event->mask_count; i++) {
		const struct op_unit_mask *mask = &event->masks[i];
		op_auto_free char *line = op_format("0x%02" PRIx64 ": (name=%s) %s", mask->code,
						    mask->name, mask->description);

		putchar('\t');
		print_wrapped(line, NULL, MASK_INDENT);
	}
}

void ophelp_print_text(const struct ophelp_cpu *cpu)
{
	printf("oprofile: available events for CPU type \"%s\"\n\n%s\n\n", cpu->description,
	       advice(cpu));
	ophelp_each_event(cpu, print_event, NULL);
}

struct document {
	struct op_buffer text;
	unsigned counter_mask;
};

// Masks can be combined if they share no bits.
static const char *mask_category(const struct op_event_name *event)
{
	uint64_t used = 0;

	if (event->mask_count == 1)
		return "mandatory";
	for (size_t i = 0; i < event->mask_count; i++) {
		if (used & event->masks[i].code || !event->masks[i].code)
			return "exclusive";
		used |= event->masks[i].code;
	}
	return "bitmask";
}

static void append_masks(struct op_buffer *out, const struct op_event_name *event)
{
	op_buffer_printf(out, "<unit_masks default=\"%" PRIu64 "\" category=\"%s\">\n",
			 default_mask(event), mask_category(event));
	for (size_t i = 0; i < event->mask_count; i++) {
		op_buffer_text(out, "<unit_mask");
		op_append_xml_attribute(out, "name", event->masks[i].name);
		op_buffer_printf(out, " mask=\"%" PRIu64 "\"", event->masks[i].code);
		op_append_xml_attribute(out, "desc", event->masks[i].description);
		op_buffer_text(out, "/>\n");
	}
	op_buffer_text(out, "</unit_masks>\n");
}

static void append_event(const struct op_event_name *event, void *context)
{
	struct document *document = context;
	struct op_buffer *out = &document->text;

	op_buffer_text(out, "<event");
	op_append_xml_attribute(out, "event_name", event->name);
	op_append_xml_attribute(out, "desc", event->description);
	op_buffer_printf(out, " counter_mask=\"%u\" min_count=\"%" PRIu64 "\">\n",
			 document->counter_mask, event->least_count);
	if (event->mask_count)
		append_masks(out, event);
	op_buffer_text(out, "</event>\n");
}

void ophelp_print_xml(const struct ophelp_cpu *cpu)
{
	int counters = OP_MIN(cpu->counters ?: OP_EVENT_LIMIT, COUNTER_MASK_BITS);
	struct document document = { .counter_mask = (1U << counters) - 1 };
	struct op_buffer *out = &document.text;

	op_buffer_text(
		out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<help_events schemaversion=\"2.0\">\n<header");
	op_append_xml_attribute(out, "title", cpu->description);
	op_append_xml_attribute(out, "doc", advice(cpu));
	op_buffer_text(out, "/>\n");
	ophelp_each_event(cpu, append_event, &document);
	op_buffer_text(out, "</help_events>\n");
	if (out->failed)
		op_out_of_memory();
	fputs(op_buffer_as_text(out), stdout);
	op_buffer_cleanup(out);
}
