#include "libop/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

bool op_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const char *)data + done, size - done);

		if (written >= 0)
			done += written;
		else if (errno != EINTR)
			return false;
	}
	return true;
}

ssize_t op_read_at(int fd, void *data, size_t size, uint64_t offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));

		if (got > 0)
			done += got;
		else if (!got)
			break;
		else if (errno != EINTR)
			return -1;
	}
	return (ssize_t)done;
}

size_t op_read_head(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? 0 : read(fd, text, size - 1);
	size_t length = got > 0 ? got : 0;

	if (fd >= 0)
		close(fd);
	text[length] = '\0';
	return length;
}
