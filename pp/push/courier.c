#include "pp/push/courier.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "libop/base/io.h"
#include "libop/cli/cli.h"
#include "pp/push/privilege.h"

static bool receive(int fd, void *data, size_t size)
{
	for (ssize_t got; size; size -= got, data = (char *)data + got)
		if ((got = read(fd, data, size)) <= 0)
			return false;
	return true;
}

static bool serve_one(struct op_push_client *client, int parent)
{
	struct op_push_request request;
	struct op_push_reply reply;
	size_t size;

	if (!receive(parent, &size, sizeof(size)))
		return false;
	op_auto_free void *message = op_alloc(size, 1);
	if (!receive(parent, message, size))
		return false;
	struct op_cursor fields = op_cursor_over(message, size);
	request.name = op_cursor_string(&fields);
	request.from = op_cursor_varint(&fields);
	request.until = op_cursor_varint(&fields);
	request.pprof = op_cursor_blob(&fields);
	op_push_client_post(client, &request, &reply);
	return op_write_all(parent, &reply, sizeof(reply));
}

static struct op_error *serve(const struct op_settings *settings, int parent)
{
	op_auto(op_push_client) struct op_push_client *client = NULL;

	close(STDIN_FILENO);
	op_cli_fill_standard_descriptors();
	OP_TRY(op_push_client_new(settings, &client));
	OP_TRY(op_drop_privilege(NULL));
	// A change of user clears this. If the parent has died already, the first write fails.
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || !op_write_all(parent, "", 1))
		return op_error_sys(errno, "cannot follow the parent process");
	while (serve_one(client, parent))
		;
	return NULL;
}

struct op_error *op_courier_start(const struct op_settings *settings, int *courier)
{
	int ends[2];
	char ready;
	pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ? -1 : fork();

	if (pid < 0)
		return op_error_sys(errno, "cannot start the network process");
	close(ends[pid ? 1 : 0]);
	if (!pid)
		_exit(op_cli_finish(serve(settings, ends[1])));
	*courier = ends[0];
	return receive(*courier, &ready, 1) ? NULL :
					      op_error_new("the network process did not start");
}

struct op_error *op_courier_post(int courier, const struct op_push_request *request,
				 struct op_push_reply *reply)
{
	op_auto(op_buffer) struct op_buffer message = { 0 };

	op_buffer_string(&message, request->name);
	op_buffer_varint(&message, request->from);
	op_buffer_varint(&message, request->until);
	op_buffer_blob(&message, request->pprof);
	if (message.failed)
		op_out_of_memory();
	if (!op_write_all(courier, &message.size, sizeof(message.size)) ||
	    !op_write_all(courier, message.data, message.size) ||
	    !receive(courier, reply, sizeof(*reply)))
		return op_error_new("the network process has ended");
	reply->text[sizeof(reply->text) - 1] = 0;
	return NULL;
}
