#include "pp/model/category.h"

#include "libop/base/text.h"

const struct op_category_style op_category_styles[OP_CATEGORIES] = {
	[OP_CATEGORY_OTHER] = { "other", "Other", "grey", "#d0d0d0" },
	[OP_CATEGORY_COMPILED] = { "compiled", "Java or other JIT", "green", "#6fd36f" },
	[OP_CATEGORY_INLINED] = { "inlined", "Inlined", "lightblue", "#7fd6e6" },
	[OP_CATEGORY_INTERPRETED] = { "interpreted", "Interpreted", "purple", "#cdb0f0" },
	[OP_CATEGORY_NATIVE] = { "native", "Native", "yellow", "#f2dc6b" },
	[OP_CATEGORY_KERNEL] = { "kernel", "Kernel", "orange", "#f59a5b" },
};

static enum op_category of_generated_code(enum op_code_kind kind)
{
	if (kind == OP_CODE_INTERPRETER || kind == OP_CODE_TRAMPOLINE)
		return OP_CATEGORY_INTERPRETED;
	return kind == OP_CODE_STUB ? OP_CATEGORY_NATIVE : OP_CATEGORY_COMPILED;
}

enum op_category op_category_of(const struct op_profile *profile, uint32_t symbol, bool inlined)
{
	const struct op_profile_symbol *code = &profile->symbols.items[symbol];

	if (code->origin == OP_ORIGIN_KERNEL)
		return OP_CATEGORY_KERNEL;
	if (inlined)
		return OP_CATEGORY_INLINED;
	if (code->origin == OP_ORIGIN_NATIVE)
		return OP_CATEGORY_NATIVE;
	if (code->origin == OP_ORIGIN_JIT)
		return of_generated_code(code->code_kind);
	if (code->origin == OP_ORIGIN_INTERPRETED ||
	    op_equal(profile->functions.items[code->function].name,
		     op_marker_name(OP_MARKER_INTERPRETED)))
		return OP_CATEGORY_INTERPRETED;
	return OP_CATEGORY_OTHER;
}
