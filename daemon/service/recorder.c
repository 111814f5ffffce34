#include "daemon/service/recorder.h"

#include <errno.h>

#include "daemon/messages.h"
#include "daemon/service/home.h"
#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/cli/cli.h"
#include "libop/control/store.h"
#include "libop/session/layout.h"

#define RETRY_INTERVAL OP_SECOND

// A slice ends early at this fraction of the size limit, so that deleting one leaves most.
enum { LEAST_SLICES = 8 };
// With its line tables, DWARF takes two to three times its size in memory.
enum { DWARF_LIMIT = 8 << 20 };
enum { CODE_LIMIT = 1 << 20 }; // pieces of generated code, at up to 100 bytes each
enum { LEAST_LOG_QUOTA = 256 << 20 }; // room for the segments of a few JVMs

// Libraries and the kernel are always kept apart by application, so only these two matter.
static const char *separation(const struct op_settings *settings)
{
	op_auto(op_strings) op_strings items = { 0 };
	bool by_thread = false;
	bool by_cpu = false;

	op_settings_items(settings, OP_SETTING_SEPARATE, &items);
	op_vector_each(item, &items) {
		bool all = op_equal(*item, "all");
		bool none = op_equal(*item, "none");

		by_thread = !none && (by_thread || all || op_equal(*item, "thread"));
		by_cpu = !none && (by_cpu || all || op_equal(*item, "cpu"));
	}
	return op_separation(by_thread, by_cpu);
}

// The kernel names a program by its path with links resolved.
static const op_strings *image_filter(struct oprofiled_recorder *recorder)
{
	op_settings_items(&recorder->settings, OP_SETTING_IMAGES, &recorder->images);
	if (!recorder->images.count || op_equal(recorder->images.items[0], "all"))
		return NULL;
	op_vector_each(image, &recorder->images) {
		char *resolved = realpath(*image, NULL);

		if (resolved) {
			free(*image);
			*image = resolved;
		}
	}
	return &recorder->images;
}

static struct op_error *open_source(struct oprofiled_recorder *recorder)
{
	char *const *values = recorder->settings.values;
	struct op_perf_options perf = {
		.scope = OP_SCOPE_SYSTEM,
		.events = &recorder->events,
		.ring_size = op_settings_number(&recorder->settings, OP_SETTING_RING_SIZE),
	};

	OP_TRY(op_settings_events(&recorder->settings, &recorder->notices, &recorder->events));
	if (values[OP_SETTING_WALL]) {
		OP_TRY(op_wall_choice_parse(values[OP_SETTING_WALL], &recorder->wall_choice));
		OP_TRY(op_wall_interval_parse(values[OP_SETTING_WALL_INTERVAL],
					      &perf.wall_interval));
		perf.wall_choice = &recorder->wall_choice;
	}
	op_collector_configure_source(&perf);
	return op_perf_source_open(&perf, &recorder->notices, &recorder->source);
}

static void hold_slice(void *retention, const char *path)
{
	op_retention_add(retention, path);
}

static void survey(struct oprofiled_recorder *recorder)
{
	op_auto_free char *current = op_session_path(recorder->session_dir, OP_CURRENT_SESSION);
	struct op_slice_space space;

	op_retention_survey(&recorder->retention, current,
			    recorder->collector ? op_collector_slice(recorder->collector, &space) :
						  NULL);
}

struct op_error *oprofiled_recorder_open(struct oprofiled_recorder *recorder,
					 const char *session_dir, const op_strings *topics)
{
	struct op_settings *settings = &recorder->settings;

	recorder->session_dir = session_dir;
	OP_TRY(op_settings_load(settings, session_dir));
	OP_TRY(op_settings_verify(settings));
	OP_TRY(open_source(recorder));
	const char *vmlinux = settings->values[OP_SETTING_VMLINUX];
	bool no_vmlinux = vmlinux && op_equal(vmlinux, OP_NO_VMLINUX);
	struct op_store_limits limits = op_settings_store_limits(settings);
	recorder->retention =
		(struct op_retention){ .max_size = limits.max_size, .max_age = limits.max_age };
	survey(recorder);
	recorder->options = (struct op_collector_options){
		.scope = OP_SCOPE_SYSTEM,
		.events = &recorder->events,
		.session_dir = session_dir,
		.session = OP_CURRENT_SESSION,
		.session_mode = OP_DAEMON_SESSION_MODE,
		.remove_logs = true,
		.log_quota = OP_MAX(limits.max_size, LEAST_LOG_QUOTA),
		.adapts_rate = true,
		.dwarf_limit = DWARF_LIMIT,
		.limits[OP_RESOURCE_CODE] = CODE_LIMIT,
		.producer = "oprofiled " PACKAGE_VERSION,
		.command = OP_WHOLE_SYSTEM,
		.separate = separation(settings),
		.vmlinux = no_vmlinux ? NULL : vmlinux,
		.no_kernel_symbols = no_vmlinux,
		.only_images = image_filter(recorder),
		.depth_limit = op_settings_number(settings, OP_SETTING_CALLGRAPH),
		.memory_period = op_settings_number(settings, OP_SETTING_MEMORY) * OP_MILLISECOND,
		.notices = &recorder->notices,
		.slice_length = OP_MIN(limits.slice_length, limits.max_age),
		.slice_size = limits.max_size / LEAST_SLICES,
		.slice_closed = hold_slice,
		.listener = &recorder->retention,
	};
	op_collector_print_messages(&recorder->options, topics);
	op_vector_each(notice, &recorder->notices)
		op_cli_say("%s", *notice);
	return op_collector_new(&recorder->options, recorder->source, &recorder->collector);
}

void oprofiled_recorder_cleanup(struct oprofiled_recorder *recorder)
{
	op_collector_cleanup(&recorder->collector);
	op_retention_cleanup(&recorder->retention);
	op_source_cleanup(&recorder->source);
	op_event_list_cleanup(&recorder->events);
	op_strings_cleanup(&recorder->images);
	op_wall_choice_cleanup(&recorder->wall_choice);
	op_strings_cleanup(&recorder->notices);
	op_settings_cleanup(&recorder->settings);
}

static struct op_error *begin_slice(struct oprofiled_recorder *recorder)
{
	OP_TRY(op_store_protect_current(recorder->session_dir));
	return op_collector_begin_slice(recorder->collector);
}

static void resume(struct oprofiled_recorder *recorder)
{
	uint64_t now = op_now();

	// Even the first attempt waits, so that whoever is removing the session can finish.
	if (!recorder->next_attempt)
		recorder->next_attempt = now + RETRY_INTERVAL;
	if (now < recorder->next_attempt)
		return;
	recorder->next_attempt = now + RETRY_INTERVAL;
	if (!oprofiled_home_is_whole(recorder->session_dir))
		return;
	op_auto(op_error) struct op_error *error = begin_slice(recorder);
	if (!error)
		survey(recorder);
}

void oprofiled_recorder_step(struct oprofiled_recorder *recorder)
{
	struct op_slice_space space;

	op_collector_step(recorder->collector);
	if (op_collector_slice(recorder->collector, &space) || !recorder->sampling)
		recorder->next_attempt = 0;
	else
		resume(recorder);
	op_cli_warn(op_retention_enforce(&recorder->retention, space.used + space.awaited,
					 op_wall_clock()));
}

struct op_holdings oprofiled_recorder_holdings(struct oprofiled_recorder *recorder)
{
	struct op_holdings holdings = op_retention_holdings(&recorder->retention);
	struct op_slice_space space;
	const char *open = op_collector_slice(recorder->collector, &space);

	holdings.size += space.used;
	if (open && !holdings.slices++)
		holdings.oldest = op_slice_times(open).start;
	return holdings;
}

struct op_error *oprofiled_recorder_start(struct oprofiled_recorder *recorder)
{
	if (recorder->sampling)
		return NULL;
	struct op_error *error = begin_slice(recorder);
	if (error && error->code != ENOSPC && error->code != EDQUOT) {
		oprofiled_recorder_let_go(recorder);
		return error;
	}
	op_cli_warn(op_error_remedy(error, "recording begins when there is room"));
	recorder->sampling = true;
	error = recorder->source->type->enable(recorder->source, true);
	if (error)
		op_cli_warn(oprofiled_recorder_stop(recorder));
	return error;
}

struct op_error *oprofiled_recorder_stop(struct oprofiled_recorder *recorder)
{
	if (!recorder->sampling)
		return NULL;
	recorder->sampling = false;
	op_cli_warn(recorder->source->type->enable(recorder->source, false));
	return op_collector_end_slice(recorder->collector);
}

// A failure to write must not prevent a reset, which is the cure for a full disk.
void oprofiled_recorder_let_go(struct oprofiled_recorder *recorder)
{
	op_cli_warn(op_collector_end_slice(recorder->collector));
}

struct op_error *oprofiled_recorder_carry_on(struct oprofiled_recorder *recorder,
					     struct op_error *outcome)
{
	survey(recorder);
	struct op_error *error = recorder->sampling ? begin_slice(recorder) : NULL;

	if (!error)
		return outcome;
	error = op_error_remedy(error, "the daemon records again as soon as it can");
	if (!outcome)
		return error;
	op_cli_warn(error);
	return outcome;
}
