#include "pp/annotate/code_index.h"

#include "libop/base/map.h"

static int compare_calls(const void *left, const void *right)
{
	const struct op_tree_site *a = left;
	const struct op_tree_site *b = right;

	if (a->offset != b->offset)
		return OP_COMPARE(a->offset, b->offset);
	return a->count != b->count ? OP_COMPARE(b->count, a->count) :
				      OP_COMPARE(a->callee, b->callee);
}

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

// `places` leads from a symbol to its place in the index, from 1.
static void gather_calls(struct op_code_index *index, const struct op_profile *profile,
			 const uint32_t *places)
{
	op_auto_free uint64_t *counts = op_alloc(profile->nodes.count, sizeof(*counts));
	op_auto(op_map) struct op_map known = { 0 }; // (location, callee) to its place, from 1

	op_vector_each(sample, &profile->samples)
		op_weight_add(&counts[sample->node], sample->count);
	for (size_t id = profile->nodes.count - 1; id; id--) {
		const struct op_profile_node *node = &profile->nodes.items[id];
		uint32_t from = profile->nodes.items[node->parent].location;
		const struct op_profile_location *site = &profile->locations.items[from];
		const struct op_profile_symbol *callee =
			&profile->symbols.items[profile->locations.items[node->location].symbol];

		op_weight_add(&counts[node->parent], counts[id]);
		// The kernel is entered by faults and interrupts, not by calls.
		if (!counts[id] || !places[site->symbol] ||
		    profile->symbols.items[site->symbol].origin != OP_ORIGIN_JIT ||
		    callee->origin == OP_ORIGIN_KERNEL || callee->origin == OP_ORIGIN_MARKER)
			continue;

		struct op_hot_symbol *hot = &index->symbols.items[places[site->symbol] - 1];
		uint64_t key = op_pair(from, callee->function);
		struct op_tree_site call = { site->offset, callee->function, 0 };

		if (!op_map_get(&known, key))
			op_map_put(&known, key, op_vector_push(&hot->calls, call) + 1);
		op_weight_add(&hot->calls.items[op_map_get(&known, key) - 1].count, counts[id]);
	}
}

static void hot_symbol_cleanup(struct op_hot_symbol *hot)
{
	op_vector_cleanup(&hot->spots);
	op_vector_cleanup(&hot->calls);
}

static void apply_threshold(struct op_code_index *index, const struct op_annotation *annotation,
			    double threshold)
{
	const struct op_profile_symbol *symbols = annotation->profile->symbols.items;
	op_auto(op_sums) struct op_sums functions = { .width = index->sums.width };
	size_t kept = 0;

	op_vector_each(hot, &index->symbols)
		op_sums_add(&functions, symbols[hot->symbol].function,
			    op_sums_row(&index->sums, hot->symbol));
	op_vector_each(hot, &index->symbols) {
		const uint64_t *weights = op_sums_row(&functions, symbols[hot->symbol].function);

		if (op_annotation_peak(annotation, weights) >= threshold)
			index->symbols.items[kept++] = *hot;
		else
			hot_symbol_cleanup(hot);
	}
	index->symbols.count = kept;
}

static void gather(struct op_code_index *index, struct op_annotation *annotation)
{
	const struct op_profile *profile = annotation->profile;
	op_auto_free uint32_t *places = op_alloc(profile->symbols.count, sizeof(*places)); // from 1

	op_each_id(id, &profile->locations) {
		const struct op_profile_location *location = &profile->locations.items[id];
		const struct op_profile_symbol *symbol = &profile->symbols.items[location->symbol];
		struct op_hot_symbol first = { .symbol = location->symbol,
					       .image =
						       op_symbol_image(profile, location->symbol) };

		if (op_sums_is_zero(&annotation->locations, id) ||
		    symbol->origin == OP_ORIGIN_INTERPRETED || symbol->origin == OP_ORIGIN_MARKER)
			continue;
		if (!places[location->symbol])
			places[location->symbol] = op_vector_push(&index->symbols, first) + 1;
		op_vector_push(&index->symbols.items[places[location->symbol] - 1].spots,
			       (struct op_hot_spot){ location->offset - symbol->offset, id });
		op_sums_add(&index->sums, location->symbol,
			    op_sums_row(&annotation->locations, id));
	}
	gather_calls(index, profile, places);
}

void op_code_index_build(struct op_code_index *index, struct op_annotation *annotation,
			 double threshold)
{
	op_auto_free double *images = op_alloc(annotation->profile->images.count, sizeof(*images));

	index->sums.width = annotation->locations.width;
	gather(index, annotation);
	apply_threshold(index, annotation, threshold);
	op_vector_each(hot, &index->symbols) {
		hot->heat = op_annotation_heat(annotation, op_sums_row(&index->sums, hot->symbol));
		images[hot->image] += hot->heat;
		op_vector_sort(&hot->spots, compare_spots);
		op_vector_sort(&hot->calls, compare_calls);
	}
	op_vector_each(hot, &index->symbols)
		hot->image_heat = images[hot->image];
	op_vector_sort(&index->symbols, compare_symbols);
}

void op_code_index_cleanup(struct op_code_index *index)
{
	op_vector_each(hot, &index->symbols)
		hot_symbol_cleanup(hot);
	op_vector_cleanup(&index->symbols);
	op_sums_cleanup(&index->sums);
}
