#include "daemon/collector/reserve.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/statvfs.h>

static struct op_error *check_room(const char *directory, uint64_t wanted)
{
	struct statvfs disk;

	if (statvfs(directory, &disk) || !disk.f_blocks ||
	    (uint64_t)disk.f_bavail * disk.f_frsize >= wanted)
		return NULL;
	return op_error_sys(ENOSPC, "cannot write in %s", directory);
}

struct op_error *op_reserve_check_room(const char *directory)
{
	return check_room(directory, OP_RESERVE_SIZE / 4);
}

struct op_error *op_reserve_take(const char *directory, int *fd)
{
	OP_TRY(check_room(directory, (uint64_t)2 * OP_RESERVE_SIZE));
	op_auto_close int file = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);

	*fd = -1;
	if (file >= 0 && !fallocate(file, 0, 0, OP_RESERVE_SIZE))
		*fd = op_take_fd(&file);
	else if (errno == ENOSPC || errno == EDQUOT)
		return op_error_sys(errno, "cannot write in %s", directory);
	return NULL;
}
