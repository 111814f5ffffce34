// The daemon's control connections. None can make it wait, and their number is bounded.
#pragma once

#include <poll.h>

#include "libop/control/channel.h"

enum { OPROFILED_CLIENT_LIMIT = 32, OPROFILED_CLIENT_FDS = OPROFILED_CLIENT_LIMIT + 2 };

struct oprofiled_client {
	int fd;
	bool is_root;
};

struct oprofiled_clients {
	int listener;
	int timer; // ends a rest
	bool resting;
	size_t count;
	struct oprofiled_client waiting[OPROFILED_CLIENT_LIMIT]; // oldest first
};

// Call oprofiled_clients_cleanup() either way.
OP_CHECK struct op_error *oprofiled_clients_open(struct oprofiled_clients *clients,
						 const char *session_dir);
void oprofiled_clients_cleanup(struct oprofiled_clients *clients);

// Fills up to OPROFILED_CLIENT_FDS entries to poll, and gives their number.
size_t oprofiled_clients_watch(const struct oprofiled_clients *clients, struct pollfd *fds);
// After the poll: moves the clients that have spoken to `ready`, and gives their number. The
// caller closes them.
size_t oprofiled_clients_take(struct oprofiled_clients *clients, const struct pollfd *fds,
			      struct oprofiled_client ready[OPROFILED_CLIENT_LIMIT]);
// Listens to root alone for this many nanoseconds.
void oprofiled_clients_rest(struct oprofiled_clients *clients, uint64_t duration);
