#include "pp/export/format.h"

#include "libop/base/text.h"
#include "pp/export/firefox.h"
#include "pp/export/folded.h"
#include "pp/export/llvm_sample.h"
#include "pp/export/speedscope.h"
#include "pp/export/svg.h"
#include "pp/pprof/writer.h"

static void write_pprof(struct op_buffer *out, const struct op_export *export)
{
	op_pprof_write(out, export->profile, export->event);
}

static void write_llvm_sample(struct op_buffer *out, const struct op_export *export)
{
	op_llvm_sample_write(out, export->profile, export->event, export->image);
}

static const struct op_export_format formats[] = {
	{ "folded", ".folded", op_write_folded, 0 },
	{ "html", ".html", NULL, OP_EXPORT_PAGE },
	{ "speedscope", ".speedscope.json", op_write_speedscope, OP_EXPORT_TIMELINE },
	{ "firefox", ".firefox.json", op_write_firefox, OP_EXPORT_TIMELINE | OP_EXPORT_SITES },
	{ "svg", ".svg", op_write_svg, OP_EXPORT_SITES },
	{ "pprof", ".pb.gz", write_pprof, OP_EXPORT_WHOLE },
	{ "pprof", ".pprof", write_pprof, OP_EXPORT_WHOLE },
	{ "llvm-sample", ".prof", write_llvm_sample, OP_EXPORT_BINARY },
};

struct op_error *op_export_format_find(const char *name, const char *path,
				       const struct op_export_format **format)
{
	op_auto(op_buffer) struct op_buffer known = { 0 };

	for (*format = formats; *format < formats + OP_LENGTH(formats); ++*format) {
		if (name ? op_equal(name, (*format)->name) :
			   !path || op_has_suffix(path, (*format)->extension))
			return NULL;
		op_buffer_printf(&known, "%s%s (%s)", known.size ? ", " : "", (*format)->name,
				 (*format)->extension);
	}
	if (name)
		return op_error_new("'%s' is not a format; choose from: %s", name,
				    op_buffer_as_text(&known));
	return op_error_new("the name %s does not say which format to write; give --format, one "
			    "of: %s",
			    path, op_buffer_as_text(&known));
}
