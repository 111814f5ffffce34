// The control socket, SESSION_DIR/control. A connection carries one request and one reply, each a
// single packet: "WORD" or "WORD ARGUMENT", then "+TEXT" for success or "-MESSAGE" for failure.
#pragma once

#include <sys/types.h>

#include "libop/base/cursor.h"
#include "libop/base/error.h"

#define OP_CONTROL_SOCKET "control"

enum op_request_type {
	OP_REQUEST_STATUS,
	OP_REQUEST_START,
	OP_REQUEST_STOP,
	OP_REQUEST_DUMP,
	OP_REQUEST_RESET,
	OP_REQUEST_SAVE, // with a session's name
	OP_REQUEST_COUNT
};

struct op_request {
	enum op_request_type type;
	char argument[256];
};

// The daemon's side, none of which blocks. The caller holds the session directory's lock, so a
// socket that is already there is stale, and is replaced. Any user can connect.
OP_CHECK struct op_error *op_control_listen(const char *session_dir, int *listener);
OP_CHECK struct op_error *op_control_receive(int connection, struct op_request *request);
// Sends the error if there is one, else the text. A client that has left is no failure.
void op_control_reply(int connection, const struct op_error *error, const char *text);
// False if this is not a request.
bool op_request_parse(struct op_bytes packet, struct op_request *request);

// The client's side. `*pid` is 0 if no daemon is running.
OP_CHECK struct op_error *op_control_find_daemon(const char *session_dir, pid_t *pid);
// Waits up to `patience` nanoseconds for the reply. `argument` and `reply` may be NULL.
OP_CHECK struct op_error *op_control_ask(const char *session_dir, enum op_request_type type,
					 const char *argument, uint64_t patience, char **reply);
