// Whole reads and writes on descriptors. Needs libc alone.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// False, with errno set, unless every byte was written.
bool op_write_all(int fd, const void *data, size_t size);
// The number of bytes read, short only at the end of the file, or -1 with errno set.
ssize_t op_read_at(int fd, void *data, size_t size, uint64_t offset);
// Reads the start of a file in /proc or /sys, in one read, and ends it with a NUL. Gives its
// length, which is 0 on failure.
size_t op_read_head(const char *path, char *text, size_t size);
