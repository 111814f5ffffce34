// Tells a service manager how the daemon is, by the protocol of sd_notify(3).
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "libop/base/error.h"

struct oprofiled_supervisor {
	int socket; // -1 if there is no manager, and then the calls below do nothing
	struct sockaddr_un address; // named in each message: a manager may make its socket anew
	socklen_t address_size;
	uint64_t watchdog_period;
	uint64_t next_sign;
};

// Takes the manager's variables out of the environment, so that no child speaks for the daemon.
OP_CHECK struct op_error *oprofiled_supervisor_open(struct oprofiled_supervisor *supervisor);
// Sends a state such as "READY=1", without waiting.
void oprofiled_supervisor_tell(const struct oprofiled_supervisor *supervisor, const char *state);
// Call on each turn of the main loop.
void oprofiled_supervisor_show_life(struct oprofiled_supervisor *supervisor);
