#include "pp/model/native_frames.h"

#include <inttypes.h>

#include "libop/base/text.h"
#include "pp/model/late_names.h"

// Of the symbols that hold an address, the innermost comes last, and a named one after a nameless.
static int compare_symbols(const void *left, const void *right)
{
	const struct op_symbol_info *a = &((const struct op_stored_symbol *)left)->info;
	const struct op_symbol_info *b = &((const struct op_stored_symbol *)right)->info;

	return OP_COMPARE(a->offset, b->offset)	    ?:
		       OP_COMPARE(b->size, a->size) ?:
						      strcmp(a->name, b->name);
}

static void sort_symbols(struct op_stored_image *image)
{
	uint64_t reach = 0;

	op_vector_sort(&image->symbols, compare_symbols);
	op_vector_each(symbol, &image->symbols) {
		uint64_t end = symbol->info.offset;

		op_weight_add(&end, symbol->info.size);
		symbol->reach = reach = OP_MAX(reach, end);
	}
	image->sorted = true;
}

static struct op_stored_symbol *find_symbol(struct op_stored_image *image, uint64_t offset)
{
	struct op_stored_symbol *symbols = image->symbols.items;
	size_t after = 0;

	if (!image->sorted)
		sort_symbols(image);
	for (size_t high = image->symbols.count; after < high;) {
		size_t middle = after + (high - after) / 2;

		if (symbols[middle].info.offset <= offset)
			after = middle + 1;
		else
			high = middle;
	}
	while (after-- && symbols[after].reach > offset)
		if (offset - symbols[after].info.offset < symbols[after].info.size)
			return &symbols[after];
	return NULL;
}

static uint64_t address_of(const struct op_stored_image *image, uint64_t offset)
{
	uint64_t address;

	return op_stored_address(image, offset, &address) ? address : offset;
}

static enum op_code_origin origin_of(const struct op_stored_image *image, enum op_symbol_kind kind)
{
	if (kind == OP_SYMBOL_JIT)
		return OP_ORIGIN_JIT;
	if (kind == OP_SYMBOL_INTERPRETED)
		return OP_ORIGIN_INTERPRETED;
	if (kind == OP_SYMBOL_PLACEHOLDER)
		return OP_ORIGIN_MARKER;
	return kind == OP_SYMBOL_KERNEL || image->info.kind == OP_IMAGE_KERNEL ? OP_ORIGIN_KERNEL :
										 OP_ORIGIN_NATIVE;
}

static uint32_t add_symbol(struct op_profile *profile, const struct op_stored_image *image,
			   const struct op_symbol_info *info)
{
	struct op_profile_symbol symbol = { .origin = origin_of(image, info->kind),
					    .address = address_of(image, info->offset),
					    .offset = info->offset,
					    .size = info->size,
					    .file = info->file,
					    .line = info->line,
					    .code_kind = info->code_kind <= OP_CODE_TRAMPOLINE ?
								 info->code_kind :
								 OP_CODE_STUB };

	if (*info->name) {
		symbol.function = op_profile_add_function(
			profile, image->id, OP_MIN(info->naming, OP_NAMED_BY_MARKER), info->name);
	} else {
		op_auto_free char *name =
			op_format("%s+0x%" PRIx64, profile->images.items[image->id].short_name,
				  symbol.address);

		symbol.function =
			op_profile_add_function(profile, image->id, OP_NAMED_BY_ADDRESS, name);
	}
	return op_profile_add_symbol(profile, &symbol);
}

static uint32_t add_whole_image(struct op_profile *profile, const struct op_stored_image *image)
{
	struct op_profile_symbol symbol = { .origin = origin_of(image, OP_SYMBOL_NATIVE),
					    .file = "" };

	symbol.function = op_profile_add_function(profile, image->id, OP_NAMED_BY_IMAGE,
						  profile->images.items[image->id].name);
	return op_profile_add_symbol(profile, &symbol);
}

// A slice that has any place in an image was made with all of its debug data.
static bool lacks_lines(const struct op_slice *slice, const struct op_stored_image *image)
{
	return slice->options->detail & OP_LOAD_LINES && !image->places.count;
}

static uint32_t symbol_at(struct op_slice *slice, struct op_stored_image *image, uint64_t offset,
			  struct op_stored_symbol *stored)
{
	struct op_profile *profile = slice->profile;
	bool named = stored && *stored->info.name && !stored->info.naming;
	struct op_symbol_info late;

	if (!named && op_late_symbol(slice, image, offset, stored ? &stored->info : NULL, &late))
		return add_symbol(profile, image, &late);
	if (!image->symbols.count) {
		slice->needs_names |= image->info.kind == OP_IMAGE_FILE;
		return add_whole_image(profile, image);
	}
	if (!stored)
		return add_symbol(
			profile, image,
			&(struct op_symbol_info){ .offset = offset, .name = "", .file = "" });
	if (stored->id)
		return stored->id;
	struct op_symbol_info info = stored->info;
	if (named && !*info.file && lacks_lines(slice, image) &&
	    op_late_symbol(slice, image, info.offset, &info, &late)) {
		info.file = late.file;
		info.line = late.line;
	}
	return stored->id = add_symbol(profile, image, &info);
}

static bool find_place(struct op_slice *slice, struct op_stored_image *image, uint64_t offset,
		       const struct op_stored_symbol *stored, struct op_place_info *place)
{
	uint32_t record = op_map_get(&image->places, offset);

	if (!record)
		return lacks_lines(slice, image) &&
		       op_late_place(slice, image, offset, stored ? &stored->info : NULL, place);
	const struct op_intern_entry *kept = &slice->kept.entries.items[record - 1];
	return op_place_info_get(op_cursor_over(kept->data, kept->size), place);
}

// glibc calls its own functions by hidden aliases, which its debug data gives to inlined copies.
static const char *public_name(const char *name)
{
	return op_after_prefix(name, "__GI_") ?: name;
}

static uint32_t add_lines(struct op_profile *profile, const struct op_stored_image *image,
			  const struct op_place_info *place, uint32_t symbol)
{
	uint32_t caller = 0;

	for (uint32_t i = place->depth; i--;) {
		const struct op_source_position *position = &place->positions[i];
		struct op_profile_line line = { .caller = caller,
						.file = position->file,
						.line = position->line,
						.function_line = position->function_line,
						.discriminator = position->discriminator };

		if (!caller)
			line.function = profile->symbols.items[symbol].function;
		else if (*position->function)
			line.function = op_profile_add_function(profile, image->id, OP_NAMED,
								public_name(position->function));
		else
			line.function = op_profile_add_marker_function(profile, OP_MARKER_UNKNOWN);
		caller = op_profile_add_line(profile, &line);
	}
	return caller;
}

uint32_t op_native_location(struct op_slice *slice, struct op_stored_image *image, uint64_t offset)
{
	struct op_stored_symbol *stored = find_symbol(image, offset);
	uint32_t symbol = symbol_at(slice, image, offset, stored);
	struct op_place_info place;

	if (!(slice->options->detail & (OP_LOAD_ADDRESSES | OP_LOAD_LINES)))
		return op_profile_add_entry(slice->profile, symbol);
	uint32_t line = find_place(slice, image, offset, stored, &place) ?
				add_lines(slice->profile, image, &place, symbol) :
				0;
	return op_profile_add_location(
		slice->profile,
		(struct op_profile_location){ symbol, line, address_of(image, offset), offset });
}
