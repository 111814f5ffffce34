// Disk space held back for the moment when the disk fills, so that the samples which are already
// written still get their names. It is a file with no name, so it goes with the process.
#pragma once

#include "libop/base/error.h"

enum { OP_RESERVE_SIZE = 512 << 10 };

// Fails when the disk is all but full for ordinary users.
OP_CHECK struct op_error *op_reserve_check_room(const char *directory);
// Fails unless as much again is free. `*fd` is -1 if the file system cannot reserve space.
// Closing it gives the space back.
OP_CHECK struct op_error *op_reserve_take(const char *directory, int *fd);
