#include "daemon/collector/sites.h"

#include "daemon/collector/jvm_code.h"
#include "libop/base/intern.h"
#include "libop/hotspot/layout.h"
#include "libop/hotspot/rules.h"
#include "libop/unwind/generated.h"

enum { SITE_LIMIT = 3 << 16 };

struct site {
	uint64_t key; // 0 marks a free slot
	struct op_walk_site known;
	const struct op_live_code *code; // if it is in generated code, which may end
	uint64_t epoch; // when that code was last seen to hold
};

// Each frame of each sample is looked up here with the CPU's caches cold, so the sites lie in the
// hash table itself.
struct op_sites {
	struct site *slots;
	size_t capacity; // a power of two
	size_t count;
	struct op_intern rules;
};

void op_sites_forget(struct op_process *process)
{
	struct op_sites *sites = op_take(&process->sites);

	if (!sites)
		return;
	free(sites->slots);
	op_intern_cleanup(&sites->rules);
	free(sites);
}

size_t op_sites_count(const struct op_process *process)
{
	return process->sites ? process->sites->count : 0;
}

void op_sites_trim(struct op_process *process)
{
	if (process->sites && process->sites->count >= SITE_LIMIT)
		op_sites_forget(process);
}

static uint64_t key_of(uint64_t address, bool is_caller)
{
	return address << 1 | is_caller;
}

static size_t home_of(const struct op_sites *sites, uint64_t key)
{
	return op_hash_u64(key) & (sites->capacity - 1);
}

static struct site *probe(const struct op_sites *sites, uint64_t key)
{
	size_t at = home_of(sites, key);

	while (sites->slots[at].key && sites->slots[at].key != key)
		at = (at + 1) & (sites->capacity - 1);
	return &sites->slots[at];
}

static const struct op_walk_site *remember(struct op_sites *sites, uint64_t key, struct site site)
{
	if (sites->count >= sites->capacity / 4 * 3) {
		op_auto_free struct site *old = sites->slots;
		size_t old_capacity = sites->capacity;

		sites->capacity = OP_MAX(2 * old_capacity, 32);
		sites->slots = op_alloc_table(sites->capacity, sizeof(*sites->slots));
		for (size_t i = 0; i < old_capacity; i++)
			if (old[i].key)
				*probe(sites, old[i].key) = old[i];
	}
	struct site *slot = probe(sites, key);
	sites->count += !slot->key;
	*slot = site;
	slot->key = key;
	return &slot->known;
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
		.known = { { OP_FRAME_CODE, code->id, offset }, share(sites, rule), follows_call },
		.code = live
	};
}

static struct site in_image(struct op_images *images, struct op_sites *sites,
			    struct op_image *image, uint64_t offset, bool is_caller)
{
	struct op_rule rule = { OP_RULE_FRAME_POINTER, .step = op_step_frame_pointer(OP_HOST_CPU) };
	bool follows_call = is_caller;

	if (image->rules) {
		rule = op_native_rule(image->rules, offset, is_caller);
		// Inside a function that has a table, the check is not worth reading the file.
		follows_call =
			is_caller && (rule.kind == OP_RULE_EXACT || rule.kind == OP_RULE_DWARF ||
				      rule.kind == OP_RULE_ROOT ||
				      op_native_follows_call(image->rules, offset + 1));
	}
	return (struct site){ .known = { op_images_touch(images, image, offset), share(sites, rule),
					 follows_call } };
}

static bool still_holds(struct op_collector_context *context, struct op_process *process,
			const struct op_live_code *live, uint64_t address, bool is_caller)
{
	return !live->ended && (!op_jvm_code_is_due(live, context->horizon, is_caller) ||
				op_jvm_code_check(context, process, live, address));
}

// A JVM's own tables say more than a log that was not written for them.
static const struct op_live_code *find_code(struct op_collector_context *context,
					    struct op_process *process, uint64_t address)
{
	const struct op_live_code *live = process->jit ? op_jit_find(process->jit, address) : NULL;

	// New code in an old place first shows as a new address, so that is never taken on trust.
	if (live && !still_holds(context, process, live, address, false))
		live = NULL;
	if (live && op_hotspot_owns(&live->code))
		return live;
	const struct op_live_code *read = op_jvm_code_find(context, process, address);
	return read ? read : live;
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
		mapped->image->elf ? NULL : find_code(context, process, address);
	if (!live && mapped->image->info.kind == OP_IMAGE_ANONYMOUS)
		return &unowned;
	if (!process->sites)
		process->sites = op_new(struct op_sites);
	struct op_sites *sites = process->sites;
	return remember(sites, key_of(address, is_caller),
			live ? in_code(sites, live, address, is_caller) :
			       in_image(context->images, sites, mapped->image,
					address - mapped->bias, is_caller));
}

const struct op_walk_site *op_site_at(struct op_collector_context *context,
				      struct op_process *process, uint64_t address, bool is_caller)
{
	// The top half is the kernel's, and would not fit in the key.
	if (address >> 63 || !address)
		return NULL;
	struct site *site =
		process->sites ? probe(process->sites, key_of(address, is_caller)) : NULL;
	if (!site || !site->key)
		return learn(context, process, address, is_caller);
	// Looking at the code would be a second cache miss for most frames.
	if (site->code && site->epoch != op_jit_epoch(process->jit)) {
		if (!still_holds(context, process, site->code, address, is_caller))
			return learn(context, process, address, is_caller);
		site->epoch = op_jit_epoch(process->jit);
	}
	return &site->known;
}

void op_sites_prefetch(const struct op_process *process, const uint64_t *chain, size_t depth)
{
	const struct op_sites *sites = process->sites;

	for (size_t i = 0; sites && i < depth; i++)
		op_prefetch(home_of(sites, key_of(chain[i] - (i > 0), i > 0)) + sites->slots);
}

struct op_frame op_site_store_unowned(struct op_collector_context *context,
				      struct op_process *process, uint64_t address, uint64_t time)
{
	const struct op_range *range = op_ranges_find(&process->mappings, address);

	op_jit_note_unowned(op_jit_of(context, process), address, time);
	return op_images_touch(context->images, op_mapped_of(range)->image, address);
}
