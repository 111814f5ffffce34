#include "libop/base/activity.h"

#include "libop/base/alloc.h"

static _Thread_local struct op_activity *current;
static _Thread_local void (*current_watcher)(const struct op_activity *);

static void make_current(struct op_activity *activity)
{
	current = activity;
	if (current_watcher)
		current_watcher(activity);
}

void op_activity_begin(struct op_activity *activity)
{
	activity->outer = current;
	activity->begun = true;
	make_current(activity);
}

void op_activity_cleanup(struct op_activity *activity)
{
	if (!activity->begun)
		return;
	if (!activity->what && activity->outer)
		activity->outer->least = activity->outer->done + 1;
	activity->begun = false;
	make_current(activity->outer);
}

void op_activity_watch(void (*watcher)(const struct op_activity *innermost))
{
	current_watcher = watcher;
}

// `part` is how much of the activity's current step is done. True if anything was appended.
static bool describe(const struct op_activity *activity, double part, struct op_buffer *text)
{
	if (!activity)
		return false;
	double done = OP_MAX((double)activity->done + part, (double)activity->least);
	double share = OP_MIN(done / (double)(activity->total ?: 1), 1);

	if (!activity->what)
		return describe(activity->outer, share, text);
	bool nested = describe(activity->outer, 0, text);
	op_buffer_printf(text, "%s%s", nested ? ", " : "", activity->what);
	if (!nested && (activity->total || share > 0))
		op_buffer_printf(text, " %d%%", (int)(100 * share));
	return true;
}

void op_activity_describe(const struct op_activity *innermost, struct op_buffer *text)
{
	describe(innermost, 0, text);
}
