#include "libop/proc/exits.h"

#include <errno.h>
#include <linux/genetlink.h>
#include <linux/taskstats.h>
#include <sys/socket.h>

#include "libop/base/file.h"

enum { MESSAGE_LIMIT = 4096, QUEUE_SIZE = 4 << 20, HEADERS = NLMSG_HDRLEN + GENL_HDRLEN };

// The payload of the first attribute of that type; empty if there is none.
static struct op_cursor attribute(struct op_cursor list, uint16_t wanted)
{
	while (list.left) {
		size_t size = op_cursor_u16(&list);
		uint16_t type = op_cursor_u16(&list) & NLA_TYPE_MASK;
		struct op_cursor payload = op_cursor_split(&list, size - NLA_HDRLEN);

		if (type == wanted)
			return payload;
		op_cursor_take(&list, NLA_ALIGN(size) - size);
	}
	return list;
}

static struct op_cursor message_attribute(struct op_bytes message, uint16_t type)
{
	struct op_cursor list = op_cursor_over(message.data, message.size);

	op_cursor_take(&list, HEADERS);
	return attribute(list, type);
}

bool op_exit_parse(struct op_bytes message, struct op_exit *exit)
{
	struct op_cursor found = attribute(message_attribute(message, TASKSTATS_TYPE_AGGR_PID),
					   TASKSTATS_TYPE_STATS);
	// The struct only ever grows at its end.
	struct op_bytes known = op_cursor_take(&found, offsetof(struct taskstats, hiwater_vm));
	struct taskstats stats = { 0 };

	if (found.failed)
		return false;
	memcpy(&stats, known.data, known.size);
	*exit = (struct op_exit){ stats.ac_pid, stats.hiwater_rss * 1024,
				  stats.ac_minflt + stats.ac_majflt };
	return true;
}

// Gives the length of the kernel's answer, or -1. It is queued before send() returns.
static ssize_t ask(int socket, uint16_t family, uint8_t command, uint16_t type, const char *text,
		   uint8_t answer[MESSAGE_LIMIT])
{
	op_auto(op_buffer) struct op_buffer request = { 0 };
	size_t size = NLA_HDRLEN + strlen(text) + 1;

	op_buffer_add(&request,
		      &(struct nlmsghdr){ .nlmsg_len = HEADERS + size,
					  .nlmsg_type = family,
					  .nlmsg_flags = NLM_F_REQUEST },
		      NLMSG_HDRLEN);
	op_buffer_add(&request, &(struct genlmsghdr){ .cmd = command, .version = 1 }, GENL_HDRLEN);
	op_buffer_add(&request, &(struct nlattr){ size, type }, NLA_HDRLEN);
	op_buffer_string(&request, text);
	if (send(socket, request.data, request.size, 0) < 0)
		return -1;
	return recv(socket, answer, MESSAGE_LIMIT, 0);
}

int op_exits_open(void)
{
	op_auto_close int fd =
		socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_GENERIC);
	op_auto(op_buffer) struct op_buffer cpus = { 0 };
	op_auto(op_error) struct op_error *error =
		op_read_file(AT_FDCWD, "/sys/devices/system/cpu/possible", MESSAGE_LIMIT, &cpus);
	uint8_t answer[MESSAGE_LIMIT];

	if (fd < 0 || error)
		return -1;
	ssize_t length = ask(fd, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_NAME,
			     TASKSTATS_GENL_NAME, answer);
	struct op_cursor id = message_attribute((struct op_bytes){ answer, OP_MAX(length, 0) },
						CTRL_ATTR_FAMILY_ID);
	uint16_t family = op_cursor_u16(&id);
	if (!family)
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ QUEUE_SIZE }, sizeof(int));
	// Only a refusal is answered. The kernel forgets a listener whose socket has closed.
	length = ask(fd, family, TASKSTATS_CMD_GET, TASKSTATS_CMD_ATTR_REGISTER_CPUMASK,
		     op_buffer_as_text(&cpus), answer);
	struct op_cursor reply = op_cursor_over(answer, OP_MAX(length, 0));
	op_cursor_u32(&reply);
	return op_cursor_u16(&reply) == NLMSG_ERROR ? -1 : op_take_fd(&fd);
}

bool op_exits_next(int socket, struct op_exit *exit)
{
	uint8_t message[MESSAGE_LIMIT];

	for (;;) {
		ssize_t length = recv(socket, message, sizeof(message), 0);

		// ENOBUFS says that some were dropped.
		if (length < 0 && errno != ENOBUFS)
			return false;
		if (length > 0 && op_exit_parse((struct op_bytes){ message, length }, exit))
			return true;
	}
}
