#include "daemon/collector/sites.h"

#include "libop/base/intern.h"
#include "libop/hotspot/layout.h"
#include "libop/hotspot/rules.h"
#include "libop/unwind/generated.h"

enum { SITE_LIMIT = 1 << 18 };

struct site {
	struct op_walk_site known;
	const struct op_live_code *code; // if it is in generated code, which may end
};

struct op_sites {
	struct op_map by_address; // to the index plus one
	OP_VECTOR(struct site) all;
	struct op_intern rules;
};

void op_sites_forget(struct op_process *process)
{
	struct op_sites *sites = op_take(&process->sites);

	if (!sites)
		return;
	op_map_cleanup(&sites->by_address);
	op_vector_cleanup(&sites->all);
	op_intern_cleanup(&sites->rules);
	free(sites);
}

void op_sites_trim(struct op_process *process)
{
	if (process->sites && process->sites->all.count >= SITE_LIMIT)
		op_sites_forget(process);
}

static const struct op_rule *share(struct op_sites *sites, struct op_rule rule)
{
	return op_intern_get(&sites->rules, op_intern_add(&sites->rules, &rule, sizeof(rule)));
}

static struct site in_code(struct op_sites *sites, const struct op_live_code *live,
			   uint64_t address, bool is_caller)
{
	const struct op_code *code = &live->code;
	uint32_t offset = address - code->address;
	struct op_rule rule =
		op_hotspot_owns(code) ?
			op_hotspot_rule(OP_HOTSPOT_HOST_CPU, code, offset, is_caller) :
			op_generated_rule(OP_HOST_CPU, code, offset, is_caller);
	bool follows_call = is_caller && (op_hotspot_is_return_point(&rule) ||
					  op_generated_follows_call(OP_HOST_CPU, code, offset + 1));

	return (struct site){
		{ { OP_FRAME_CODE, code->id, offset }, share(sites, rule), follows_call }, live
	};
}

static struct site in_image(struct op_images *images, struct op_sites *sites,
			    struct op_image *image, uint64_t offset, bool is_caller)
{
	struct op_rule rule = { OP_RULE_FRAME_POINTER, .step = op_step_frame_pointer(OP_HOST_CPU) };
	bool follows_call = is_caller;

	if (image->rules) {
		rule = op_native_rule(image->rules, offset, is_caller);
		// A signal handler returns to a trampoline that nothing called.
		follows_call =
			is_caller && (rule.kind == OP_RULE_DWARF || rule.kind == OP_RULE_ROOT ||
				      op_native_follows_call(image->rules, offset + 1));
	}
	return (struct site){ .known = { op_images_touch(images, image, offset), share(sites, rule),
					 follows_call } };
}

static __attribute__((noinline)) const struct op_walk_site *
learn(struct op_collector_context *context, struct op_process *process, uint64_t address,
      bool is_caller)
{
	static const struct op_walk_site unowned = { .rule = NULL };
	const struct op_range *range = op_ranges_find(&process->mappings, address);

	if (!range)
		return NULL;
	op_process_load_image(process, context->images, range);
	const struct op_mapped *mapped = op_mapped_of(range);
	const struct op_live_code *live =
		process->jit && !mapped->image->elf ? op_jit_find(process->jit, address) : NULL;
	if (!live && mapped->image->info.kind == OP_IMAGE_ANONYMOUS)
		return &unowned;
	if (!process->sites)
		process->sites = op_new(struct op_sites);
	struct op_sites *sites = process->sites;
	size_t index =
		op_vector_push(&sites->all, live ? in_code(sites, live, address, is_caller) :
						   in_image(context->images, sites, mapped->image,
							    address - mapped->bias, is_caller));
	op_map_put(&sites->by_address, address << 1 | is_caller, index + 1);
	return &sites->all.items[index].known;
}

const struct op_walk_site *op_site_at(struct op_collector_context *context,
				      struct op_process *process, uint64_t address, bool is_caller)
{
	const struct op_sites *sites = process->sites;

	// The top half is the kernel's, and would not fit in the key.
	if (address >> 63)
		return NULL;
	uint64_t number = sites ? op_map_get(&sites->by_address, address << 1 | is_caller) : 0;
	if (number) {
		const struct site *site = &sites->all.items[number - 1];

		if (!site->code || !site->code->ended)
			return &site->known;
	}
	return learn(context, process, address, is_caller);
}

struct op_frame op_site_store_unowned(struct op_collector_context *context,
				      struct op_process *process, uint64_t address, uint64_t time)
{
	const struct op_range *range = op_ranges_find(&process->mappings, address);

	op_jit_note_unowned(op_jit_of(context, process), address, time);
	return op_images_touch(context->images, op_mapped_of(range)->image, address);
}
