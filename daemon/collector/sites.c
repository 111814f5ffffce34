#include "daemon/collector/sites.h"

enum { SITE_LIMIT = 1 << 18 };

struct op_sites {
	struct op_map by_address; // to the index plus one
	OP_VECTOR(struct op_site) known;
};

void op_sites_forget(struct op_process *process)
{
	struct op_sites *sites = op_take(&process->sites);

	if (!sites)
		return;
	op_map_cleanup(&sites->by_address);
	op_vector_cleanup(&sites->known);
	free(sites);
}

static struct op_site resolve(struct op_collector_context *context, struct op_process *process,
			      uint64_t address)
{
	const struct op_range *range = op_ranges_find(&process->mappings, address);
	const struct op_mapped *mapped = range ? op_mapped_of(range) : NULL;

	if (mapped) {
		struct op_image_user user =
			op_process_as_user(process, range->start, range->end - range->start,
					   range->start - mapped->bias);

		op_images_load(context->images, mapped->image, &user);
	}
	if (process->jit && !(mapped && mapped->image->elf)) {
		const struct op_live_code *live = op_jit_find(process->jit, address);

		if (live)
			return (struct op_site){ OP_SITE_CODE,
						 { OP_FRAME_CODE, live->code.id,
						   address - live->code.address },
						 .code = live };
	}
	if (!mapped)
		return (struct op_site){ .kind = OP_SITE_UNMAPPED,
					 .frame = { OP_FRAME_MARKER, OP_MARKER_UNKNOWN, 0 } };
	if (mapped->image->info.kind == OP_IMAGE_ANONYMOUS)
		return (struct op_site){ .kind = OP_SITE_UNOWNED };
	return (struct op_site){ .kind = OP_SITE_IMAGE,
				 .frame = op_images_touch(context->images, mapped->image,
							  address - mapped->bias) };
}

const struct op_site *op_site_at(struct op_collector_context *context, struct op_process *process,
				 uint64_t address)
{
	if (process->sites && process->sites->known.count >= SITE_LIMIT)
		op_sites_forget(process);
	if (!process->sites)
		process->sites = op_new(struct op_sites);
	struct op_sites *sites = process->sites;
	uint64_t number = op_map_get(&sites->by_address, address);
	if (!number) {
		number = op_vector_push(&sites->known, (struct op_site){ 0 }) + 1;
		op_map_put(&sites->by_address, address, number);
	}
	struct op_site *site = &sites->known.items[number - 1];
	if (site->kind != OP_SITE_IMAGE && (site->kind != OP_SITE_CODE || site->code->ended))
		*site = resolve(context, process, address);
	return site;
}

struct op_frame op_site_store_unowned(struct op_collector_context *context,
				      struct op_process *process, uint64_t address, uint64_t time)
{
	const struct op_range *range = op_ranges_find(&process->mappings, address);

	op_jit_note_unowned(op_jit_of(context, process), address, time);
	return op_images_touch(context->images, op_mapped_of(range)->image, address);
}
