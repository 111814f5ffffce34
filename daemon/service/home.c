#include "daemon/service/home.h"

#include <errno.h>
#include <sys/stat.h>

#include "libop/base/clock.h"
#include "libop/control/channel.h"
#include "libop/control/store.h"
#include "libop/session/layout.h"

#define CHECK_INTERVAL OP_SECOND
#define SECOND_LOOK_DELAY (200 * OP_MILLISECOND)

bool oprofiled_home_is_whole(const char *session_dir)
{
	static const char *const names[] = { "samples", OP_LOG_DIR, OP_CONTROL_SOCKET };

	for (size_t i = 0; i < OP_LENGTH(names); i++) {
		op_auto_free char *path = op_format("%s/%s", session_dir, names[i]);

		if (access(path, F_OK))
			return false;
	}
	return op_session_lock_holder(session_dir) == getpid();
}

struct op_error *oprofiled_home_take(struct oprofiled_home *home, const char *session_dir)
{
	struct stat status;

	*home = (struct oprofiled_home){ .session_dir = session_dir, .lock = -1 };
	OP_TRY(op_store_create(session_dir));
	home->owner = lstat(session_dir, &status) ? 0 : status.st_uid;
	return op_session_lock(session_dir, &home->lock);
}

bool oprofiled_home_needs_repair(struct oprofiled_home *home)
{
	bool was_damaged = home->damaged;

	if (op_now() < home->next_check)
		return false;
	home->damaged = !oprofiled_home_is_whole(home->session_dir);
	home->next_check =
		op_now() + (home->damaged && !was_damaged ? SECOND_LOOK_DELAY : CHECK_INTERVAL);
	return home->damaged && was_damaged;
}

struct op_error *oprofiled_home_restore(struct oprofiled_home *home,
					const struct op_settings *settings)
{
	op_auto_free char *file = op_format("%s/" OP_SETTINGS_FILE, home->session_dir);
	struct stat status;
	int lock;

	if (!lstat(home->session_dir, &status) && status.st_uid && status.st_uid != home->owner)
		return op_error_sys(EBUSY, "user %u has replaced %s", status.st_uid,
				    home->session_dir);
	OP_TRY(op_store_create(home->session_dir));
	if (op_session_lock_holder(home->session_dir) != getpid()) {
		OP_TRY(op_session_lock(home->session_dir, &lock));
		close(home->lock);
		home->lock = lock;
	}
	home->damaged = false;
	return access(file, F_OK) ? op_settings_save(settings, home->session_dir) : NULL;
}
