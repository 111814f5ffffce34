// usage: synthetic_store SESSION START COUNT
// Adds ten-minute slices that abut, from START in seconds since 1970. One process is sampled at
// 20 Hz, in the function at_SECONDS of the slice that starts then. Each second loses one sample.
#include <err.h>
#include <inttypes.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/session/info.h"
#include "libop/session/layout.h"
#include "libop/session/names.h"
#include "libop/session/slice_writer.h"

enum { SECONDS = 600, RATE = 20, PERIOD = OP_SECOND / RATE };

static struct op_error *write_slice(const char *session, uint64_t start)
{
	op_auto(op_slice_writer) struct op_slice_writer writer = { 0 };
	op_auto_free char *function = op_format("at_%" PRIu64, start);
	const struct op_frame frame = { OP_FRAME_ADDRESS, 1, 0 };

	OP_TRY(op_slice_writer_open(&writer, session, start * OP_SECOND, "synthetic_store"));
	op_auto_free char *info = op_format("%s/" OP_INFO_FILE, writer.path);
	op_event_info_put(&writer.info, &(struct op_event_info){ .id = 1,
								 .name = "cpu-clock",
								 .unit = OP_UNIT_NANOSECONDS,
								 .flags = OP_EVENT_SAMPLED,
								 .period = PERIOD });
	op_image_info_put(&writer.info, &(struct op_image_info){ .id = 1,
								 .kind = OP_IMAGE_SYNTHETIC,
								 .path = "synthetic" });
	op_symbol_info_put(&writer.names,
			   &(struct op_symbol_info){ .image = 1, .size = 1, .name = function });
	op_slice_writer_begin_process(
		&writer, &(struct op_process_info){
				 .id.tgid = 1, .comm = "synthetic", .command = "", .cgroup = "" });
	for (uint64_t time = PERIOD / 2; time < SECONDS * OP_SECOND; time += PERIOD)
		op_slice_writer_add_sample(&writer, &(struct op_sample){ .event = 1,
									 .thread.name = "",
									 .time = time,
									 .weight = PERIOD,
									 .count = 1,
									 .frames = &frame,
									 .depth = 1 });
	for (uint64_t second = 1; second <= SECONDS; second++)
		op_progress_put(&writer.info, &(struct op_progress){ .time = second * OP_SECOND,
								     .cpu_time = OP_SECOND,
								     .samples = RATE,
								     .lost_samples = 1 });
	OP_TRY(op_slice_writer_finish(&writer));
	// As a recorder would have left it.
	const struct timespec end = op_to_timespec((start + SECONDS) * OP_SECOND);
	if (utimensat(AT_FDCWD, info, (struct timespec[]){ end, end }, 0))
		err(1, "cannot set the time of %s", info);
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(2, "usage: synthetic_store SESSION START COUNT");
	for (uint64_t i = 0; i < strtoull(argv[3], NULL, 10); i++) {
		op_auto(op_error) struct op_error *error =
			write_slice(argv[1], strtoull(argv[2], NULL, 10) + i * SECONDS);

		if (error)
			errx(1, "%s", error->message);
	}
	return 0;
}
