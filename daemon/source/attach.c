#include "daemon/source/attach.h"

#include "libop/base/file.h"
#include "libop/event/open.h"

// A process that never stops creating threads always has new ones. After a few rounds they are all
// children of threads that have the events, and so have inherited them.
enum { LISTING_LIMIT = 8 };

static struct op_error *attach(struct op_lane *lane, pid_t tid)
{
	const struct op_plan *plan = lane->plan;

	OP_TRY(op_lane_add_event(lane, &plan->tracker, tid));
	if (plan->switches.name)
		OP_TRY(op_lane_add_event(lane, &plan->switches, tid));
	for (const struct op_planned_event *event = plan->events;
	     event < plan->events + plan->event_count; event++) {
		struct op_error *error = op_lane_add_event(lane, event, tid);

		// Where cores differ, only some of them have a given counter.
		if (error && (event->attr.type == PERF_TYPE_SOFTWARE ||
			      !op_event_is_unsupported(error->code)))
			return error;
		op_error_free(error);
	}
	return NULL;
}

struct op_error *op_attach_cpu(struct op_lane *lane)
{
	struct op_error *error = attach(lane, -1);

	if (error)
		op_lane_close_events(lane);
	return error;
}

struct op_error *op_attach_thread(const op_lanes *lanes, pid_t tid)
{
	op_vector_each(lane, lanes)
		OP_TRY(attach(*lane, tid));
	return NULL;
}

struct attachment {
	const op_lanes *lanes;
	struct op_map *seen;
	size_t attached;
	struct op_error *refusal; // the first
};

static void attachment_cleanup(struct attachment *attachment)
{
	op_error_free(attachment->refusal);
}

// A thread that is exiting, or a main thread that has, is either not found or refused.
static struct op_error *attach_if_alive(struct attachment *attachment, pid_t tid)
{
	op_auto(op_error) struct op_error *error = op_attach_thread(attachment->lanes, tid);

	if (!error)
		attachment->attached++;
	else if (error->code != ESRCH && error->code != ENOENT && error->code != EACCES)
		return op_take(&error);
	else if (error->code == EACCES && !attachment->refusal)
		attachment->refusal = op_take(&error);
	return NULL;
}

static struct op_error *attach_new_threads(struct attachment *attachment, pid_t pid)
{
	op_auto_free char *path = op_format("/proc/%d/task", pid);
	op_auto(op_strings) op_strings names = { 0 };
	op_auto(op_error) struct op_error *error = op_list_directory(AT_FDCWD, path, &names);

	if (error && error->code != ENOENT && error->code != ESRCH)
		return op_take(&error);
	op_vector_each(name, &names) {
		pid_t tid = (pid_t)strtol(*name, NULL, 10);

		if (op_map_get(attachment->seen, tid))
			continue;
		op_map_put(attachment->seen, tid, 1);
		OP_TRY(attach_if_alive(attachment, tid));
	}
	return NULL;
}

struct op_error *op_attach_process(const op_lanes *lanes, pid_t pid, struct op_map *seen)
{
	op_auto(attachment) struct attachment attachment = { .lanes = lanes, .seen = seen };

	for (int round = 0; round < LISTING_LIMIT; round++) {
		size_t known = seen->count;

		OP_TRY(attach_new_threads(&attachment, pid));
		if (seen->count == known)
			break;
	}
	if (attachment.attached)
		return NULL;
	if (attachment.refusal)
		return op_take(&attachment.refusal);
	return op_error_sys(ESRCH, "cannot profile process %d", pid);
}

static bool is_open(const op_lanes *lanes, const struct op_planned_event *event)
{
	op_vector_each(lane, lanes)
		op_map_each(slot, &(*lane)->layouts)
			if (slot->value == (uintptr_t)&event->layout)
				return true;
	return false;
}

struct op_error *op_attach_check(const op_lanes *lanes, const struct op_plan *plan)
{
	for (const struct op_planned_event *event = plan->events;
	     event < plan->events + plan->event_count; event++)
		if (!is_open(lanes, event))
			return op_event_open_error(ENODEV, &event->attr, event->name, 0);
	return NULL;
}
