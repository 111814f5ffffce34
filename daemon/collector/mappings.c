#include "daemon/collector/mappings.h"

#include "daemon/collector/backlog.h"
#include "daemon/collector/jit_discovery.h"
#include "daemon/collector/memory_news.h"
#include "daemon/collector/sites.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"

// `fresh` says that it has just been made. True if it is a JIT log.
static bool add_mapping(struct op_collector_context *context, struct op_process *process,
			const struct op_mapping *mapping, bool fresh)
{
	uint64_t end = mapping->start + mapping->size;

	if (op_jit_discover_mapping(context, process, mapping))
		return true;
	struct op_image_user user =
		op_process_as_user(process, mapping->start, mapping->size, mapping->offset);
	struct op_image *image = op_images_get(context->images, mapping, &user, fresh);
	bool anonymous = image->info.kind == OP_IMAGE_ANONYMOUS;
	bool replaces = false;

	if (anonymous && !process->generates_since)
		process->generates_since = op_now();
	// Anonymous memory that grows, as a code cache does, changes nothing that we have learnt.
	for (struct op_range *old = op_ranges_overlap(&process->mappings, mapping->start, end); old;
	     old = old->end < end ? op_ranges_overlap(&process->mappings, old->end, end) : NULL)
		replaces |= !anonymous || op_mapped_of(old)->image->info.kind != OP_IMAGE_ANONYMOUS;
	if (replaces) {
		op_backlog_retry(context, process, true);
		op_sites_forget(process);
	}
	// After an exec the kernel maps the program first.
	if (fresh && !process->executable && image->info.kind == OP_IMAGE_FILE) {
		process->executable = op_image_hold(image);
		op_output_rename(&context->outputs, process, NULL);
		op_news_of_whole_process(&context->slice, process);
	}
	uint64_t offset = image->info.kind == OP_IMAGE_FILE ? mapping->offset : 0;
	op_process_map(
		process, mapping->start, end,
		(struct op_mapped){ image, .bias = anonymous ? 0 : mapping->start - offset });
	if (process->mappings.count >= OP_MAPPING_LIMIT)
		op_slice_notice(
			&context->slice, process->id.tgid, "mappings",
			op_error_new("process %u reached the limit of %d executable mappings, "
				     "so some of its samples may lack names",
				     process->id.tgid, OP_MAPPING_LIMIT));
	return false;
}

struct op_mapping_tally op_mappings_add(struct op_collector_context *context,
					struct op_process *process,
					const struct op_mapping *mapping)
{
	return (struct op_mapping_tally){ 1, add_mapping(context, process, mapping, true) };
}

struct scan {
	struct op_collector_context *context;
	struct op_process *process;
	const char *executable;
	struct op_mapping_tally tally;
};

static void add_scanned(void *argument, const struct op_mapping *mapping)
{
	struct scan *scan = argument;
	struct op_process *process = scan->process;
	const struct op_range *known = op_ranges_find(&process->mappings, mapping->start);

	if (known && known->end == mapping->start + mapping->size &&
	    op_mapped_of(known)->image->info.inode == mapping->inode)
		return;
	scan->tally.count++;
	scan->tally.has_log |= add_mapping(scan->context, process, mapping, false);
	known = op_ranges_find(&process->mappings, mapping->start);
	if (known && !process->executable && op_equal(mapping->path, scan->executable))
		process->executable = op_image_hold(op_mapped_of(known)->image);
}

char *op_mappings_executable(const struct op_process *process)
{
	return op_read_link(AT_FDCWD, op_proc_path((pid_t)process->running_tid, "exe").text);
}

struct op_mapping_tally op_mappings_scan(struct op_collector_context *context,
					 struct op_process *process)
{
	op_auto_free char *executable = op_mappings_executable(process);
	struct scan scan = { context, process, .executable = executable ?: "" };

	process->scanned = op_now();
	process->stale = false;
	if (process->mappings.count >= OP_MAPPING_LIMIT) {
		op_backlog_retry(context, process, true);
		op_sites_forget(process);
		op_process_unmap_all(process);
	}
	op_error_free(op_proc_each_mapping((pid_t)process->running_tid, add_scanned, &scan));
	return scan.tally;
}
