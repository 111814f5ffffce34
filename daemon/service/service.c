#include "daemon/service/service.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include "daemon/service/background.h"
#include "daemon/service/clients.h"
#include "daemon/service/pusher.h"
#include "daemon/service/home.h"
#include "daemon/service/recorder.h"
#include "daemon/service/supervisor.h"
#include "daemon/service/vitals.h"
#include "libop/base/clock.h"
#include "libop/cli/cli.h"
#include "libop/control/readers.h"
#include "libop/control/store.h"
#include "libop/session/layout.h"

enum { LARGE_ALLOCATION = 256 << 10 };
// After serving other users the daemon ignores them for this many times as long, so that they
// cannot keep it from its samples.
enum { REST_FACTOR = 4 };

struct service {
	const char *session_dir;
	bool foreground;
	struct oprofiled_home home;
	int signals;
	uint64_t started;
	struct oprofiled_supervisor supervisor;
	struct oprofiled_recorder recorder;
	struct oprofiled_clients clients;
	struct oprofiled_pusher pusher;
	bool dumped; // since the last poll, which is enough for every request that the poll saw
};

static struct op_error *dump(struct service *service)
{
	if (service->recorder.sampling && !service->dumped)
		OP_TRY(op_collector_dump(service->recorder.collector));
	service->dumped = true;
	return NULL;
}

static void describe(struct service *service, struct op_buffer *reply)
{
	struct op_daemon_state state = oprofiled_vitals(&service->recorder, service->started);

	state.figures[OP_FIGURE_SUPERVISED] = service->supervisor.socket >= 0;
	op_daemon_state_render(&state, reply);
	op_settings_render(&service->recorder.settings, reply);
}

static struct op_error *carry_out(struct service *service, const struct op_request *request,
				  struct op_buffer *reply)
{
	struct oprofiled_recorder *recorder = &service->recorder;

	switch (request->type) {
	case OP_REQUEST_START:
		oprofiled_log("sampling");
		return oprofiled_recorder_start(recorder);
	case OP_REQUEST_STOP:
		oprofiled_log("pausing");
		return oprofiled_recorder_stop(recorder);
	case OP_REQUEST_DUMP:
		return dump(service);
	case OP_REQUEST_RESET:
		oprofiled_log("erasing the current session");
		oprofiled_recorder_let_go(recorder);
		return oprofiled_recorder_carry_on(recorder, op_store_reset(service->session_dir));
	case OP_REQUEST_SAVE:
		oprofiled_log("saving the current session as %s", request->argument);
		oprofiled_recorder_let_go(recorder);
		return oprofiled_recorder_carry_on(
			recorder, op_store_save(service->session_dir, request->argument));
	default:
		describe(service, reply);
		return NULL;
	}
}

static struct op_error *permit(const struct oprofiled_client *client, enum op_request_type type)
{
	if (client->is_root || type == OP_REQUEST_DUMP)
		return NULL;
	if (type != OP_REQUEST_STATUS)
		return op_error_new("only root may control the daemon");
	return op_readers_include_peer(getegid(), client->fd) ? NULL :
								op_error_new(OP_STATUS_REFUSAL);
}

static void answer(struct service *service, const struct oprofiled_client *client)
{
	op_auto(op_buffer) struct op_buffer reply = { 0 };
	struct op_request request;
	op_auto(op_error) struct op_error *error = op_control_receive(client->fd, &request);

	if (!error)
		error = permit(client, request.type);
	if (!error)
		error = carry_out(service, &request, &reply);
	op_control_reply(client->fd, error, op_buffer_as_text(&reply));
	close(client->fd);
}

static void serve_clients(struct service *service, const struct pollfd *fds)
{
	struct oprofiled_client ready[OPROFILED_CLIENT_LIMIT];
	size_t count = oprofiled_clients_take(&service->clients, fds, ready);
	uint64_t began = op_now();
	bool served_others = false;

	service->dumped = false;
	for (size_t i = 0; i < count; i++) {
		served_others |= !ready[i].is_root;
		answer(service, &ready[i]);
	}
	if (served_others)
		oprofiled_clients_rest(&service->clients, (op_now() - began) * REST_FACTOR);
}

static struct op_error *open_log(const struct service *service)
{
	return service->foreground ? NULL : oprofiled_open_log(service->session_dir);
}

// False when the daemon is to end.
static bool handle_signal(struct service *service)
{
	struct signalfd_siginfo signal;

	if (read(service->signals, &signal, sizeof(signal)) != sizeof(signal))
		return true;
	if (signal.ssi_signo != SIGHUP)
		return false;
	oprofiled_recorder_let_go(&service->recorder);
	op_cli_warn(oprofiled_recorder_carry_on(&service->recorder, NULL));
	op_cli_warn(open_log(service));
	oprofiled_pusher_dismiss(&service->pusher);
	oprofiled_log("reopened the log and the sample files");
	return true;
}

static struct op_error *refurnish(struct service *service)
{
	OP_TRY(oprofiled_home_restore(&service->home, &service->recorder.settings));
	OP_TRY(op_collector_reclaim_logs(service->recorder.collector));
	OP_TRY(open_log(service));
	oprofiled_clients_cleanup(&service->clients);
	return oprofiled_clients_open(&service->clients, service->session_dir);
}

// Gives an error only if the directory is now someone else's. Other failures are tried again.
static struct op_error *keep_house(struct service *service)
{
	struct oprofiled_recorder *recorder = &service->recorder;
	struct op_slice_space space;

	if (!oprofiled_home_needs_repair(&service->home))
		return NULL;
	// With no slice open, no other thread creates a file while the umask is changed.
	bool was_open = op_collector_slice(recorder->collector, &space);
	if (was_open)
		oprofiled_recorder_let_go(recorder);
	op_auto(op_error) struct op_error *error = refurnish(service);
	if (error && error->code == EBUSY)
		return op_take(&error);
	if (!error)
		oprofiled_log("restored what was removed from %s", service->session_dir);
	if (was_open)
		op_cli_warn(oprofiled_recorder_carry_on(recorder, NULL));
	return NULL;
}

static struct op_error *serve(struct service *service)
{
	for (;;) {
		struct pollfd fds[1 + OPROFILED_CLIENT_FDS] = { { service->signals, POLLIN, 0 } };
		size_t count = 1 + oprofiled_clients_watch(&service->clients, fds + 1);

		oprofiled_pusher_tend(&service->pusher, service->session_dir,
				      &service->recorder.settings);
		op_collector_wait(service->recorder.collector, fds, count);
		oprofiled_recorder_step(&service->recorder);
		oprofiled_supervisor_show_life(&service->supervisor);
		if (fds[0].revents && !handle_signal(service))
			return NULL;
		serve_clients(service, fds + 1);
		OP_TRY(keep_house(service));
	}
}

static struct op_error *capture_signals(int *fd)
{
	sigset_t set;

	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&set);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigprocmask(SIG_SETMASK, &set, NULL);
	*fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return *fd < 0 ? op_error_sys(errno, "cannot receive signals") : NULL;
}

// As the daemon's own group, the readers get every file that it or a child creates.
static struct op_error *join_readers(const char *session_dir)
{
	op_auto(op_settings) struct op_settings settings = { 0 };
	gid_t group;

	OP_TRY(op_settings_load(&settings, session_dir));
	OP_TRY(op_error_context(op_readers_find(settings.values[OP_SETTING_GROUP], &group),
				"--group"));
	// The sender reads as a member of this group, and root's would open other files to it.
	if (settings.values[OP_SETTING_PUSH] && !settings.values[OP_SETTING_GROUP])
		OP_TRY(op_readers_find_unused(&group));
	if (setgid(group))
		return op_error_remedy(op_error_sys(errno, "cannot join group %u", group),
				       "the daemon needs CAP_SETGID");
	return op_readers_admit(session_dir, group);
}

// The log comes last, so that errors until then reach whoever is starting the daemon.
static struct op_error *start_up(struct service *service, const op_strings *topics, bool paused)
{
	OP_TRY(join_readers(service->session_dir));
	// This changes the umask for a moment, so it comes before the source's threads.
	OP_TRY(oprofiled_clients_open(&service->clients, service->session_dir));
	OP_TRY(capture_signals(&service->signals));
	OP_TRY(oprofiled_recorder_open(&service->recorder, service->session_dir, topics));
	if (!paused)
		OP_TRY(oprofiled_recorder_start(&service->recorder));
	return open_log(service);
}

static struct op_error *shut_down(struct service *service)
{
	struct op_error *error = oprofiled_recorder_stop(&service->recorder);
	struct op_progress totals = op_collector_totals(service->recorder.collector);

	oprofiled_log("ended after %" PRIu64 " samples, with %" PRIu64 " lost", totals.samples,
		      totals.lost_samples);
	return error;
}

static void service_cleanup(struct service *service)
{
	op_auto_free char *socket = op_format("%s/" OP_CONTROL_SOCKET, service->session_dir);

	if (op_session_lock_holder(service->session_dir) == getpid())
		unlink(socket);
	oprofiled_clients_cleanup(&service->clients);
	oprofiled_recorder_cleanup(&service->recorder);
	op_descriptor_cleanup(&service->signals);
	op_descriptor_cleanup(&service->supervisor.socket);
}

struct op_error *oprofiled_run(const struct oprofiled_options *options)
{
	const char *session_dir = options->session_dir;
	int ready = -1;
	struct oprofiled_home home;

	if (options->foreground)
		op_cli_fill_standard_descriptors();
	else
		OP_TRY(oprofiled_detach(&ready));
	umask(027);
	// Left to itself, glibc raises this threshold, and then never returns freed tables' memory.
	mallopt(M_MMAP_THRESHOLD, LARGE_ALLOCATION);
	OP_TRY(oprofiled_home_take(&home, session_dir));
	op_auto(service) struct service service = {
		.session_dir = session_dir,
		.foreground = options->foreground,
		.home = home,
		.signals = -1,
		.started = op_now(),
		.supervisor.socket = -1,
		.clients = { .listener = -1, .timer = -1 },
	};
	if (options->foreground)
		OP_TRY(oprofiled_supervisor_open(&service.supervisor));
	OP_TRY(start_up(&service, options->topics, options->paused));
	oprofiled_log("version " PACKAGE_VERSION " started%s, pid %d",
		      options->paused ? " paused" : "", getpid());
	if (!options->foreground)
		oprofiled_announce_ready(ready);
	oprofiled_supervisor_tell(&service.supervisor, "READY=1");
	OP_TRY(serve(&service));
	oprofiled_supervisor_tell(&service.supervisor, "STOPPING=1");
	return shut_down(&service);
}
