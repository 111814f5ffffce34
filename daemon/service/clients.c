#include "daemon/service/clients.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include "libop/base/clock.h"

enum { LISTENER, TIMER, FIRST_CLIENT };

struct op_error *oprofiled_clients_open(struct oprofiled_clients *clients, const char *session_dir)
{
	*clients =
		(struct oprofiled_clients){ .listener = -1,
					    .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC) };
	if (clients->timer < 0)
		return op_error_sys(errno, "cannot create a timer");
	return op_control_listen(session_dir, &clients->listener);
}

void oprofiled_clients_cleanup(struct oprofiled_clients *clients)
{
	op_descriptor_cleanup(&clients->listener);
	op_descriptor_cleanup(&clients->timer);
	while (clients->count)
		close(clients->waiting[--clients->count].fd);
}

static struct pollfd watch(int fd, bool wanted)
{
	return (struct pollfd){ .fd = wanted ? fd : -1, .events = POLLIN };
}

size_t oprofiled_clients_watch(const struct oprofiled_clients *clients, struct pollfd *fds)
{
	fds[LISTENER] = watch(clients->listener, true);
	fds[TIMER] = watch(clients->timer, clients->resting);
	for (size_t i = 0; i < clients->count; i++)
		fds[FIRST_CLIENT + i] = watch(clients->waiting[i].fd,
					      clients->waiting[i].is_root || !clients->resting);
	return FIRST_CLIENT + clients->count;
}

// The oldest client goes, but never root's for another user's.
static bool make_room(struct oprofiled_clients *clients, bool for_root)
{
	size_t at = 0;

	while (at < clients->count && clients->waiting[at].is_root)
		at++;
	if (at == clients->count && !for_root)
		return false;
	at %= clients->count;
	close(clients->waiting[at].fd);
	clients->count--;
	memmove(&clients->waiting[at], &clients->waiting[at + 1],
		(clients->count - at) * sizeof(*clients->waiting));
	return true;
}

static void admit(struct oprofiled_clients *clients)
{
	op_auto_close int fd = accept4(clients->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return;
	if (clients->count < OPROFILED_CLIENT_LIMIT || make_room(clients, !peer.uid))
		clients->waiting[clients->count++] =
			(struct oprofiled_client){ op_take_fd(&fd), !peer.uid };
}

size_t oprofiled_clients_take(struct oprofiled_clients *clients, const struct pollfd *fds,
			      struct oprofiled_client ready[OPROFILED_CLIENT_LIMIT])
{
	size_t taken = 0;

	for (size_t i = 0; i < clients->count; i++)
		if (fds[FIRST_CLIENT + i].revents)
			ready[taken++] = clients->waiting[i];
		else
			clients->waiting[i - taken] = clients->waiting[i];
	clients->count -= taken;
	if (fds[TIMER].revents)
		clients->resting = false;
	if (fds[LISTENER].revents)
		admit(clients);
	return taken;
}

void oprofiled_clients_rest(struct oprofiled_clients *clients, uint64_t duration)
{
	struct itimerspec once = { .it_value = op_to_timespec(OP_MAX(duration, 1)) };

	clients->resting = !timerfd_settime(clients->timer, 0, &once, NULL);
}
