#include "pp/viewer/data.h"

#include <time.h>

#include "libop/base/clock.h"
#include "libop/base/json.h"
#include "libop/base/map.h"
#include "libop/base/units.h"
#include "pp/command/warnings.h"
#include "pp/model/category.h"
#include "pp/report/runtime_advice.h"
#include "pp/viewer/listings.h"
#include "pp/viewer/memory.h"
#include "pp/viewer/reduce.h"

enum { MOST_WARNINGS = 100 }; // of each side

// Numbers a table's entries from 0 as they are first mentioned, so unused ones are left out.
struct numbering {
	op_u32_vector ids;
	op_u32_vector numbers; // by id, plus 1
};

struct writer {
	const struct op_page *page;
	struct op_json json;
	struct op_page_tables tables;
	struct op_page_listings listings;
	op_page_memory memory;
	struct numbering contexts;
	struct numbering threads;
	struct numbering processes;
	struct numbering frames;
	struct numbering functions;
};

static void numbering_cleanup(struct numbering *numbering)
{
	op_vector_cleanup(&numbering->ids);
	op_vector_cleanup(&numbering->numbers);
}

static void writer_cleanup(struct writer *writer)
{
	op_page_tables_cleanup(&writer->tables);
	op_page_listings_cleanup(&writer->listings);
	op_page_memory_cleanup(&writer->memory);
	numbering_cleanup(&writer->contexts);
	numbering_cleanup(&writer->threads);
	numbering_cleanup(&writer->processes);
	numbering_cleanup(&writer->frames);
	numbering_cleanup(&writer->functions);
}

static void write_number(struct op_json *json, struct numbering *numbering, uint32_t id)
{
	op_vector_extend(&numbering->numbers, (size_t)id + 1);
	if (!numbering->numbers.items[id])
		numbering->numbers.items[id] = op_vector_push(&numbering->ids, id) + 1;
	op_json_unsigned(json, numbering->numbers.items[id] - 1);
}

static void write_facts(struct op_json *json, const struct op_profile *profile)
{
	const char *host = op_profile_property(profile, OP_PROPERTY_HOST);
	time_t start = (time_t)(profile->recording.start / OP_SECOND);
	struct tm local;
	char when[64];

	if (start && localtime_r(&start, &local) &&
	    strftime(when, sizeof(when), "%F %T %Z", &local))
		op_json_string(json, when);
	if (profile->recording.measured)
		op_json_string(json, op_format_duration(profile->recording.elapsed).text);
	if (*host)
		op_json_string(json, host);
}

static void write_warnings(struct op_json *json, const struct op_page_side *side, bool labelled)
{
	op_auto(op_strings) op_strings warnings = { 0 };

	op_describe_loss(side->profile, &warnings);
	op_advise_on_unnamed_code(side->profile, &warnings);
	op_vector_each(notice, &side->profile->recording.notices)
		op_vector_push(&warnings, op_format("%s", notice->text));
	op_vector_each(warning, &side->profile->warnings)
		op_vector_push(&warnings, op_format("%s", *warning));
	for (size_t i = 0; i < OP_MIN(warnings.count, MOST_WARNINGS + 1); i++) {
		op_auto_free char *text =
			i == MOST_WARNINGS ? op_format("and %zu more", warnings.count - i) :
					     op_format("%s%s%s", labelled ? side->label : "",
						       labelled ? ": " : "", warnings.items[i]);

		op_json_string(json, text);
	}
}

static void write_heading(struct op_json *json, const struct op_page *page)
{
	const struct op_page_side *end = page->sides + page->side_count;
	const char *command = op_profile_property(end[-1].profile, OP_PROPERTY_COMMAND);
	double lost = 0;
	double taken = 0;

	op_json_string(op_json_key(json, "title"), *command ? command : "Profile");
	op_json_begin_array(op_json_key(json, "facts"));
	if (page->side_count == 1)
		write_facts(json, page->sides[0].profile);
	op_json_end_array(json);
	op_json_begin_array(op_json_key(json, "sides"));
	for (const struct op_page_side *side = page->sides; side < end; side++) {
		op_json_string(json, side->label);
		lost += (double)side->profile->recording.lost_samples;
		taken += (double)op_profile_sample_count(side->profile);
	}
	op_json_end_array(json);
	op_json_double(op_json_key(json, "lost"), lost ? lost / (lost + taken) : 0);
	op_json_begin_array(op_json_key(json, "warnings"));
	for (const struct op_page_side *side = page->sides; side < end; side++)
		write_warnings(json, side, page->side_count > 1);
	op_json_end_array(json);
}

static void write_scales(struct op_json *json, const struct op_page_tables *tables, bool comparing)
{
	op_json_begin_array(op_json_key(json, "reductions"));
	op_vector_each(reduction, &tables->reductions)
		op_json_string(json, *reduction);
	op_json_end_array(json);
	op_json_begin_array(op_json_key(json, "events"));
	op_vector_each(event, &tables->events) {
		op_json_begin_object(json);
		op_json_string(op_json_key(json, "name"), event->name);
		op_json_string(op_json_key(json, "unit"), event->unit);
		op_json_double(op_json_key(json, "nanoseconds"), event->nanoseconds);
		op_json_end_object(json);
	}
	op_json_end_array(json);
	op_json_unsigned(op_json_key(json, "start"),
			 comparing ? 0 : tables->start / OP_MILLISECOND);
	op_json_unsigned(op_json_key(json, "step"), tables->step);
	op_json_unsigned(op_json_key(json, "buckets"),
			 tables->step ? (tables->length + tables->step - 1) / tables->step : 1);
}

static void write_samples(struct writer *writer)
{
	const struct op_page_tables *tables = &writer->tables;
	struct op_json *json = &writer->json;

	op_json_begin_object(op_json_key(json, "samples"));
	op_json_begin_array(op_json_key(json, "context"));
	op_vector_each(sample, &tables->samples)
		write_number(json, &writer->contexts, sample->context);
	op_json_end_array(json);
	op_json_begin_array(op_json_key(json, "node"));
	op_vector_each(sample, &tables->samples)
		op_json_unsigned(json, sample->node);
	op_json_end_array(json);
	op_json_begin_array(op_json_key(json, "bucket"));
	op_vector_each(sample, &tables->samples)
		op_json_unsigned(json, tables->step ? sample->time / tables->step : 0);
	op_json_end_array(json);
	op_json_begin_array(op_json_key(json, "amount"));
	op_vector_each(sample, &tables->samples)
		op_json_double(json, sample->amount);
	op_json_end_array(json);
	op_json_begin_array(op_json_key(json, "place"));
	op_vector_each(sample, &tables->samples)
		op_json_unsigned(json, sample->place);
	op_json_end_array(json);
	op_json_end_object(json);
}

static void write_nodes(struct writer *writer)
{
	const struct op_intern *nodes = &writer->tables.nodes;
	struct op_json *json = &writer->json;

	op_json_begin_object(op_json_key(json, "nodes"));
	op_json_begin_array(op_json_key(json, "up"));
	op_json_unsigned(json, 0);
	for (uint32_t id = 1; id <= op_intern_count(nodes); id++)
		op_json_unsigned(
			json, id - ((const struct op_page_node *)op_intern_get(nodes, id))->parent);
	op_json_end_array(json);
	op_json_begin_array(op_json_key(json, "frame"));
	op_json_unsigned(json, 0);
	for (uint32_t id = 1; id <= op_intern_count(nodes); id++)
		write_number(json, &writer->frames,
			     ((const struct op_page_node *)op_intern_get(nodes, id))->frame);
	op_json_end_array(json);
	op_json_end_object(json);

	op_json_begin_array(op_json_key(json, "frames"));
	op_vector_each(id, &writer->frames.ids) {
		const struct op_page_frame *frame = op_intern_get(&writer->tables.frames, *id);

		op_json_begin_array(json);
		write_number(json, &writer->functions, frame->function);
		op_json_string(json, frame->category == OP_CATEGORY_COMPILED ?
					     "java" :
					     op_category_styles[frame->category].key);
		op_json_end_array(json);
	}
	op_json_end_array(json);
}

static void write_calls(struct writer *writer)
{
	struct op_json *json = &writer->json;

	op_json_begin_array(op_json_key(json, "calls"));
	op_vector_each(calls, &writer->tables.calls) {
		op_json_begin_array(json);
		write_number(json, &writer->contexts, calls->context);
		if (calls->caller)
			write_number(json, &writer->functions, calls->caller);
		else
			op_json_signed(json, -1);
		write_number(json, &writer->functions, calls->function);
		op_json_unsigned(json, calls->count);
		op_json_unsigned(json, calls->total);
		op_json_end_array(json);
	}
	op_json_end_array(json);
}

static void write_listings(struct writer *writer)
{
	struct op_json *json = &writer->json;

	op_json_begin_array(op_json_key(json, "listings"));
	op_vector_each(listing, &writer->listings.list) {
		op_json_begin_object(json);
		write_number(op_json_key(json, "function"), &writer->functions,
			     writer->tables.function_of.items[listing->function]);
		op_json_string(op_json_key(json, "kind"), listing->kind);
		op_json_string(op_json_key(json, "title"), listing->title);
		op_json_begin_array(op_json_key(json, "rows"));
		op_vector_each(row, &listing->rows) {
			op_json_begin_array(json);
			op_json_string(json, row->label);
			op_json_string(json, row->text);
			op_json_unsigned(json, row->mark);
			op_json_end_array(json);
		}
		op_json_end_array(json);
		op_json_end_object(json);
	}
	op_json_end_array(json);
}

static void write_places(struct op_json *json, const struct op_intern *places)
{
	op_json_begin_array(op_json_key(json, "places"));
	for (uint32_t id = 0; id <= op_intern_count(places); id++) {
		const struct op_page_place *place = id ? op_intern_get(places, id) : NULL;

		op_json_begin_array(json);
		if (place && place->line)
			op_json_unsigned(json, place->line);
		if (place && place->instruction)
			op_json_unsigned(json, place->instruction);
		op_json_end_array(json);
	}
	op_json_end_array(json);
}

// Overloads share their short name, so they get their long ones.
static void write_functions(struct writer *writer)
{
	op_auto(op_map) struct op_map long_names = { 0 };
	op_auto(op_map) struct op_map overloaded = { 0 };
	struct op_json *json = &writer->json;

	op_vector_each(id, &writer->functions.ids) {
		const struct op_page_function *function =
			op_intern_get(&writer->tables.functions, *id);
		const char *seen = op_map_get_pointer(&long_names, (uintptr_t)function->name);

		if (seen && seen != function->long_name)
			op_map_put(&overloaded, (uintptr_t)function->name, true);
		op_map_put_pointer(&long_names, (uintptr_t)function->name, function->long_name);
	}
	op_json_begin_array(op_json_key(json, "functions"));
	op_vector_each(id, &writer->functions.ids) {
		const struct op_page_function *function =
			op_intern_get(&writer->tables.functions, *id);
		bool ambiguous = op_map_get(&overloaded, (uintptr_t)function->name);

		op_json_begin_object(json);
		op_json_string(op_json_key(json, "name"),
			       ambiguous ? function->long_name : function->name);
		op_json_string(op_json_key(json, "image"), function->image);
		op_json_bool(op_json_key(json, "named"), function->named);
		op_json_end_object(json);
	}
	op_json_end_array(json);
}

static void write_contexts(struct writer *writer)
{
	struct op_json *json = &writer->json;

	op_json_begin_array(op_json_key(json, "contexts"));
	op_vector_each(id, &writer->contexts.ids) {
		const struct op_page_context *context =
			op_intern_get(&writer->tables.contexts, *id);

		op_json_begin_object(json);
		op_json_unsigned(op_json_key(json, "side"), context->side);
		op_json_unsigned(op_json_key(json, "event"), context->event - 1);
		write_number(op_json_key(json, "thread"), &writer->threads, context->thread);
		op_json_bool(op_json_key(json, "cut"), context->cut);
		op_json_string(op_json_key(json, "state"), context->state);
		op_json_end_object(json);
	}
	op_json_end_array(json);
}

static void write_threads(struct writer *writer)
{
	struct op_json *json = &writer->json;

	op_json_begin_array(op_json_key(json, "threads"));
	op_vector_each(id, &writer->threads.ids) {
		const struct op_page_thread *thread = op_intern_get(&writer->tables.threads, *id);

		op_json_begin_object(json);
		op_json_string(op_json_key(json, "name"), thread->name);
		op_json_unsigned(op_json_key(json, "tid"), thread->tid);
		write_number(op_json_key(json, "process"), &writer->processes, thread->process);
		op_json_end_object(json);
	}
	op_json_end_array(json);
}

static void write_processes(struct writer *writer)
{
	struct op_json *json = &writer->json;

	op_json_begin_array(op_json_key(json, "processes"));
	op_vector_each(id, &writer->processes.ids) {
		const struct op_page_process *process =
			op_intern_get(&writer->tables.processes, *id);

		op_json_begin_object(json);
		op_json_string(op_json_key(json, "name"), process->name);
		op_json_unsigned(op_json_key(json, "pid"), process->pid);
		op_json_string(op_json_key(json, "cgroup"), process->cgroup);
		op_json_end_object(json);
	}
	op_json_end_array(json);
}

static void write_memory(struct writer *writer)
{
	struct op_json *json = &writer->json;

	op_json_begin_array(op_json_key(json, "memory"));
	op_vector_each(series, &writer->memory) {
		op_json_begin_object(json);
		if (series->process)
			write_number(op_json_key(json, "process"), &writer->processes,
				     series->process);
		else
			op_json_signed(op_json_key(json, "process"), -1);
		op_json_string(op_json_key(json, "name"), series->name);
		op_json_begin_array(op_json_key(json, "times"));
		op_vector_each(point, &series->points)
			op_json_unsigned(json, op_page_time(&writer->tables, point->time));
		op_json_end_array(json);
		op_json_begin_array(op_json_key(json, "bytes"));
		op_vector_each(point, &series->points) {
			if (op_memory_is_value(point->value))
				op_json_unsigned(json, point->value);
			else
				op_json_null(json);
		}
		op_json_end_array(json);
		op_json_end_object(json);
	}
	op_json_end_array(json);
}

void op_page_write_data(struct op_buffer *out, const struct op_page *page)
{
	op_auto(writer) struct writer writer = { .page = page, .json.out = out };
	struct op_json *json = &writer.json;

	if (page->listings)
		op_page_listings_build(&writer.listings, page);
	op_page_tables_build(&writer.tables, page, writer.listings.place_of);
	op_page_reduce(&writer.tables, page->limits);
	op_page_memory_build(&writer.memory, &writer.tables, page);

	op_json_begin_object(json);
	write_heading(json, page);
	write_scales(json, &writer.tables, page->side_count > 1);
	// Each table comes after those that mention its entries.
	write_samples(&writer);
	write_nodes(&writer);
	write_calls(&writer);
	write_listings(&writer);
	write_places(json, &writer.listings.places);
	write_functions(&writer);
	write_contexts(&writer);
	write_threads(&writer);
	write_memory(&writer);
	write_processes(&writer);
	op_json_end_object(json);
}
