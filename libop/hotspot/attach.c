#include "libop/hotspot/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/io.h"
#include "libop/base/text.h"

enum { LISTEN_SECONDS = 10, REPLY_SECONDS = 60, POLL_MS = 5, REPLY_LIMIT = 16384 };

// -1 unless the JVM itself listens: a socket may be left from an earlier owner of the number.
static int try_connect(const struct op_attach_target *target)
{
	op_auto_close int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct timeval limit = { .tv_sec = REPLY_SECONDS };
	struct ucred peer;
	socklen_t size = sizeof(peer);
	struct stat status;

	snprintf(address.sun_path, sizeof(address.sun_path), ".java_pid%u", target->inner_pid);
	if (fd < 0 || lstat(address.sun_path, &status) || !S_ISSOCK(status.st_mode) ||
	    status.st_uid != target->uid ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)) ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)) ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) || peer.pid != target->pid)
		return -1;
	return op_take_fd(&fd);
}

// A JVM that listens already answers the signal by printing its threads. So of several recordings,
// only the one that holds the lock on the trigger sends it, after one more look.
static struct op_error *signal_and_connect(const struct op_attach_target *target,
					   const char *trigger, int *fd)
{
	op_auto_close int lock = open(trigger, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	uint64_t deadline = op_now() + LISTEN_SECONDS * OP_SECOND;

	for (bool signalled = false;;) {
		bool our_turn =
			!signalled && (!flock(lock, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK);

		if ((*fd = try_connect(target)) >= 0)
			return NULL;
		if (our_turn && syscall(SYS_pidfd_send_signal, target->pidfd, SIGQUIT, NULL, 0))
			return op_error_sys(errno, "cannot signal it");
		signalled |= our_turn;
		if (poll(&(struct pollfd){ .fd = target->pidfd, .events = POLLIN }, 1, POLL_MS) > 0)
			return op_error_new("it has exited");
		if (op_now() > deadline)
			return op_error_new("it did not listen within %d s; try again, unless its "
					    "/tmp/.java_pid%u was deleted, which needs a restart",
					    LISTEN_SECONDS, target->inner_pid);
	}
}

// Without a file of its own user's by this name, the JVM would print its threads instead.
static struct op_error *start_listener(const struct op_attach_target *target, int *fd)
{
	op_auto_free char *trigger = op_format(".attach_pid%u", target->inner_pid);
	struct stat status;

	if (target->unsignallable)
		return op_error_new("%s", target->unsignallable->message);
	bool created = !mknod(trigger, S_IFREG | 0600, 0);
	if (!created && errno != EEXIST)
		return op_error_remedy(op_error_sys(errno, "cannot create its /tmp/%s", trigger),
				       "give it a writable /tmp");
	struct op_error *error =
		lstat(trigger, &status) || !S_ISREG(status.st_mode) ||
				status.st_uid != target->uid ?
			op_error_new("its /tmp/%s is not its user's file; remove that", trigger) :
			signal_and_connect(target, trigger, fd);
	if (created)
		unlink(trigger);
	return error;
}

static bool parse_line(const char *text, int *number, const char **rest)
{
	char *end;
	long long value = strtoll(text, &end, 10);

	if (end == text || (*end && *end != '\n') || value < INT_MIN || value > INT_MAX)
		return false;
	*number = (int)value;
	*rest = *end ? end + 1 : end;
	return true;
}

// After the status comes a bare number (JDK 8), "return code: N", or the text of an error.
struct op_error *op_attach_parse_reply(const char *reply, int *result)
{
	op_auto(op_buffer) struct op_buffer text = { 0 };
	const char *rest = reply;
	int status;

	if (parse_line(reply, &status, &rest) && !status &&
	    parse_line(op_after_prefix(rest, "return code: ") ?: rest, result, &rest))
		return NULL;
	op_auto_free char *words = op_strdup(*rest ? rest : "no reason given");
	if (op_has_suffix(words, "\n"))
		words[strlen(words) - 1] = '\0';
	for (char *at = words; (at = strchr(at, '\n'));)
		*at = ' ';
	op_append_printable(&text, words);
	return op_error_new("it did not load the agent (%s); start it with the agent instead (see "
			    "libjprof(7))",
			    op_buffer_as_text(&text));
}

struct op_error *op_attach_load(const struct op_attach_target *target, const char *library,
				const char *options, int *result)
{
	const char *words[] = { "1", "load", library, "true", options };
	op_auto(op_buffer) struct op_buffer message = { 0 };
	op_auto_close int fd = try_connect(target);

	if (fd < 0)
		OP_TRY(start_listener(target, &fd));
	for (size_t i = 0; i < OP_LENGTH(words); i++)
		op_buffer_string(&message, words[i]);
	if (!op_write_all(fd, message.data, message.size))
		return op_error_sys(errno, "cannot send it the request");
	OP_TRY(op_error_remedy(op_read_stream(fd, "its answer", REPLY_LIMIT, &message),
			       "try again when it is less busy"));
	return op_attach_parse_reply(op_buffer_as_text(&message), result);
}
