// What the kernel's task statistics tell of each thread as it exits, when /proc no longer can.
#pragma once

#include "libop/base/cursor.h"

struct op_exit {
	uint32_t tid;
	uint64_t peak; // resident bytes of its process; 0 if the kernel does not count them
	uint64_t faults;
};

// A socket that hears of every exit, or -1. It takes CAP_NET_ADMIN in the first namespaces.
int op_exits_open(void);
// False if none is waiting. It never blocks.
bool op_exits_next(int socket, struct op_exit *exit);
// One netlink message.
bool op_exit_parse(struct op_bytes message, struct op_exit *exit);
