#include "pp/model/save_names.h"

#include "libop/base/text.h"
#include "libop/session/names.h"

// A location, with the range that its symbol is stored under.
struct spot {
	uint32_t image;
	uint32_t symbol;
	uint32_t location;
	uint64_t offset;
	uint64_t start;
	uint64_t size;
};

// The spots of one image.
struct run {
	struct spot *first;
	struct spot *end;
};

#define each_spot(spot, run) for (struct spot *spot = (run).first; (spot) < (run).end; (spot)++)

// Symbols come in the loader's order, in which the last that holds an offset owns it.
static int by_symbol(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;

	if (a->image != b->image)
		return OP_COMPARE(a->image, b->image);
	if (a->symbol == b->symbol)
		return OP_COMPARE(a->offset, b->offset) ?: OP_COMPARE(a->location, b->location);
	return OP_COMPARE(a->start, b->start)	    ?:
		       OP_COMPARE(b->size, a->size) ?:
						      OP_COMPARE(a->symbol, b->symbol);
}

static const struct op_profile_function *function_of(const struct op_profile *profile,
						     uint32_t symbol)
{
	return &profile->functions.items[profile->symbols.items[symbol].function];
}

static bool find_marker(const struct op_profile *profile, uint32_t symbol, struct op_frame *frame)
{
	if (profile->symbols.items[symbol].origin != OP_ORIGIN_MARKER)
		return false;
	for (uint32_t marker = 0; marker <= OP_MARKER_NO_STACK; marker++) {
		*frame = (struct op_frame){ OP_FRAME_MARKER, marker, 0 };
		if (op_equal(function_of(profile, symbol)->name, op_marker_name(marker)))
			return true;
	}
	return false;
}

// Whether one symbol stands for the whole image, as the loader makes it when none is stored.
static bool lacks_symbols(const struct op_profile *profile, struct run run)
{
	const struct op_profile_function *function = function_of(profile, run.first->symbol);

	return run.first->symbol == run.end[-1].symbol && function->naming == OP_NAMED_BY_IMAGE &&
	       op_equal(function->name, profile->images.items[function->image].name);
}

static bool holds(const struct spot *owner, uint64_t offset)
{
	return offset >= owner->start && offset - owner->start < owner->size;
}

// Whether a symbol that sorts after the one whose spots these are would take any of them.
static bool is_shadowed(struct run own, const struct spot *end)
{
	for (const struct spot *later = own.end; later < end && later->start <= own.end[-1].offset;
	     later++) {
		if (later->symbol == later[-1].symbol)
			continue;
		each_spot(spot, own)
			if (holds(later, spot->offset))
				return true;
	}
	return false;
}

static struct run spots_of_symbol(struct spot *first, const struct spot *end)
{
	struct run own = { first, first };

	while (own.end < end && own.end->symbol == first->symbol)
		own.end++;
	return own;
}

// Whether loading each offset would lead back to its location.
static bool offsets_hold(const struct op_profile *profile, struct run run)
{
	bool whole = lacks_symbols(profile, run);

	if (profile->images.items[run.first->image].process)
		return false;
	each_spot(spot, run) {
		if (!whole && (!holds(spot, spot->offset) || spot->size > UINT64_MAX - spot->start))
			return false;
		if (spot > run.first && spot[-1].offset == spot->offset)
			return false;
	}
	for (struct run own = { .end = run.first }; own.end < run.end;) {
		own = spots_of_symbol(own.end, run.end);
		if (is_shadowed(own, run.end))
			return false;
	}
	return true;
}

static void renumber(struct run run)
{
	for (struct run own = { .end = run.first }; own.end < run.end;) {
		own = spots_of_symbol(own.end, run.end);
		each_spot(spot, own) {
			spot->offset = spot - run.first;
			spot->start = own.first - run.first;
			spot->size = own.end - own.first;
		}
	}
}

static void put_segments(const struct op_profile *profile, struct run run, struct op_buffer *out)
{
	bool whole = lacks_symbols(profile, run);
	struct op_segment_info segment = { 0 };

	each_spot(spot, run) {
		uint64_t shift = profile->locations.items[spot->location].address - spot->offset;
		uint64_t start = whole ? spot->offset : spot->start;
		uint64_t size = whole ? 1 : spot->size;

		if (segment.size && segment.address - segment.offset != shift) {
			op_segment_info_put(out, &segment);
			segment.size = 0;
		}
		if (!segment.size)
			segment = (struct op_segment_info){ spot->image, start, 0, start + shift };
		segment.size = OP_MAX(segment.size, start - segment.offset + size);
	}
	if (segment.size <= UINT64_MAX - segment.offset)
		op_segment_info_put(out, &segment);
}

static void put_symbol(const struct op_profile *profile, const struct spot *spot,
		       struct op_buffer *out)
{
	static const enum op_symbol_kind kinds[] = {
		[OP_ORIGIN_NATIVE] = OP_SYMBOL_NATIVE,
		[OP_ORIGIN_KERNEL] = OP_SYMBOL_KERNEL,
		[OP_ORIGIN_JIT] = OP_SYMBOL_JIT,
		[OP_ORIGIN_INTERPRETED] = OP_SYMBOL_INTERPRETED,
		[OP_ORIGIN_MARKER] = OP_SYMBOL_PLACEHOLDER,
	};
	const struct op_profile_symbol *symbol = &profile->symbols.items[spot->symbol];
	const struct op_profile_function *function = function_of(profile, spot->symbol);

	op_symbol_info_put(out, &(struct op_symbol_info){ .image = spot->image,
							  .offset = spot->start,
							  .size = spot->size,
							  .name = function->name,
							  .file = symbol->file,
							  .line = symbol->line,
							  .kind = kinds[symbol->origin],
							  .code_kind = symbol->code_kind,
							  .naming = function->naming });
}

static void put_place(const struct op_profile *profile, const struct spot *spot,
		      struct op_buffer *out)
{
	struct op_place_info place;

	place.image = spot->image;
	place.offset = spot->offset;
	place.depth = 0;
	for (uint32_t id = profile->locations.items[spot->location].line; id;) {
		const struct op_profile_line *line = &profile->lines.items[id];
		const struct op_profile_function *function =
			&profile->functions.items[line->function];
		bool named = line->caller && function->naming != OP_NAMED_BY_MARKER;

		// A chain that is too long keeps its outermost position.
		if (place.depth == OP_INLINE_LIMIT)
			place.depth--;
		place.positions[place.depth++] =
			(struct op_source_position){ named ? function->name : "", line->file,
						     line->line, line->function_line,
						     line->discriminator };
		id = line->caller;
	}
	if (place.depth)
		op_place_info_put(out, &place);
}

static void put_image(const struct op_profile *profile, uint32_t id, struct run run,
		      struct op_slice_writer *writer)
{
	const struct op_profile_image *image = &profile->images.items[id];
	struct op_image_info info = image->info;
	bool symbols = true;

	if (run.first < run.end && offsets_hold(profile, run)) {
		put_segments(profile, run, &writer->names);
		symbols = !lacks_symbols(profile, run);
	} else if (run.first < run.end) {
		info = (struct op_image_info){ .id = id,
					       .kind = OP_IMAGE_SYNTHETIC,
					       .path = image->name };
		renumber(run);
	}
	op_image_info_put(&writer->info, &info);
	each_spot(spot, run) {
		if (symbols && (spot == run.first || spot[-1].symbol != spot->symbol))
			put_symbol(profile, spot, &writer->names);
		put_place(profile, spot, &writer->names);
	}
}

struct op_frame *op_save_names(const struct op_profile *profile, struct op_slice_writer *writer)
{
	struct op_frame *frames = op_alloc(profile->locations.count, sizeof(*frames));
	op_auto_free struct spot *spots = op_alloc(profile->locations.count, sizeof(*spots));
	struct spot *end = spots;

	frames[0] = (struct op_frame){ OP_FRAME_MARKER, OP_MARKER_UNKNOWN, 0 };
	op_each_id(id, &profile->locations) {
		const struct op_profile_location *location = &profile->locations.items[id];
		const struct op_profile_symbol *symbol = &profile->symbols.items[location->symbol];
		uint32_t image = op_symbol_image(profile, location->symbol);

		frames[id] = frames[0];
		if (image && !find_marker(profile, location->symbol, &frames[id]))
			*end++ = (struct spot){
				image,		location->symbol, id, location->offset,
				symbol->offset, symbol->size ?: 1
			};
	}
	qsort(spots, end - spots, sizeof(*spots), by_symbol);
	struct run run = { spots, spots };
	op_each_id(id, &profile->images) {
		for (run.first = run.end; run.end < end && run.end->image == id;)
			run.end++;
		put_image(profile, id, run, writer);
		each_spot(spot, run)
			frames[spot->location] =
				(struct op_frame){ OP_FRAME_ADDRESS, id, spot->offset };
	}
	return frames;
}
