#include "daemon/operf/attach.h"

#include <errno.h>
#include <grp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include "libop/base/file.h"
#include "libop/base/install.h"
#include "libop/hotspot/attach.h"
#include "libop/hotspot/attach_terms.h"

enum { LIBRARY_LIMIT = 64 << 20, MESSAGE_LIMIT = 2048, QUIET_MS = 2000 };
// An agent that samples may collect the whole heap as it stops.
enum { SAMPLING_QUIET_MS = 30000 };

struct keeper {
	struct op_attach_target target;
	char *library;
	struct op_buffer contents;
	struct stat library_status;
	char *directory; // in the JVM's /tmp; NULL until it exists
	int lifeline;
	const char *events;
	int patience;
};

static void keeper_cleanup(struct keeper *keeper)
{
	op_attach_target_cleanup(&keeper->target);
	free(keeper->library);
	op_buffer_cleanup(&keeper->contents);
}

// The JVM serves only its own user, and what that user controls is not to be touched as root.
static struct op_error *become_user(const struct op_attach_target *target)
{
	uid_t uid = target->uid;
	gid_t gid = target->gid;

	if ((geteuid() != uid || getegid() != gid) &&
	    (setgroups(0, NULL) || setresgid(gid, gid, gid) || setresuid(uid, uid, uid)))
		return op_error_new("it runs as user %u and group %u; profile as those, or as root",
				    uid, gid);
	return fchdir(target->tmp) ? op_error_sys(errno, "cannot enter its /tmp") : NULL;
}

static struct op_error *make_directory(struct keeper *keeper)
{
	op_auto_free char *name = op_strdup(OP_ATTACH_DIR_PREFIX "XXXXXX");

	umask(077);
	if (mkdtemp(name)) {
		op_auto_free char *fifo = op_format("%s/" OP_ATTACH_LIFELINE, name);

		keeper->directory = op_take(&name);
		// Opening for writing alone needs a reader, and lets us see the last one leave.
		op_auto_close int reader = mkfifo(fifo, 0600) ? -1 : open(fifo, O_RDWR);
		if (reader >= 0 && (keeper->lifeline = open(fifo, O_WRONLY | O_NONBLOCK)) >= 0)
			return NULL;
	}
	return op_error_remedy(op_error_sys(errno, "cannot create files in its /tmp"),
			       "give it a writable /tmp");
}

static bool sees_our_library(const struct keeper *keeper)
{
	op_auto_close int fd = -1;
	struct stat status;
	op_auto(op_error) struct op_error *error =
		op_open_regular_in_root(keeper->target.root, keeper->library, 0, &fd, &status);

	return !error && status.st_dev == keeper->library_status.st_dev &&
	       status.st_ino == keeper->library_status.st_ino;
}

// Gives the name by which the JVM can load the agent.
static struct op_error *provide_library(const struct keeper *keeper, char **name)
{
	struct statvfs mount;

	// The soname finds a loaded copy even if its file has gone, so that there is never a
	// second.
	if (keeper->target.has_agent || sees_our_library(keeper)) {
		*name = op_strdup(keeper->target.has_agent ? OP_ATTACH_AGENT : keeper->library);
		return NULL;
	}
	if (!statvfs(".", &mount) && mount.f_flag & ST_NOEXEC)
		return op_error_new("it cannot read %s, and its /tmp is mounted noexec; make that "
				    "file visible to it under the same path",
				    keeper->library);
	op_auto_free char *copy = op_format("%s/" OP_ATTACH_AGENT, keeper->directory);
	*name = op_format("/tmp/%s", copy);
	return op_error_remedy(
		op_replace_file(AT_FDCWD, copy, 0700, op_buffer_bytes(&keeper->contents)),
		"make room in its /tmp");
}

static struct op_error *explain(int result)
{
	switch (result) {
	case OP_ATTACH_DONE:
		return NULL;
	case OP_ATTACH_STARTED_WITH_AGENT:
		return op_error_new("it was started with the agent, which is used as it is");
	case OP_ATTACH_BUSY:
		return op_error_new("another recording has attached the agent, whose log is used "
				    "until that one ends");
	case OP_ATTACH_NOT_LIVE:
		return op_error_new("it is still starting, or is exiting; try again");
	case OP_ATTACH_NO_RESOURCES:
		return op_error_new("the agent could not create its log or its thread; check the "
				    "room in its /tmp, and its limits on files and threads");
	default:
		return op_error_new("it refused the agent its events (result %d); start it with "
				    "the agent instead (see libjprof(7))",
				    result);
	}
}

static struct op_error *load_agent(struct keeper *keeper)
{
	op_auto_free char *library = NULL;
	int result;

	OP_TRY(become_user(&keeper->target));
	OP_TRY(make_directory(keeper));
	OP_TRY(provide_library(keeper, &library));
	if (keeper->events) {
		op_auto_free char *path = op_format("%s/" OP_ATTACH_EVENTS, keeper->directory);

		if (symlink(keeper->events, path))
			return op_error_sys(errno, "cannot create files in its /tmp");
	}
	op_auto_free char *directory = op_format("/tmp/%s", keeper->directory);
	OP_TRY(op_attach_load(&keeper->target, library, directory, &result));
	return explain(result);
}

// A byte tells the agent to stop, and it lets go of the FIFO last of all.
static void stop_agent(int lifeline, int patience)
{
	if (write(lifeline, "", 1) == 1)
		poll(&(struct pollfd){ .fd = lifeline }, 1, patience);
}

// Locks and events must end with operf, and so must pipes that its caller reads.
static void close_others(const struct keeper *keeper, int channel)
{
	const struct op_attach_target *target = &keeper->target;
	op_auto(op_strings) op_strings names = { 0 };

	op_error_free(op_list_directory(AT_FDCWD, "/proc/self/fd", &names));
	op_vector_each(name, &names) {
		int fd = (int)strtol(*name, NULL, 10);

		if (fd != channel && fd != target->pidfd && fd != target->root && fd != target->tmp)
			close(fd);
	}
}

static _Noreturn void keep(struct keeper *keeper, int channel)
{
	setsid(); // so that it outlives a signal to operf's group
	close_others(keeper, channel);
	struct op_error *error = load_agent(keeper);
	const char *message = error ? error->message : "";
	char byte;

	send(channel, message, strnlen(message, MESSAGE_LIMIT - 1) + 1, MSG_NOSIGNAL);
	if (!error) {
		while (read(channel, &byte, 1) < 0 && errno == EINTR)
			;
		stop_agent(keeper->lifeline, keeper->patience);
	}
	if (keeper->directory)
		op_error_cleanup(
			&(struct op_error *){ op_remove_tree(AT_FDCWD, keeper->directory) });
	_exit(EXIT_SUCCESS);
}

static struct op_error *await_keeper(int channel, int interrupt)
{
	struct pollfd fds[] = { { .fd = channel, .events = POLLIN },
				{ .fd = interrupt, .events = POLLIN } };
	char message[MESSAGE_LIMIT + 1] = "";

	while (poll(fds, OP_LENGTH(fds), -1) < 0 && errno == EINTR)
		;
	if (!fds[0].revents || read(channel, message, MESSAGE_LIMIT) <= 0)
		return op_error_new("the attempt was interrupted");
	return *message ? op_error_new("%s", message) : NULL;
}

struct op_error *operf_attach(pid_t pid, int pidfd, int interrupt, const char *events,
			      struct operf_attachment *attachment)
{
	op_auto(keeper) struct keeper keeper = {
		.lifeline = -1, .events = events, .patience = events ? SAMPLING_QUIET_MS : QUIET_MS
	};
	op_auto_close int library = -1;
	int ends[2];

	OP_TRY(op_attach_inspect(pid, pidfd, &keeper.target));
	OP_TRY(op_find_library(OP_ATTACH_AGENT, &keeper.library));
	OP_TRY(op_open_regular(AT_FDCWD, keeper.library, 0, &library, &keeper.library_status));
	OP_TRY(op_read_stream(library, keeper.library, LIBRARY_LIMIT, &keeper.contents));
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return op_error_sys(errno, "cannot create a socket");
	op_auto_close int ours = ends[0];
	pid_t child = fork();
	if (!child)
		keep(&keeper, ends[1]);
	int failure = errno;
	close(ends[1]);
	if (child < 0)
		return op_error_sys(failure, "cannot start a process");
	*attachment = (struct operf_attachment){ child, op_take_fd(&ours), keeper.patience };
	return await_keeper(attachment->channel, interrupt);
}

void operf_attachment_cleanup(struct operf_attachment *attachment)
{
	if (!attachment->keeper)
		return;
	shutdown(attachment->channel, SHUT_WR);
	bool ended = poll(&(struct pollfd){ .fd = attachment->channel }, 1,
			  attachment->patience + QUIET_MS) > 0;
	waitpid(attachment->keeper, NULL, ended ? 0 : WNOHANG);
	close(attachment->channel);
	attachment->keeper = 0;
}
