#include "pp/import/readers.h"

#include "libop/base/text.h"
#include "pp/import/folded_reader.h"
#include "pp/import/gunzip.h"
#include "pp/import/perf_reader.h"
#include "pp/import/text_lines.h"
#include "pp/pprof/reader.h"

static struct op_error *read_pprof(struct op_profile *profile, struct op_bytes contents,
				   bool chosen __attribute__((unused)))
{
	return op_pprof_read(profile, contents);
}

// Tried in order. Binary formats come first.
static const struct op_reader readers[] = {
	{ "pprof", false, op_pprof_recognise, read_pprof },
	{ "perf-script", true, op_is_perf_script, op_read_perf_script },
	{ "folded", true, NULL, op_read_folded },
};

static struct op_error *check_format(const char *format)
{
	op_auto(op_buffer) struct op_buffer names = { 0 };

	for (size_t i = 0; i < OP_LENGTH(readers); i++) {
		if (op_equal(format, readers[i].name))
			return NULL;
		op_buffer_printf(&names, "%s%s", i ? ", " : "", readers[i].name);
	}
	return op_error_new("there is no format '%s'; use one of %s", format,
			    op_buffer_as_text(&names));
}

struct op_error *op_read_foreign(struct op_profile *profile, struct op_bytes contents,
				 const char *format)
{
	op_auto(op_buffer) struct op_buffer expanded = { 0 };
	op_auto(op_buffer) struct op_buffer decoded = { 0 };
	bool is_text = false;

	if (format)
		OP_TRY(check_format(format));
	if (op_is_gzip(contents)) {
		OP_TRY(op_gunzip(contents, OP_IMPORT_SIZE_LIMIT, &expanded));
		contents = op_buffer_bytes(&expanded);
	}
	for (size_t i = 0; i < OP_LENGTH(readers) && contents.size; i++) {
		const struct op_reader *reader = &readers[i];

		if (format && !op_equal(format, reader->name))
			continue;
		if (reader->is_text && !is_text) {
			OP_TRY(op_decode_text(profile, contents, &decoded));
			op_buffer_cleanup(&expanded);
			contents = op_buffer_bytes(&decoded);
			is_text = true;
		}
		if (format || !reader->recognises || reader->recognises(contents)) {
			OP_TRY(reader->read(profile, contents, format != NULL));
			break;
		}
	}
	if (profile->samples.count)
		return NULL;
	return op_error_new("it holds no samples; give folded stacks, a pprof profile or the "
			    "output of 'perf script'");
}
