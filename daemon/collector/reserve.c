#include "daemon/collector/reserve.h"

#include <errno.h>
#include <fcntl.h>

struct op_error *op_reserve_take(const char *directory, int *fd)
{
	op_auto_close int file = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);

	*fd = -1;
	if (file >= 0 && !fallocate(file, 0, 0, (off_t)2 * OP_RESERVE_SIZE) &&
	    !ftruncate(file, OP_RESERVE_SIZE))
		*fd = op_take_fd(&file);
	else if (errno == ENOSPC || errno == EDQUOT)
		return op_error_sys(errno, "cannot write in %s", directory);
	return NULL;
}
