#include "libop/control/retention.h"

#include <errno.h>
#include <stdio.h>
#include <sys/file.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/session/layout.h"

#define TIME_PER_CALL (20 * OP_MILLISECOND)
#define READER_PATIENCE (10 * OP_SECOND)
#define FIRST_LOOK (100 * OP_MILLISECOND)

enum {
	STILL_GROWING = 2, // the newest closed slices, which may yet gain names
	STILL_CONVERTING = 64, // those that may yet gain .jo files
	HEADROOM_SHARE = 8, // of the limit is kept free for what is written between two calls
};

void op_retention_cleanup(struct op_retention *retention)
{
	op_vector_each(slice, &retention->slices)
		free(slice->path);
	op_vector_cleanup(&retention->slices);
	retention->first = retention->measured = 0;
	retention->space = (struct op_slice_space){ 0 };
}

static void set_space(struct op_retention *retention, struct op_held_slice *slice,
		      struct op_slice_space space)
{
	retention->space.used += space.used - slice->space.used;
	retention->space.awaited += space.awaited - slice->space.awaited;
	slice->space = space;
}

static void measure(struct op_retention *retention, struct op_held_slice *slice)
{
	op_auto_free char *info = op_format("%s/" OP_INFO_FILE, slice->path);
	struct stat status;

	set_space(retention, slice, op_slice_space(slice->path));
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
	retention->last_added = retention->next_look = op_now();
}

void op_retention_survey(struct op_retention *retention, const char *session_path, const char *open)
{
	op_auto(op_strings) op_strings paths = { 0 };
	struct stat status;

	op_retention_cleanup(retention);
	// A link may lead to a saved session.
	if (lstat(session_path, &status) || !S_ISDIR(status.st_mode))
		return;
	op_error_free(op_session_slices(session_path, &paths));
	op_vector_each(path, &paths)
		if (!open || !op_equal(*path, open))
			op_retention_add(retention, *path);
}

// Each pause is as long as all before it, since slices soon stop growing.
static void look_again(struct op_retention *retention)
{
	size_t count = retention->slices.count;
	uint64_t now = op_now();

	if (now < retention->next_look)
		return;
	retention->next_look = now + OP_MAX(now - retention->last_added, FIRST_LOOK);
	for (size_t age = 1; age <= OP_MIN(count - retention->first, STILL_CONVERTING); age++)
		if (age <= STILL_GROWING || retention->slices.items[count - age].space.awaited)
			retention->measured = OP_MIN(retention->measured, count - age);
}

static void measure_until(struct op_retention *retention, uint64_t deadline)
{
	while (retention->measured < retention->slices.count && op_now() < deadline)
		measure(retention, &retention->slices.items[retention->measured++]);
}

static struct op_error *delete_files(int dir, const char *path, const op_strings *names,
				     bool samples)
{
	op_vector_each(name, names)
		if ((op_slice_file_kind(*name) == OP_FILE_SAMPLES) == samples &&
		    op_slice_owns(dir, *name, NULL) && unlinkat(dir, *name, 0) && errno != ENOENT)
			return op_error_sys(errno, "cannot delete %s/%s", path, *name);
	return NULL;
}

static struct op_error *delete_slice(int dir, const char *path)
{
	op_auto(op_strings) op_strings names = { 0 };

	OP_TRY(op_list_directory(dir, ".", &names));
	// Samples go first, so that any which a crash leaves behind still have their names.
	OP_TRY(delete_files(dir, path, &names, true));
	OP_TRY(delete_files(dir, path, &names, false));
	if (!rmdir(path) || errno == ENOENT)
		return NULL;
	int code = errno;
	op_auto_free char *kept = op_format("%s.kept", path);
	if (code != ENOTEMPTY || rename(path, kept))
		return op_error_sys(code, "cannot delete %s", path);
	return op_error_new(
		"an expired slice held files that opscope did not write; they are in %s", kept);
}

static char *take_oldest(struct op_retention *retention)
{
	struct op_held_slice *items = retention->slices.items;
	char *path = op_take(&items[retention->first].path);

	set_space(retention, &items[retention->first++], (struct op_slice_space){ 0 });
	if (retention->first > retention->slices.count / 2) {
		retention->slices.count -= retention->first;
		retention->measured -= retention->first;
		memmove(items, items + retention->first, retention->slices.count * sizeof(*items));
		retention->first = 0;
	}
	return path;
}

// A reader that has stopped must not let the disk fill.
static bool waits_for_reader(struct op_retention *retention, int dir)
{
	if (!flock(dir, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK) {
		retention->waiting_since = 0;
		return false;
	}
	if (!retention->waiting_since)
		retention->waiting_since = op_now();
	return op_now() - retention->waiting_since < READER_PATIENCE;
}

struct op_error *op_retention_enforce(struct op_retention *retention, uint64_t open_size,
				      uint64_t wall_time)
{
	uint64_t deadline = op_now() + TIME_PER_CALL;
	uint64_t allowed = retention->max_size - retention->max_size / HEADROOM_SHARE;
	uint64_t too_old = wall_time - OP_MIN(wall_time, retention->max_age);

	look_again(retention);
	measure_until(retention, deadline);
	while (retention->first < retention->measured &&
	       (retention->space.used + retention->space.awaited + open_size > allowed ||
		retention->slices.items[retention->first].end < too_old)) {
		op_auto_close int dir = open(retention->slices.items[retention->first].path,
					     O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		int code = errno;

		if (dir >= 0 && waits_for_reader(retention, dir))
			break;
		op_auto_free char *path = take_oldest(retention);
		if (dir >= 0)
			OP_TRY(delete_slice(dir, path));
		else if (code != ENOENT && code != ENOTDIR && code != ELOOP)
			return op_error_sys(code, "cannot delete %s", path);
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
		retention->space.used,
		count ? op_slice_times(retention->slices.items[retention->first].path).start : 0,
		count
	};
}
