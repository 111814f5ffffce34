#include "daemon/service/supervisor.h"

#include <errno.h>

#include "libop/base/clock.h"
#include "libop/base/units.h"

enum { SIGNS_PER_PERIOD = 4 };

static struct op_error *open_socket(struct oprofiled_supervisor *supervisor, const char *name)
{
	size_t length = strlen(name);

	if ((*name != '/' && *name != '@') || length >= sizeof(supervisor->address.sun_path))
		return op_error_new(
			"$NOTIFY_SOCKET: '%s' is not a socket's address; unset it if no "
			"service manager runs the daemon",
			name);
	supervisor->address.sun_family = AF_UNIX;
	memcpy(supervisor->address.sun_path, name, length + 1);
	if (*name == '@') // the abstract namespace
		supervisor->address.sun_path[0] = 0;
	supervisor->address_size = offsetof(struct sockaddr_un, sun_path) + length;
	supervisor->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	return supervisor->socket < 0 ? op_error_sys(errno, "cannot create a socket") : NULL;
}

static struct op_error *read_watchdog(uint64_t *period)
{
	const char *microseconds = getenv("WATCHDOG_USEC");
	const char *pid = getenv("WATCHDOG_PID");

	if (!microseconds || (pid && strtol(pid, NULL, 10) != getpid()))
		return NULL;
	OP_TRY(op_parse_number(microseconds, 0, UINT64_MAX / OP_MICROSECOND, period));
	*period *= OP_MICROSECOND;
	return NULL;
}

struct op_error *oprofiled_supervisor_open(struct oprofiled_supervisor *supervisor)
{
	const char *name = getenv("NOTIFY_SOCKET");

	*supervisor = (struct oprofiled_supervisor){ .socket = -1 };
	if (!name || !*name)
		return NULL;
	OP_TRY(op_error_context(read_watchdog(&supervisor->watchdog_period), "$WATCHDOG_USEC"));
	OP_TRY(open_socket(supervisor, name));
	unsetenv("NOTIFY_SOCKET");
	unsetenv("WATCHDOG_USEC");
	unsetenv("WATCHDOG_PID");
	return NULL;
}

void oprofiled_supervisor_tell(const struct oprofiled_supervisor *supervisor, const char *state)
{
	if (supervisor->socket >= 0)
		sendto(supervisor->socket, state, strlen(state), MSG_NOSIGNAL,
		       (const struct sockaddr *)&supervisor->address, supervisor->address_size);
}

void oprofiled_supervisor_show_life(struct oprofiled_supervisor *supervisor)
{
	if (!supervisor->watchdog_period || op_now() < supervisor->next_sign)
		return;
	supervisor->next_sign = op_now() + supervisor->watchdog_period / SIGNS_PER_PERIOD;
	oprofiled_supervisor_tell(supervisor, "WATCHDOG=1");
}
