#include "daemon/collector/budget.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include "daemon/collector/backlog.h"
#include "daemon/collector/jit.h"
#include "daemon/collector/sites.h"
#include "libop/base/clock.h"

// Reading back at once what was dropped would let a flood take all the collector's time.
#define MAPPINGS_BARRED OP_SECOND
#define LOGS_BARRED (60 * OP_SECOND)

// An image that several processes map is shared out in these parts.
enum { IMAGE_PARTS = 1 << 16, ANCESTOR_LIMIT = 16 };
enum { SYSTEM_CODE_BURST = 1 << 20 };

static size_t tasks_of(const struct op_process *process)
{
	return OP_MAX(process->threads.count, 1);
}

static size_t mappings_of(const struct op_process *process)
{
	return process->mappings.count;
}

static size_t image_parts_of(const struct op_process *process)
{
	size_t parts = 0;

	op_ranges_each(range, &process->mappings) {
		const struct op_image *image = op_mapped_of(range)->image;

		parts += image->elf ? IMAGE_PARTS / image->users : 0;
	}
	return parts;
}

static size_t logs_of(const struct op_process *process)
{
	return (process->jit ? op_jit_held_sources(process->jit) : 0) +
	       (process->log_place.tmp >= 0);
}

static size_t code_of(const struct op_process *process)
{
	return process->jit ? op_jit_held_code(process->jit) : 0;
}

static const struct resource {
	const char *name;
	size_t limit;
	size_t (*held_by)(const struct op_process *process);
	const char *effect; // on the user's processes; NULL if only time is lost
	bool takes_descriptors;
} resources[OP_RESOURCE_COUNT] = {
	[OP_RESOURCE_TASKS] = { "processes and threads", 1 << 17, tasks_of, "may lack names",
				false },
	[OP_RESOURCE_MAPPINGS] = { "executable mappings", 1 << 19, mappings_of, "may lack names",
				   false },
	[OP_RESOURCE_IMAGES] = { "open images", 2048, image_parts_of, "may lack names", true },
	[OP_RESOURCE_LOGS] = { "JIT logs", 4096, logs_of, "may lack names", true },
	[OP_RESOURCE_CODE] = { "pieces of generated code", OP_LIVE_CODE_LIMIT, code_of,
			       "may lack names", false },
	[OP_RESOURCE_SITES] = { "remembered addresses", 1 << 19, op_sites_count, NULL, false },
	[OP_RESOURCE_BACKLOG] = { "bytes of samples that wait for their code", 64 << 20,
				  op_backlog_size, "may have shorter stacks", false },
};

size_t op_budget_limit(const struct op_collector_options *options, enum op_resource resource)
{
	struct rlimit files;

	if (options->limits[resource])
		return options->limits[resource];
	if (resources[resource].takes_descriptors && !getrlimit(RLIMIT_NOFILE, &files))
		return OP_MIN(resources[resource].limit, files.rlim_cur / 6);
	return resources[resource].limit;
}

size_t op_budget_code_burst(const struct op_collector_options *options)
{
	return options->scope == OP_SCOPE_SYSTEM ? SYSTEM_CODE_BURST : OP_LIVE_CODE_LIMIT;
}

// A process that has gone is charged to its nearest living ancestor's user.
static uint32_t user_of(const struct op_map *processes, const struct op_process *process)
{
	for (int i = 0; process && i < ANCESTOR_LIMIT; i++) {
		struct op_task_status status;

		if (!process->ended && op_proc_status((pid_t)process->running_tid, &status))
			return status.uid;
		process = op_map_get_pointer(processes, process->parent);
	}
	return UINT32_MAX;
}

struct holder {
	struct op_process *process;
	uint32_t user;
	size_t held;
	size_t level; // what its user holds once the larger processes have given way
};

typedef OP_VECTOR(struct holder) holder_list;

static int by_held(const void *left, const void *right)
{
	return OP_COMPARE(((const struct holder *)left)->held,
			  ((const struct holder *)right)->held);
}

static int by_falling_level(const void *left, const void *right)
{
	return OP_COMPARE(((const struct holder *)right)->level,
			  ((const struct holder *)left)->level);
}

// Puts them in the order in which they give way.
static void rank(const struct op_map *processes, const struct resource *resource,
		 holder_list *holders)
{
	op_auto(op_map) struct op_map by_user = { 0 };

	op_map_each(slot, processes) {
		struct op_process *process = op_map_get_pointer(processes, slot->key);
		size_t held = resource->held_by(process);

		if (held)
			op_vector_push(holders,
				       (struct holder){ process, user_of(processes, process),
							.held = held });
	}
	op_vector_sort(holders, by_held);
	op_vector_each(holder, holders) {
		holder->level = op_map_get(&by_user, holder->user) + holder->held;
		op_map_put(&by_user, holder->user, holder->level);
	}
	op_vector_sort(holders, by_falling_level);
}

static size_t total_of(const struct op_map *processes, const struct resource *resource)
{
	size_t total = 0;

	op_map_each(slot, processes)
		total += resource->held_by(op_map_get_pointer(processes, slot->key));
	return total;
}

static void tell(struct op_slice *slice, const struct resource *resource, size_t limit,
		 uint32_t user)
{
	op_auto_free char *who =
		user == UINT32_MAX ? op_strdup("an unknown user") : op_format("user %u", user);

	op_slice_notice(slice, 0, "limit",
			op_error_new("the limit of %zu %s was reached; %s had the most, and some "
				     "of that user's samples %s",
				     limit, resource->name, who, resource->effect));
}

// What is dropped comes back from /proc and the logs when the process is sampled again.
static void shed(struct op_collector_context *context, struct op_process *process,
		 enum op_resource resource)
{
	if (resource != OP_RESOURCE_SITES)
		op_backlog_retry(context, process, true);
	op_sites_forget(process);
	if (resource == OP_RESOURCE_MAPPINGS || resource == OP_RESOURCE_IMAGES) {
		op_process_unmap_all(process);
		process->stale = true;
		process->scanned = op_now() + MAPPINGS_BARRED;
	} else if (resource == OP_RESOURCE_LOGS || resource == OP_RESOURCE_CODE) {
		op_jit_free(op_take(&process->jit));
		op_descriptor_cleanup(&process->log_place.tmp);
		process->log_place = (struct op_log_place){ .tmp = -1 };
		process->barred_until = op_now() + LOGS_BARRED;
	}
}

void op_budget_enforce(struct op_collector_context *context, const struct op_map *processes,
		       op_budget_evict *evict, void *argument)
{
	for (enum op_resource id = 0; id < OP_RESOURCE_COUNT; id++) {
		const struct resource *resource = &resources[id];
		size_t limit = op_budget_limit(context->options, id);
		size_t unit = id == OP_RESOURCE_IMAGES ? IMAGE_PARTS : 1;
		op_auto(op_vector) holder_list holders = { 0 };

		// Sharing them out takes a walk over every mapping.
		if (id == OP_RESOURCE_IMAGES && op_images_open_count(context->images) <= limit)
			continue;
		size_t total = total_of(processes, resource);
		if (total <= limit * unit)
			continue;
		rank(processes, resource, &holders);
		op_vector_each(holder, &holders) {
			if (total <= limit * unit / 4 * 3)
				break;
			if (resource->effect)
				tell(&context->slice, resource, limit, holder->user);
			total -= holder->held;
			if (id == OP_RESOURCE_TASKS)
				evict(argument, holder->process);
			else
				shed(context, holder->process, id);
		}
	}
}
