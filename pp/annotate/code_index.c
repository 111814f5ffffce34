#include "pp/annotate/code_index.h"

static int compare_spots(const void *left, const void *right)
{
	const struct op_hot_spot *a = left;
	const struct op_hot_spot *b = right;

	return OP_COMPARE(a->offset, b->offset);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct op_hot_symbol *a = left;
	const struct op_hot_symbol *b = right;

	if (a->image != b->image)
		return a->image_heat != b->image_heat ? OP_COMPARE(b->image_heat, a->image_heat) :
							OP_COMPARE(a->image, b->image);
	return a->heat != b->heat ? OP_COMPARE(b->heat, a->heat) : OP_COMPARE(a->symbol, b->symbol);
}

static void gather(struct op_code_index *index, struct op_listing *listing)
{
	const struct op_profile *profile = listing->profile;
	op_auto_free uint32_t *places = op_alloc(profile->symbols.count, sizeof(*places)); // from 1

	op_each_id(id, &profile->locations)
	{
		const struct op_profile_location *location = &profile->locations.items[id];
		const struct op_profile_symbol *symbol = &profile->symbols.items[location->symbol];
		struct op_hot_symbol first = { .symbol = location->symbol,
					       .image =
						       op_symbol_image(profile, location->symbol) };

		if (op_sums_is_zero(&listing->locations, id) ||
		    symbol->origin == OP_ORIGIN_INTERPRETED || symbol->origin == OP_ORIGIN_MARKER)
			continue;
		if (!places[location->symbol])
			places[location->symbol] = op_vector_push(&index->symbols, first) + 1;
		op_vector_push(&index->symbols.items[places[location->symbol] - 1].spots,
			       (struct op_hot_spot){ location->offset - symbol->offset, id });
		op_sums_add(&index->sums, location->symbol, op_sums_row(&listing->locations, id));
	}
}

void op_code_index_build(struct op_code_index *index, struct op_listing *listing)
{
	op_auto_free double *images = op_alloc(listing->profile->images.count, sizeof(*images));

	index->sums.width = listing->locations.width;
	gather(index, listing);
	op_vector_each(hot, &index->symbols) {
		hot->heat = op_listing_heat(listing, op_sums_row(&index->sums, hot->symbol));
		images[hot->image] += hot->heat;
		op_vector_sort(&hot->spots, compare_spots);
	}
	op_vector_each(hot, &index->symbols)
		hot->image_heat = images[hot->image];
	op_vector_sort(&index->symbols, compare_symbols);
}

void op_code_index_cleanup(struct op_code_index *index)
{
	op_vector_each(hot, &index->symbols)
		op_vector_cleanup(&hot->spots);
	op_vector_cleanup(&index->symbols);
	op_sums_cleanup(&index->sums);
}
