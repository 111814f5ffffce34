// Writes a finished report.
#include <errno.h>

#include "libop/base/file.h"
#include "libop/base/io.h"
#include "libop/base/text.h"
#include "libop/cli/meter.h"
#include "pp/command/command.h"

// A device, a pipe, a link that leads nowhere and a name for an open descriptor must stay.
static bool can_replace(const char *path)
{
	struct stat status;

	if (op_after_prefix(path, "/dev/std") || op_after_prefix(path, "/dev/fd/") ||
	    op_after_prefix(path, "/proc/"))
		return false;
	return lstat(path, &status) || (!stat(path, &status) && S_ISREG(status.st_mode));
}

static struct op_error *replace(const char *path, struct op_bytes contents)
{
	op_auto_free char *target = realpath(path, NULL);
	struct stat status = { .st_mode = 0666 };

	if (target && (access(target, W_OK) || stat(target, &status)))
		return op_error_sys(errno, "cannot write %s", path);
	return op_replace_file(AT_FDCWD, target ?: path, status.st_mode & 0777, contents);
}

struct op_error *op_report_write(const char *path, const struct op_buffer *report)
{
	op_meter_phase(NULL);
	if (report->failed)
		op_out_of_memory();
	if (path && can_replace(path))
		return replace(path, op_buffer_bytes(report));
	op_auto_close int fd = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) :
				      dup(STDOUT_FILENO);
	if (fd >= 0 && op_write_all(fd, report->data, report->size) && !close(op_take_fd(&fd)))
		return NULL;
	return errno == EPIPE ? NULL : op_error_sys(errno, "cannot write %s", path ?: "the output");
}
