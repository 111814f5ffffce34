#include "pp/export/speedscope.h"

#include "libop/base/json.h"
#include "pp/export/timeline.h"
#include "pp/model/function_names.h"

struct writer {
	const struct op_export *export;
	struct op_json json;
	struct op_intern frames; // the functions that stacks have used
	op_u32_vector path;
};

static void writer_cleanup(struct writer *writer)
{
	op_intern_cleanup(&writer->frames);
	op_vector_cleanup(&writer->path);
}

static void write_stack(struct writer *writer, uint32_t node)
{
	op_call_tree_path(writer->export->tree, node, &writer->path);
	op_json_begin_array(&writer->json);
	op_vector_each(step, &writer->path) {
		uint32_t function = writer->export->tree->nodes.items[*step].function;

		op_json_unsigned(&writer->json,
				 op_intern_add(&writer->frames, &function, sizeof(function)) - 1);
	}
	op_json_end_array(&writer->json);
}

static void write_track(struct writer *writer, const struct op_track *track)
{
	static const char *const units[] = { [OP_UNIT_COUNT] = "none",
					     [OP_UNIT_NANOSECONDS] = "nanoseconds",
					     [OP_UNIT_BYTES] = "bytes" };
	const struct op_export *export = writer->export;
	enum op_unit unit = export->profile->events.items[export->event].info.unit;
	struct op_json *json = &writer->json;
	op_auto(op_vector) op_u64_vector weights = { 0 };
	op_auto_free char *name =
		op_format("%s %u: %s %u", track->process->comm, track->process->id.tgid,
			  op_track_name(track), track->thread->info.tid);
	uint32_t previous = 0;

	op_json_begin_object(json);
	op_json_string(op_json_key(json, "type"), "sampled");
	op_json_string(op_json_key(json, "name"), name);
	op_json_string(op_json_key(json, "unit"), unit < OP_LENGTH(units) ? units[unit] : "none");
	op_json_unsigned(op_json_key(json, "startValue"), 0);
	op_json_double(op_json_key(json, "endValue"), op_export_quantity(export, track->weight));
	op_json_begin_array(op_json_key(json, "samples"));
	op_vector_each(moment, &track->moments) {
		if (!weights.count || moment->node != previous) {
			write_stack(writer, moment->node);
			op_vector_push(&weights, 0);
		}
		op_weight_add(&op_vector_last(&weights), moment->weight);
		previous = moment->node;
	}
	op_json_end_array(json);
	op_json_begin_array(op_json_key(json, "weights"));
	op_vector_each(weight, &weights)
		op_json_double(json, op_export_quantity(export, *weight));
	op_json_end_array(json);
	op_json_end_object(json);
}

static void write_frames(struct writer *writer)
{
	const struct op_profile *profile = writer->export->profile;
	op_auto(op_function_names) struct op_function_names names = { .profile = profile };
	op_auto_free struct op_function_source *sources = op_function_sources(profile);
	struct op_json *json = &writer->json;

	op_json_begin_array(op_json_key(json, "frames"));
	for (uint32_t id = 1; id <= op_intern_count(&writer->frames); id++) {
		uint32_t function = *(const uint32_t *)op_intern_get(&writer->frames, id);

		op_json_begin_object(json);
		op_json_string(op_json_key(json, "name"),
			       op_function_names_get(&names, function, OP_NAME_SHORT));
		if (sources[function].file)
			op_json_string(op_json_key(json, "file"), sources[function].file);
		if (sources[function].line)
			op_json_unsigned(op_json_key(json, "line"), sources[function].line);
		op_json_end_object(json);
	}
	op_json_end_array(json);
}

void op_write_speedscope(struct op_buffer *out, const struct op_export *export)
{
	op_auto(writer) struct writer writer = { .export = export,
						 .json = { .out = out, .line_depth = 2 } };
	op_auto(op_timeline) struct op_timeline timeline = { 0 };
	struct op_json *json = &writer.json;

	op_timeline_build(&timeline, export);
	op_json_begin_object(json);
	op_json_string(op_json_key(json, "$schema"),
		       "https://www.speedscope.app/file-format-schema.json");
	op_json_string(op_json_key(json, "exporter"), "opexport@" PACKAGE_VERSION);
	op_json_string(op_json_key(json, "name"), op_export_title(export));
	op_json_unsigned(op_json_key(json, "activeProfileIndex"), timeline.heaviest);
	op_json_begin_array(op_json_key(json, "profiles"));
	op_vector_each(track, &timeline.tracks)
		write_track(&writer, track);
	op_json_end_array(json);
	op_json_begin_object(op_json_key(json, "shared"));
	write_frames(&writer);
	op_json_end_object(json);
	op_json_end_object(json);
}
