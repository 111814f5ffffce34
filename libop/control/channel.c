#include "libop/control/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/base/units.h"

enum { REQUEST_LIMIT = 512, REPLY_LIMIT = 64 << 10 };

static const char *const request_words[OP_REQUEST_COUNT] = {
	[OP_REQUEST_STATUS] = "status", [OP_REQUEST_START] = "start", [OP_REQUEST_STOP] = "stop",
	[OP_REQUEST_DUMP] = "dump",	[OP_REQUEST_RESET] = "reset", [OP_REQUEST_SAVE] = "save",
};

// An address holds 107 bytes at most, so it names the directory by a descriptor.
static struct sockaddr_un address_in(int dir)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" OP_CONTROL_SOCKET,
		 dir);
	return address;
}

struct op_error *op_control_listen(const char *session_dir, int *listener)
{
	op_auto_close int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	op_auto_close int dir = fd < 0 ? -1 : open(session_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct sockaddr_un address = address_in(dir);

	if (dir < 0)
		return op_error_sys(errno, "cannot create a socket in %s", session_dir);
	unlinkat(dir, OP_CONTROL_SOCKET, 0);
	mode_t mask = umask(0111); // a chmod() afterwards would follow links
	int failed = bind(fd, (struct sockaddr *)&address, sizeof(address));
	umask(mask);
	if (failed || listen(fd, SOMAXCONN))
		return op_error_sys(errno, "cannot listen on %s/" OP_CONTROL_SOCKET, session_dir);
	*listener = op_take_fd(&fd);
	return NULL;
}

bool op_request_parse(struct op_bytes packet, struct op_request *request)
{
	if (!packet.size || memchr(packet.data, 0, packet.size))
		return false;
	op_auto_free char *copy = op_strndup((const char *)packet.data, packet.size);
	char *argument = copy;
	const char *word = strsep(&argument, " ");
	if (argument && strlen(argument) >= sizeof(request->argument))
		return false;
	snprintf(request->argument, sizeof(request->argument), "%s", argument ? argument : "");
	for (request->type = 0; request->type < OP_REQUEST_COUNT; request->type++)
		if (op_equal(word, request_words[request->type]))
			return true;
	return false;
}

struct op_error *op_control_receive(int connection, struct op_request *request)
{
	uint8_t packet[REQUEST_LIMIT];
	ssize_t size = recv(connection, packet, sizeof(packet), MSG_DONTWAIT);

	if (size < 0 || !op_request_parse((struct op_bytes){ packet, size }, request))
		return op_error_new("the daemon does not know this request; if opscope was "
				    "upgraded, restart the daemon");
	return NULL;
}

void op_control_reply(int connection, const struct op_error *error, const char *text)
{
	op_auto_free char *packet =
		error ? op_format("-%s", error->message) : op_format("+%s", text);

	send(connection, packet, strlen(packet), MSG_DONTWAIT | MSG_NOSIGNAL);
}

// Leaves `*connection` alone if no daemon listens.
static struct op_error *connect_to(const char *session_dir, uint64_t patience, int *connection)
{
	struct timeval limit = { .tv_sec = (time_t)(patience / OP_SECOND) };
	op_auto_close int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	op_auto_close int dir = fd < 0 ? -1 : open(session_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct sockaddr_un address = address_in(dir);

	if (dir >= 0 && !setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) &&
	    !setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)) &&
	    !connect(fd, (struct sockaddr *)&address, sizeof(address)))
		*connection = op_take_fd(&fd);
	else if (errno != ENOENT && errno != ECONNREFUSED)
		return op_error_sys(errno, "cannot reach the daemon of %s", session_dir);
	return NULL;
}

struct op_error *op_control_find_daemon(const char *session_dir, pid_t *pid)
{
	op_auto_close int connection = -1;
	struct ucred peer = { 0 };
	socklen_t size = sizeof(peer);

	*pid = 0;
	OP_TRY(connect_to(session_dir, 10 * OP_SECOND, &connection));
	if (connection < 0)
		return NULL;
	if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) || peer.pid <= 0)
		return op_error_new("the daemon of %s is in another PID namespace; run opcontrol "
				    "there",
				    session_dir);
	*pid = peer.pid;
	return NULL;
}

static struct op_error *read_reply(int connection, uint64_t patience, char **reply)
{
	op_auto_free char *packet = op_alloc(REPLY_LIMIT + 1, 1);
	ssize_t size;

	do
		size = recv(connection, packet, REPLY_LIMIT, 0);
	while (size < 0 && errno == EINTR); // after Ctrl-Z and fg
	if (size < 0 && errno == EAGAIN)
		return op_error_new("the daemon did not answer within %s; 'opcontrol --shutdown' "
				    "ends it",
				    op_format_duration(patience).text);
	if (size <= 0)
		return op_error_new("the daemon hung up without an answer; see its log");
	if (*packet != '+')
		return op_error_new("%s", packet + 1);
	if (reply)
		*reply = op_strdup(packet + 1);
	return NULL;
}

struct op_error *op_control_ask(const char *session_dir, enum op_request_type type,
				const char *argument, uint64_t patience, char **reply)
{
	op_auto_free char *packet = op_format("%s%s%s", request_words[type], argument ? " " : "",
					      argument ? argument : "");
	op_auto_close int connection = -1;

	OP_TRY(connect_to(session_dir, patience, &connection));
	if (connection < 0)
		return op_error_new(
			"no daemon is running in %s; start one with 'opcontrol --start'",
			session_dir);
	if (send(connection, packet, strlen(packet), MSG_NOSIGNAL) < 0)
		return op_error_sys(errno, "cannot send to the daemon of %s", session_dir);
	return read_reply(connection, patience, reply);
}
