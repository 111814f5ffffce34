#include "pp/push/sender.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>

#include "libop/base/clock.h"
#include "libop/base/hash.h"
#include "libop/base/text.h"
#include "libop/cli/cli.h"
#include "libop/control/push.h"
#include "libop/jit/log_dir.h"
#include "libop/session/layout.h"
#include "pp/model/load.h"
#include "pp/push/courier.h"
#include "pp/push/series.h"

// Seconds.
enum {
	DEFAULT_INTERVAL = 15,
	NAMING_DELAY = 2, // names reach the disk after their samples
	LONGEST_BACK_OFF = 60,
	LONGEST_RETRY_AFTER = 900,
	CLOCK_TOLERANCE = 3600,
};

enum { SERVER_ERROR_LIMIT = 30 };

// False if it is time to end.
static bool pause_for(const struct op_sender *sender, uint64_t duration)
{
	struct pollfd lifeline = { .fd = sender->lifeline };

	return poll(&lifeline, 1, (int)(duration / OP_MILLISECOND)) <= 0;
}

static struct op_error *dismissal(void)
{
	return op_error_sys(ECANCELED, "the daemon has ended");
}

// Whether the fault lies in this profile. Any other may pass, or be put right by an operator.
static bool is_refusal(int status)
{
	return status == 400 || status == 409 || status == 413 || status == 414 || status == 415 ||
	       status == 422;
}

// The random part keeps a fleet from coming back all at once.
static uint64_t retry_delay(unsigned failures, uint32_t retry_after)
{
	uint64_t ceiling = OP_MIN(1U << OP_MIN(failures, 16), LONGEST_BACK_OFF) * OP_SECOND;
	uint64_t jitter = op_hash_u64(op_now()) % (ceiling / 2);

	return OP_MAX(ceiling / 2, OP_MIN(retry_after, LONGEST_RETRY_AFTER) * OP_SECOND) + jitter;
}

// Returns NULL when the profile is stored, or never will be. `refusal` then says which.
static struct op_error *deliver(const struct op_sender *sender,
				const struct op_push_request *request, char **refusal)
{
	struct op_push_reply reply;
	unsigned server_errors = 0;
	int reported = -1;

	for (unsigned failures = 0;; failures++) {
		OP_TRY(op_courier_post(sender->courier, request, &reply));
		if (reply.status / 100 == 2) {
			if (failures)
				op_cli_say("pushing again, at attempt %u", failures + 1);
			return NULL;
		}
		server_errors += reply.status == 500;
		if (is_refusal(reply.status) || server_errors == SERVER_ERROR_LIMIT) {
			*refusal = op_strdup(reply.text);
			return NULL;
		}
		if (reply.status != reported)
			op_cli_say("cannot push, and will keep trying: %s", reply.text);
		reported = reply.status;
		if (!pause_for(sender, retry_delay(failures, reply.retry_after)))
			return dismissal();
	}
}

static bool may_pass(const struct op_error *error)
{
	return error->code == EACCES || error->code == ENOMEM || error->code == EMFILE ||
	       error->code == ENFILE;
}

// Leaves `*profile` NULL if those seconds hold no sample that can ever be read.
static struct op_error *load(const struct op_sender *sender, uint64_t from, uint64_t until,
			     unsigned detail, struct op_profile **profile)
{
	op_auto_free char *session = op_session_path(sender->session_dir, OP_CURRENT_SESSION);
	struct op_load_options options = { .session_dir = sender->session_dir,
					   .range = { from * OP_SECOND, until * OP_SECOND },
					   .detail = detail };
	op_auto(op_profile) struct op_profile *loaded = NULL;
	op_auto(op_strings) op_strings slices = { 0 };
	op_auto(op_error) struct op_error *error = op_session_slices(session, &slices);

	if (slices.count)
		error = op_profile_load(&options, &loaded);
	if (error && may_pass(error))
		return op_take(&error);
	if (error && error->code != ERANGE && error->code != ENOENT)
		op_cli_say("cannot push from @%" PRIu64 ": %s", from, error->message);
	if (loaded && loaded->samples.count)
		*profile = op_take(&loaded);
	return NULL;
}

static struct op_error *send_parts(const struct op_sender *sender, struct op_profile *profile,
				   struct op_push_place *place)
{
	op_auto(op_push_parts) op_push_parts parts = { 0 };
	op_auto(op_strings) op_strings labels = { 0 };
	bool reported = false;

	op_settings_items(sender->settings, OP_SETTING_LABELS, &labels);
	op_push_parts_make(profile, &labels, &parts);
	while (place->done < parts.count) {
		const struct op_push_part *part = &parts.items[place->done];
		op_auto(op_buffer) struct op_buffer pprof = { 0 };
		op_auto_free char *refusal = NULL;

		if (!pause_for(sender, 0))
			return dismissal();
		op_push_part_write(&pprof, profile, part, place->from * OP_SECOND,
				   (place->until - place->from) * OP_SECOND);
		struct op_push_request request = { part->name, place->from, place->until,
						   op_buffer_bytes(&pprof) };
		OP_TRY(deliver(sender, &request, &refusal));
		if (refusal && !reported)
			op_cli_say("gave up on %s from @%" PRIu64 ": %s", part->name, place->from,
				   refusal);
		reported |= refusal != NULL;
		place->done++;
		OP_TRY(op_push_place_write(sender->place_file, place));
	}
	return NULL;
}

static struct op_error *check_footing(const struct op_sender *sender,
				      const struct op_push_place *place)
{
	struct stat status;

	if (fstat(sender->place_file, &status) || !status.st_nlink)
		return op_error_new("the file '" OP_PUSH_PLACE_FILE "' was removed");
	if (place->from > op_wall_clock() / OP_SECOND + CLOCK_TOLERANCE)
		return op_error_new("the clock was set back");
	return NULL;
}

// Waits until the daemon has stored all of the interval, and gives how far it has stored.
static struct op_error *await_interval(const struct op_sender *sender,
				       const struct op_push_place *place, uint64_t *stored)
{
	op_auto_free char *logs = op_format("%s/" OP_LOG_DIR, sender->session_dir);

	for (uint64_t pause = 0; pause_for(sender, pause); pause = OP_SECOND) {
		OP_TRY(check_footing(sender, place));
		*stored = op_log_dir_handled(logs) / OP_SECOND;
		*stored -= OP_MIN(*stored, NAMING_DELAY);
		if (*stored >= place->until)
			return NULL;
	}
	return dismissal();
}

// Intervals end on multiples of their length, so that those of a fleet line up.
static struct op_push_place interval_from(uint64_t from, uint64_t interval)
{
	return (struct op_push_place){ from, (from / interval + 1) * interval, 0 };
}

// Passes over a stretch with no samples in few steps, however long the daemon was away.
static struct op_error *skip_silence(const struct op_sender *sender, uint64_t stored,
				     uint64_t interval, uint64_t *from)
{
	for (uint64_t stride = interval; *from + stride <= stored; stride *= 2) {
		op_auto(op_profile) struct op_profile *profile = NULL;

		OP_TRY(load(sender, *from, *from + stride, 0, &profile));
		if (profile)
			return NULL;
		*from += stride;
	}
	return NULL;
}

static struct op_error *send_interval(const struct op_sender *sender, uint64_t interval,
				      struct op_push_place *place)
{
	op_auto(op_profile) struct op_profile *profile = NULL;
	uint64_t next = place->until;
	uint64_t stored = 0;

	OP_TRY(op_push_place_write(sender->place_file, place));
	OP_TRY(await_interval(sender, place, &stored));
	OP_TRY(load(sender, place->from, place->until, OP_LOAD_STACKS | OP_LOAD_LINES, &profile));
	OP_TRY(profile ? send_parts(sender, profile, place) :
			 skip_silence(sender, stored, interval, &next));
	*place = interval_from(next, interval);
	return NULL;
}

struct op_error *op_sender_run(const struct op_sender *sender)
{
	uint64_t interval =
		op_settings_number(sender->settings, OP_SETTING_PUSH_INTERVAL) ?: DEFAULT_INTERVAL;
	uint64_t now = op_wall_clock() / OP_SECOND;
	struct op_error *error = NULL;
	struct op_push_place place;

	if (!op_push_place_read(sender->place_file, &place) || place.from > now + CLOCK_TOLERANCE)
		place = interval_from(now, interval);
	while (!error)
		error = send_interval(sender, interval, &place);
	if (error->code == ECANCELED)
		op_error_free(op_take(&error));
	return error;
}
