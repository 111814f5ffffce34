#include "pp/session/shared.h"

#include "libop/base/text.h"
#include "pp/report/text_table.h"
#include "pp/sum/input.h"

void op_table_begin_json(struct op_json *json, const char *report)
{
	json->line_depth = 2;
	op_json_begin_report(json, report);
}

void op_table_render(struct op_json *json, const struct op_table *table,
		     enum op_table_format format)
{
	if (format == OP_TABLE_JSON) {
		op_json_rows(op_json_key(json, "rows"), table);
		op_json_end_object(json);
	} else if (format == OP_TABLE_CSV) {
		op_csv_table(json->out, table, true);
	} else {
		op_text_columns(json->out, table);
	}
}

struct op_error *op_select_input(struct op_report_input *input, const char *word,
				 const char *const *specification, unsigned detail)
{
	op_auto(op_input) struct op_input session = { 0 };

	OP_TRY(op_input_resolve(&session, word,
				op_report_session_dir_option() ?: op_session_dir_option));
	input->session_dir = op_take(&session.session_dir);
	input->session = op_take(&session.name);
	input->stacks_optional = input->compared = true;
	struct op_error *error = op_report_input_select(input, specification, detail);
	// The root is set once the options are read, and their faults are not this input's.
	return input->root ? op_error_context(error, "%s", word) : error;
}

struct op_error *op_matching_event(const struct op_report_input *first,
				   const struct op_report_input *other, uint32_t *event)
{
	const struct op_profile *profile = other->profile;
	const struct op_event_info *wanted =
		&first->profile->events.items[first->default_event].info;

	op_vector_each(sample, &profile->samples) {
		*event = profile->contexts.items[sample->context].event;
		const struct op_event_info *info = &profile->events.items[*event].info;

		if (op_equal(info->name, wanted->name) && info->unit == wanted->unit &&
		    info->unit_mask == wanted->unit_mask)
			return (info->flags ^ wanted->flags) & OP_EVENT_LIVE ?
				       op_error_new(
					       "cannot compare live objects with all allocations; record both inputs with --alloc-live, or neither") :
				       NULL;
	}
	return op_error_new("cannot compare %s with %s; both inputs need samples of one event in "
			    "one unit, which event:NAME selects",
			    wanted->name, profile->events.items[other->default_event].info.name);
}
