#include "pp/export/svg.h"

#include <ctype.h>
#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/base/xml.h"
#include "pp/export/timeline.h"
#include "pp/model/function_names.h"
#include "pp/report/amount.h"

enum {
	// In pixels.
	GRAPH_WIDTH = 1200,
	MARGIN = 10,
	HEADER = 70,
	ROW = 16,
	PADDING = 3,

	BOX_LIMIT = 20000,
	NAME_LIMIT = 300, // characters
};

#define CHARACTER_WIDTH 7.25 // of a 12 px monospace font
#define LEAST_WIDTH 0.1

// One name under one caller, however its code ran.
struct box {
	uint32_t parent; // always a smaller id
	uint32_t depth;
	const char *name;
	uint64_t weight;
	uint64_t shares[OP_CATEGORIES];
	uint64_t left; // the weight to its left
	uint64_t next_left; // the same for its next child
};

// Box 0 is the whole.
struct graph {
	const struct op_export *export;
	struct op_function_names functions;
	struct op_intern names;
	struct op_map children; // from a box and a name to a box
	OP_VECTOR(struct box) boxes;
	OP_VECTOR(struct box *) order;
	op_u32_vector path;
};

static void graph_cleanup(struct graph *graph)
{
	op_function_names_cleanup(&graph->functions);
	op_intern_cleanup(&graph->names);
	op_map_cleanup(&graph->children);
	op_vector_cleanup(&graph->boxes);
	op_vector_cleanup(&graph->order);
	op_vector_cleanup(&graph->path);
}

static void weigh(struct box *box, enum op_category category, uint64_t weight)
{
	op_weight_add(&box->weight, weight);
	op_weight_add(&box->shares[category], weight);
}

static uint32_t enter(struct graph *graph, uint32_t parent, const char *name,
		      enum op_category category, uint64_t weight)
{
	if (!*name)
		name = op_marker_name(OP_MARKER_UNKNOWN);
	uint32_t text = op_intern_add(&graph->names, name, strlen(name));
	uint32_t id = op_map_get(&graph->children, op_pair(parent, text));

	if (!id) {
		id = op_vector_push(&graph->boxes,
				    (struct box){ .parent = parent,
						  .depth = graph->boxes.items[parent].depth + 1,
						  .name = op_intern_get(&graph->names, text) });
		op_map_put(&graph->children, op_pair(parent, text), id);
	}
	weigh(&graph->boxes.items[id], category, weight);
	return id;
}

static void add_stack(struct graph *graph, const struct op_track *track,
		      const struct op_moment *moment)
{
	const struct op_call_tree *tree = graph->export->tree;
	uint32_t box = enter(graph, 0, track->process->comm, OP_CATEGORY_OTHER, moment->weight);

	weigh(&graph->boxes.items[0], OP_CATEGORY_OTHER, moment->weight);
	if (graph->export->threads)
		box = enter(graph, box, op_track_name(track), OP_CATEGORY_OTHER, moment->weight);
	op_call_tree_path(tree, moment->node, &graph->path);
	op_vector_each(node, &graph->path) {
		const struct op_tree_site *site = op_call_tree_site(tree, *node);

		box = enter(graph, box,
			    op_function_names_get(&graph->functions, site->function, OP_NAME_SHORT),
			    site->category, moment->weight);
	}
}

// In both orders, a box comes after its parent.
static int by_name(const void *left, const void *right)
{
	const struct box *a = *(struct box *const *)left;
	const struct box *b = *(struct box *const *)right;

	return OP_COMPARE(a->depth, b->depth) ?: strcmp(a->name, b->name);
}

static int by_weight(const void *left, const void *right)
{
	const struct box *a = *(struct box *const *)left;
	const struct box *b = *(struct box *const *)right;

	return OP_COMPARE(b->weight, a->weight)	      ?:
		       OP_COMPARE(a->depth, b->depth) ?:
							OP_COMPARE(a->left, b->left);
}

static double fraction(uint64_t part, uint64_t whole)
{
	return whole ? (double)part / (double)whole : 0;
}

static double pixels(const struct graph *graph, uint64_t weight)
{
	return GRAPH_WIDTH * fraction(weight, graph->boxes.items[0].weight);
}

// Leaves in `order` the boxes to draw.
static void lay_out(struct graph *graph)
{
	op_vector_each(box, &graph->boxes)
		op_vector_push(&graph->order, box);
	op_vector_sort(&graph->order, by_name);
	for (size_t i = 1; i < graph->order.count; i++) {
		struct box *box = graph->order.items[i];
		struct box *parent = &graph->boxes.items[box->parent];

		box->left = box->next_left = parent->next_left;
		op_weight_add(&parent->next_left, box->weight);
	}
	op_vector_sort(&graph->order, by_weight);
	graph->order.count = OP_MIN(graph->order.count, BOX_LIMIT);
	while (graph->order.count &&
	       pixels(graph, op_vector_last(&graph->order)->weight) < LEAST_WIDTH)
		graph->order.count--;
}

// Appends at most `limit` characters, of which the last is an ellipsis if some are left out.
static void append_shortened(struct op_buffer *out, const char *text, size_t limit)
{
	op_auto(op_buffer) struct op_buffer clean = { 0 };
	size_t characters = 0;
	size_t last = 0;

	op_append_printable(&clean, text);
	for (size_t at = 0; at < clean.size; at++) {
		if ((clean.data[at] & 0xc0) == 0x80)
			continue;
		if (++characters > limit) {
			clean.size = last;
			op_buffer_text(&clean, "\u2026");
			break;
		}
		last = at;
	}
	op_append_xml(out, op_buffer_as_text(&clean));
}

// "pkg.Class.run" becomes "Class.run". Otherwise most narrow frames of Java would read alike.
static const char *without_package(const char *name)
{
	const char *rest = name + strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_.");

	return rest > name && rest[-1] == '.' && isupper((unsigned char)*rest) ? rest : name;
}

static void append_amount(struct op_buffer *out, const struct op_export *export, uint64_t weight)
{
	const struct op_event_info *event = &export->profile->events.items[export->event].info;
	uint64_t amount = op_profile_amount(export->profile, export->event, weight);
	const char *unit = "event";

	if (op_display_unit(event) != OP_UNIT_COUNT) {
		op_buffer_text(out, op_format_amount(event->unit, amount).text);
		return;
	}
	if (event->flags & OP_EVENT_SAMPLED)
		unit = "sample";
	else if (event->unit == OP_UNIT_NANOSECONDS)
		unit = "nanosecond";
	op_buffer_printf(out, "%" PRIu64 " %s%s", amount, unit, amount == 1 ? "" : "s");
}

static void write_box(struct op_buffer *out, const struct graph *graph, const struct box *box,
		      uint32_t depth)
{
	double x = MARGIN + pixels(graph, box->left);
	double width = pixels(graph, box->weight);
	double room = (width - 2 * PADDING) / CHARACTER_WIDTH;
	uint32_t y = HEADER + (depth - box->depth) * ROW;
	size_t largest = 0;

	op_buffer_text(out, "<g><title>");
	append_shortened(out, box->name, NAME_LIMIT);
	op_buffer_text(out, "\n");
	append_amount(out, graph->export, box->weight);
	op_buffer_printf(out, ", %.2f%%", 100 * width / GRAPH_WIDTH);
	for (size_t i = OP_CATEGORY_OTHER + 1; i < OP_CATEGORIES; i++) {
		if (box->shares[i])
			op_buffer_printf(out, "\n%s: %.3g%%", op_category_styles[i].label,
					 100 * fraction(box->shares[i], box->weight));
		if (box->shares[i] > box->shares[largest])
			largest = i;
	}
	op_buffer_printf(out,
			 "</title><rect class=\"%s\" x=\"%.2f\" y=\"%u\" width=\"%.2f\" "
			 "height=\"%d\" rx=\"2\"/>",
			 op_category_styles[largest].key, x, y, width, ROW - 1);
	if (room >= 3) {
		bool fits = strlen(box->name) <= (size_t)room;

		op_buffer_printf(out, "<text x=\"%.2f\" y=\"%u\">", x + PADDING, y + ROW - 5);
		append_shortened(out, fits ? box->name : without_package(box->name), (size_t)room);
		op_buffer_text(out, "</text>");
	}
	op_buffer_text(out, "</g>\n");
}

static void write_legend(struct op_buffer *out)
{
	double x = MARGIN;

	for (size_t i = 1; i <= OP_CATEGORIES; i++) {
		const struct op_category_style *style = &op_category_styles[i % OP_CATEGORIES];

		op_buffer_printf(out,
				 "<rect class=\"%s\" x=\"%.2f\" y=\"48\" width=\"12\" "
				 "height=\"12\"/><text x=\"%.2f\" y=\"58\">%s</text>\n",
				 style->key, x, x + ROW, style->label);
		x += 2 * ROW + CHARACTER_WIDTH * (double)strlen(style->label);
	}
}

static void write_header(struct op_buffer *out, const struct graph *graph, uint32_t height)
{
	const struct op_export *export = graph->export;
	int width = GRAPH_WIDTH + 2 * MARGIN;
	size_t omitted = graph->boxes.count - graph->order.count;

	op_buffer_printf(out,
			 "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
			 "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
			 "viewBox=\"0 0 %d %u\" font-family=\"monospace\" font-size=\"12\">\n"
			 "<style>\ng rect{stroke:#fff;stroke-width:.3}\ng:hover rect{stroke:#000;"
			 "stroke-width:1}\n",
			 width, height, width, height);
	for (size_t i = 0; i < OP_CATEGORIES; i++)
		op_buffer_printf(out, ".%s{fill:%s}\n", op_category_styles[i].key,
				 op_category_styles[i].fill);
	op_buffer_printf(out,
			 "</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
			 "<text x=\"%d\" y=\"20\" font-weight=\"bold\">",
			 MARGIN);
	append_shortened(out, op_export_title(export), (size_t)(GRAPH_WIDTH / CHARACTER_WIDTH));
	op_buffer_printf(out, "</text>\n<text x=\"%d\" y=\"38\">", MARGIN);
	append_shortened(out, export->profile->events.items[export->event].info.name, NAME_LIMIT);
	op_buffer_text(out, ": ");
	append_amount(out, export, graph->boxes.items[0].weight);
	if (omitted)
		op_buffer_printf(out, ". The narrowest frames are left out: %zu of %zu", omitted,
				 graph->boxes.count);
	op_buffer_text(out, "</text>\n");
	write_legend(out);
}

void op_write_svg(struct op_buffer *out, const struct op_export *export)
{
	op_auto(graph) struct graph graph = { .export = export,
					      .functions.profile = export->profile };
	op_auto(op_timeline) struct op_timeline timeline = { 0 };
	uint32_t depth = 0;

	op_timeline_build(&timeline, export);
	op_vector_push(&graph.boxes, (struct box){ .name = "all" });
	op_vector_each(track, &timeline.tracks)
		op_vector_each(moment, &track->moments)
			add_stack(&graph, track, moment);
	lay_out(&graph);
	op_vector_each(box, &graph.order)
		depth = OP_MAX(depth, (*box)->depth);
	write_header(out, &graph, HEADER + (depth + 1) * ROW + MARGIN);
	op_vector_each(box, &graph.order)
		write_box(out, &graph, *box, depth);
	op_buffer_text(out, "</svg>\n");
}
