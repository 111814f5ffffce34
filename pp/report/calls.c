#include "pp/report/calls.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/base/units.h"
#include "pp/report/text_table.h"

enum kind { FUNCTION, THREAD, MODULE, KINDS };

struct row {
	struct op_tally_row sorted_by;
	struct op_call_totals totals;
};

// A row is a list of named values. A blank row of each kind is put first, to add the fields.
struct report {
	struct op_table *table;
	const struct op_profile *profile;
	const struct op_view_options *options;
	bool for_people;
	union op_cell *cells; // NULL while fields are added
	OP_VECTOR(struct row) functions;
	uint64_t self_time;
	struct op_map processes; // that the selection left
};

static void report_cleanup(struct report *report)
{
	op_vector_each(row, &report->functions)
		free(row->sorted_by.function_name);
	op_vector_cleanup(&report->functions);
	op_map_cleanup(&report->processes);
}

// With no title, people do not see the value.
static void put(struct report *report, enum op_field_kind kind, const char *title, const char *key,
		union op_cell cell)
{
	struct op_table *table = report->table;
	size_t field = 0;

	while (field < table->fields.count && !op_equal(table->fields.items[field].key, key))
		field++;
	if (field == table->fields.count)
		op_table_add_field(table, kind, title, key);
	if (op_field_holds_text(kind))
		cell.text = op_table_string(table, cell.text);
	if (report->cells)
		report->cells[field] = cell;
}

static void put_text(struct report *report, const char *title, const char *key, const char *text)
{
	put(report, OP_FIELD_TEXT, title, key, (union op_cell){ .text = text });
}

static void put_number(struct report *report, const char *title, const char *key, uint64_t number)
{
	put(report, OP_FIELD_OPTIONAL, title, key, (union op_cell){ .amount = number });
}

static void put_count(struct report *report, const char *title, const char *key, uint64_t scaled)
{
	put_number(report, title, key, op_traced_amount(report->profile, scaled));
}

// Most calls take far less than the tenth of a millisecond that other reports show.
static struct op_quantity format_time(uint64_t time)
{
	struct op_quantity out = { "-" };

	if (time < OP_MICROSECOND)
		snprintf(out.text, sizeof(out.text), "%" PRIu64 " ns", time);
	else if (time < OP_MILLISECOND)
		snprintf(out.text, sizeof(out.text), "%.2f us", (double)time / OP_MICROSECOND);
	else if (time < OP_SECOND)
		snprintf(out.text, sizeof(out.text), "%.2f ms", (double)time / OP_MILLISECOND);
	else if (time != OP_ABSENT)
		snprintf(out.text, sizeof(out.text), "%.3f s", (double)time / OP_SECOND);
	return out;
}

static void put_time(struct report *report, const char *title, const char *key, uint64_t time)
{
	if (report->for_people)
		put_text(report, title, key, format_time(time).text);
	else
		put_number(report, title, key, time);
}

static void put_sum(struct report *report, const char *title, const char *key, uint64_t scaled)
{
	put_time(report, title, key, op_traced_amount(report->profile, scaled));
}

static void put_address(struct report *report, const char *title, const char *key, uint64_t address)
{
	op_auto_free char *text = op_format("0x%" PRIx64, address);

	put_text(report, title, key, text);
}

static const char *image_name(const struct report *report, uint32_t id)
{
	const struct op_profile_image *image = &report->profile->images.items[id];

	return report->options->full_paths ? image->name : image->short_name;
}

static void put_function(struct report *report, const struct row *row)
{
	const struct op_durations *total = &row->totals.total;
	const struct op_durations *self = &row->totals.self;
	const struct op_code_place *place = &row->sorted_by.place;

	put_count(report, "calls", "calls", row->totals.entered);
	put_count(report, "made", "calls_made", row->totals.calls_made);
	put_sum(report, "total", "total_ns", total->sum);
	put_time(report, "min", "total_min_ns", total->count ? total->min : OP_ABSENT);
	put_time(report, "max", "total_max_ns", total->count ? total->max : OP_ABSENT);
	put_sum(report, "self", "self_ns", self->sum);
	put_time(report, "min", "self_min_ns", self->count ? self->min : OP_ABSENT);
	put_time(report, "max", "self_max_ns", self->count ? self->max : OP_ABSENT);
	put(report, OP_FIELD_PERCENT, "self %", "self_percent",
	    (union op_cell){ .percent = op_percent(self->sum, report->self_time) });
	if (report->options->addresses)
		put_address(report, "vma", "address", place->address);
	if (report->options->source_lines) {
		put_text(report, "file", "file",
			 report->options->full_paths ? place->file : op_basename(place->file));
		put_number(report, "line", "line", place->line ?: OP_ABSENT);
	}
	put_text(report, "image name", "image", row->sorted_by.image_name);
	put_text(report, "symbol name", "symbol", row->sorted_by.function_name);
}

static void put_thread(struct report *report, const struct op_traced_thread *traced)
{
	const struct op_profile_thread *thread = &report->profile->threads.items[traced->thread];
	const struct op_process_info *process =
		&report->profile->processes.items[thread->process].info;
	const struct op_call_thread *figures = &traced->figures;

	// In text, only a function's row starts with a number.
	put_text(report, "state", "state", op_call_thread_state_name(figures->state));
	put_number(report, "pid", "tgid", process->id.tgid ?: OP_ABSENT);
	put_number(report, "tid", "tid", thread->info.tid ?: OP_ABSENT);
	put_count(report, "calls", "calls", figures->calls);
	put_number(report, "stack bytes", "deepest_stack_bytes", figures->deepest_stack);
	put_count(report, "overflows", "overflows", figures->overflows);
	put_count(report, "rejected", "rejected", figures->rejected);
	put_count(report, "unwinds", "unwinds", figures->unwinds);
	put_sum(report, "profiled", "profiled_ns", figures->profiled_time);
	put_sum(report, "overhead", "overhead_ns", figures->overhead_time);
	put_sum(report, "sleep", "sleep_ns", figures->sleep_time);
	put_text(report, "thread", "name", thread->info.name);
	put_text(report, "command", "command", process->command);
}

static void put_module(struct report *report, const struct op_traced_module *module)
{
	const struct op_call_module *segment = &module->segment;
	const char protection[] = { segment->protection & PROT_READ ? 'r' : '-',
				    segment->protection & PROT_WRITE ? 'w' : '-',
				    segment->protection & PROT_EXEC ? 'x' : '-', 0 };

	put_text(report, "state", "state", segment->loaded ? "loaded" : "unloaded");
	put_number(report, "pid", "tgid",
		   report->profile->processes.items[module->process].info.id.tgid ?: OP_ABSENT);
	put_address(report, "start", "start_address", segment->start);
	put_address(report, "end", "end_address", segment->end);
	put_address(report, "offset", "offset", segment->offset);
	put_text(report, "mode", "protection", protection);
	put_text(report, "module", "image", image_name(report, segment->image));
}

// The values that follow go into the new row, or only add their fields.
static void begin_row(struct report *report, enum kind kind, bool fields_only)
{
	static const char *const names[KINDS] = { "function", "thread", "module" };
	struct op_table *table = report->table;

	report->cells = fields_only ? NULL : op_table_add_row(table, 0);
	for (size_t i = 0; report->cells && i < table->fields.count; i++) {
		if (op_field_holds_text(table->fields.items[i].kind))
			report->cells[i].text = "";
		else if (op_field_holds_percent(table->fields.items[i].kind))
			report->cells[i].percent = NAN;
		else
			report->cells[i].amount = OP_ABSENT;
	}
	put_text(report, NULL, "kind", names[kind]);
}

static void add_fields(struct report *report, enum kind kind)
{
	begin_row(report, kind, true);
	if (kind == FUNCTION)
		put_function(report, &(struct row){ .sorted_by = { .image_name = "",
								   .function_name = (char[]){ "" },
								   .place.file = "" } });
	else if (kind == THREAD)
		put_thread(report, &(struct op_traced_thread){ 0 });
	else
		put_module(report, &(struct op_traced_module){ 0 });
}

static int by_address(const void *left, const void *right)
{
	const struct op_traced_module *a = left;
	const struct op_traced_module *b = right;

	if (a->process != b->process)
		return OP_COMPARE(a->process, b->process);
	return OP_COMPARE(a->segment.start, b->segment.start) ?:
		       OP_COMPARE(a->segment.image, b->segment.image);
}

static void add_modules(struct report *report)
{
	op_auto(op_vector) OP_VECTOR(struct op_traced_module) modules = { 0 };

	op_vector_each(module, &report->profile->traced.modules)
		if (op_map_get(&report->processes, module->process))
			op_vector_push(&modules, *module);
	op_vector_sort(&modules, by_address);
	op_vector_each(module, &modules) {
		begin_row(report, MODULE, false);
		put_module(report, module);
	}
}

static void add_functions(struct report *report)
{
	op_vector_each(row, &report->functions) {
		if (op_percent(row->totals.self.sum, report->self_time) <
		    report->options->threshold)
			continue;
		begin_row(report, FUNCTION, false);
		put_function(report, row);
	}
}

static void add_threads(struct report *report)
{
	const struct op_profile *profile = report->profile;

	op_vector_each(thread, &profile->traced.threads) {
		if (!op_map_get(&report->processes, profile->threads.items[thread->thread].process))
			continue;
		begin_row(report, THREAD, false);
		put_thread(report, thread);
	}
}

static void add_rows(struct report *report, enum kind kind)
{
	if (kind == FUNCTION)
		add_functions(report);
	else if (kind == THREAD)
		add_threads(report);
	else
		add_modules(report);
}

static int compare_rows(const void *left, const void *right, void *order)
{
	struct row a = *(const struct row *)left;
	struct row b = *(const struct row *)right;

	// Sorting moves the rows, so they cannot keep pointers into themselves.
	a.sorted_by.weights = &a.totals.self.sum;
	b.sorted_by.weights = &b.totals.self.sum;
	return op_tally_compare(&a.sorted_by, &b.sorted_by, order);
}

static struct row make_row(const struct report *report, uint32_t id)
{
	const struct op_profile_symbol *symbol = &report->profile->symbols.items[id];

	return (struct row){
		.sorted_by = { .symbol = id,
			       .application_name = "",
			       .image_name =
				       image_name(report, op_symbol_image(report->profile, id)),
			       .function_name = op_function_name(report->profile, symbol->function),
			       .place = { symbol->address, symbol->file, symbol->line } }
	};
}

// By symbol, so that static functions with one name stay apart.
static void gather(struct report *report)
{
	const struct op_profile *profile = report->profile;
	op_auto_free size_t *rows = op_alloc(profile->symbols.count, sizeof(*rows));
	struct op_sort_order order = report->options->order;

	op_vector_each(sample, &profile->samples) {
		const struct op_call_totals *totals = op_traced_totals(profile, sample);
		uint32_t symbol = op_sample_leaf(profile, sample)->symbol;

		if (!totals)
			continue;
		if (!rows[symbol])
			rows[symbol] =
				op_vector_push(&report->functions, make_row(report, symbol)) + 1;
		op_call_totals_add(&report->functions.items[rows[symbol] - 1].totals, totals);
		op_weight_add(&report->self_time, totals->self.sum);
		op_map_put(&report->processes, op_sample_process(profile, sample), true);
	}
	if (report->functions.count)
		qsort_r(report->functions.items, report->functions.count, sizeof(struct row),
			compare_rows, &order);
}

void op_calls_text(struct op_buffer *out, const struct op_profile *profile,
		   const struct op_view_options *options, bool headings)
{
	op_auto(report) struct report report = { .profile = profile,
						 .options = options,
						 .for_people = true };

	gather(&report);
	for (enum kind kind = FUNCTION; kind < (options->details ? KINDS : THREAD); kind++) {
		op_auto(op_table) struct op_table table = { 0 };

		report.table = &table;
		add_fields(&report, kind);
		add_rows(&report, kind);
		if (kind == FUNCTION || table.depths.count) {
			op_buffer_text(out, kind == FUNCTION ? "" : "\n");
			op_text_fitted(out, &table, headings);
		}
		report.table = NULL;
	}
}

void op_calls_table(struct op_table *table, const struct op_profile *profile,
		    const struct op_view_options *options)
{
	op_auto(report) struct report report = { .table = table,
						 .profile = profile,
						 .options = options };
	enum kind end = options->details ? KINDS : THREAD;

	gather(&report);
	for (enum kind kind = FUNCTION; kind < end; kind++)
		add_fields(&report, kind);
	for (enum kind kind = FUNCTION; kind < end; kind++)
		add_rows(&report, kind);
}
