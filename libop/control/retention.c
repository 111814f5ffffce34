#include "libop/control/retention.h"

#include <errno.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/session/layout.h"

#define TIME_PER_CALL (20 * OP_MILLISECOND)

enum {
	STILL_GROWING = 2, // the newest closed slices, which may yet gain names and .jo files
	HEADROOM_SHARE = 8, // of the limit is kept free for what is written between two calls
};

void op_retention_cleanup(struct op_retention *retention)
{
	op_vector_each(slice, &retention->slices)
		free(slice->path);
	op_vector_cleanup(&retention->slices);
	retention->first = retention->measured = retention->size = 0;
}

static void measure(struct op_retention *retention, struct op_held_slice *slice)
{
	op_auto_free char *info = op_format("%s/" OP_INFO_FILE, slice->path);
	struct stat status;

	retention->size -= slice->size;
	slice->size = op_slice_disk_size(slice->path);
	retention->size += slice->size;
	slice->end =
		OP_MIN(slice->end, lstat(info, &status) ? 0 : op_from_timespec(status.st_mtim));
}

void op_retention_add(struct op_retention *retention, const char *path)
{
	size_t count = retention->slices.count;

	// A name is never earlier than the end of the slice before it.
	if (count > retention->first) {
		uint64_t *end = &op_vector_last(&retention->slices).end;

		*end = OP_MIN(*end, op_slice_times(path).order);
	}
	op_vector_push(&retention->slices,
		       (struct op_held_slice){ .path = op_strdup(path), .end = UINT64_MAX });
	retention->measured = OP_MIN(retention->measured, count - OP_MIN(count, STILL_GROWING));
	retention->measured = OP_MAX(retention->measured, retention->first);
}

void op_retention_survey(struct op_retention *retention, const char *session_path, const char *open)
{
	op_auto(op_strings) op_strings paths = { 0 };

	op_retention_cleanup(retention);
	op_error_free(op_session_slices(session_path, &paths));
	op_vector_each(path, &paths)
		if (!open || !op_equal(*path, open))
			op_retention_add(retention, *path);
}

static void measure_until(struct op_retention *retention, uint64_t deadline)
{
	while (retention->measured < retention->slices.count && op_now() < deadline)
		measure(retention, &retention->slices.items[retention->measured++]);
}

// The info file goes first: from then on readers pass over the slice, however much of it is left.
static struct op_error *delete_slice(const char *path)
{
	op_auto_close int dir = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	op_auto(op_strings) op_strings names = { 0 };

	if (dir < 0 && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP))
		return NULL;
	if (dir < 0)
		return op_error_sys(errno, "cannot delete %s", path);
	op_vector_push(&names, op_strdup(OP_INFO_FILE));
	OP_TRY(op_list_directory(dir, ".", &names));
	op_vector_each(name, &names)
		if (op_slice_owns(dir, *name, NULL) && unlinkat(dir, *name, 0) && errno != ENOENT)
			return op_error_sys(errno, "cannot delete %s/%s", path, *name);
	if (!rmdir(path) || errno == ENOENT)
		return NULL;
	if (errno == ENOTEMPTY)
		return op_error_new("the expired slice %s holds files that opscope did not write, "
				    "and they are kept",
				    path);
	return op_error_sys(errno, "cannot delete %s", path);
}

static struct op_error *delete_oldest(struct op_retention *retention)
{
	struct op_held_slice *items = retention->slices.items;
	op_auto_free char *path = op_take(&items[retention->first].path);

	retention->size -= items[retention->first++].size;
	if (retention->first > retention->slices.count / 2) {
		retention->slices.count -= retention->first;
		retention->measured -= retention->first;
		memmove(items, items + retention->first, retention->slices.count * sizeof(*items));
		retention->first = 0;
	}
	return delete_slice(path);
}

struct op_error *op_retention_enforce(struct op_retention *retention, uint64_t open_size,
				      uint64_t wall_time)
{
	uint64_t deadline = op_now() + TIME_PER_CALL;
	uint64_t allowed = retention->max_size - retention->max_size / HEADROOM_SHARE;
	uint64_t too_old = wall_time - OP_MIN(wall_time, retention->max_age);

	measure_until(retention, deadline);
	while (retention->first < retention->measured &&
	       (retention->size + open_size > allowed ||
		retention->slices.items[retention->first].end < too_old)) {
		OP_TRY(delete_oldest(retention));
		if (op_now() >= deadline)
			break;
	}
	return NULL;
}

struct op_holdings op_retention_holdings(struct op_retention *retention)
{
	size_t count = retention->slices.count - retention->first;

	measure_until(retention, UINT64_MAX);
	return (struct op_holdings){
		retention->size,
		count ? op_slice_times(retention->slices.items[retention->first].path).start : 0,
		count
	};
}
