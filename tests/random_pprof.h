// Random profiles, and their pprof files without compression.
#pragma once

#include <zlib.h>

#include "pp/model/build.h"
#include "pp/pprof/writer.h"
#include "tests/random.h"

static inline uint32_t random_location(struct op_profile *profile, uint64_t *seed)
{
	static const char *const names[] = { "main",	     "_ZN1a1fEi", "_ZN1a1fEd",
					     "Lp/C;run(I)V", "a b;c 7",	  "größe" };
	static const char *const paths[] = { "/bin/app", "/lib/libc.so" };
	struct op_image_info info = { .path = paths[random_below(seed, OP_LENGTH(paths))],
				      .build_id = { (const uint8_t *)"\x01\xab", 2 } };
	uint32_t image = op_profile_add_image(profile, &info);
	struct op_profile_symbol symbol = { .file = "" };
	struct op_profile_location location = { .offset = random_below(seed, 1 << 20) };

	for (uint64_t depth = 1 + random_below(seed, 3); depth--;) {
		const char *name = names[random_below(seed, OP_LENGTH(names))];
		struct op_profile_line line = {
			.function = op_profile_add_function(profile, image, OP_NAMED, name),
			.caller = location.line,
			.file = "a.c",
			.line = 1 + random_below(seed, 50),
		};

		symbol.function = symbol.function ?: line.function;
		location.line = op_profile_add_line(profile, &line);
	}
	location.symbol = op_profile_add_symbol(profile, &symbol);
	location.address = location.offset + 0x400000 * random_below(seed, 2);
	return op_profile_add_location(profile, location);
}

static inline uint32_t random_context(struct op_profile *profile, uint64_t *seed)
{
	static const struct op_event_info events[] = {
		{ .name = "cpu-clock",
		  .unit = OP_UNIT_NANOSECONDS,
		  .flags = OP_EVENT_SAMPLED,
		  .period = 1000 },
		{ .name = "cycles", .unit = OP_UNIT_COUNT, .flags = OP_EVENT_SAMPLED },
		{ .name = "wait", .unit = OP_UNIT_NANOSECONDS },
		{ .name = "alloc", .unit = OP_UNIT_BYTES },
	};
	struct op_event_info event = events[random_below(seed, OP_LENGTH(events))];
	struct op_process_info info = { .id.tgid = 1 + random_below(seed, 2),
					.comm = "app",
					.command = "",
					.cgroup = "/a.slice" };
	uint32_t process = op_profile_add_process(profile, "", &info.id);
	struct op_thread_info thread = { .tid = random_below(seed, 3), .name = "worker" };

	event.description = event.unit_mask_text = "";
	op_profile_describe_process(profile, process, &info);
	return op_profile_add_context(
		profile,
		(struct op_profile_context){
			.event = op_profile_add_event(profile, &event, 0),
			.thread = op_profile_add_thread(profile, process, &thread),
			.cpu = OP_NO_CPU,
			.labels = op_profile_add_labels(profile, &(struct op_label){ "class", "X" },
							random_below(seed, 2)),
			.end = OP_END_ROOT });
}

static inline struct op_profile *random_profile(uint64_t seed, size_t samples)
{
	struct op_profile *profile = op_profile_new();

	while (samples--) {
		struct op_profile_sample sample = { .context = random_context(profile, &seed),
						    .weight = 1 + (random_magnitude(&seed) >> 16),
						    .count = 1 + random_below(&seed, 1000) };

		sample.node = random_below(&seed, profile->nodes.count);
		for (uint64_t more = random_below(&seed, 4) + !sample.node; more; more--)
			sample.node = op_profile_add_node(profile, sample.node,
							  random_location(profile, &seed));
		op_profile_add_samples(profile, &sample, 1);
	}
	return profile;
}

static inline void plain_pprof(struct op_buffer *out, const struct op_profile *profile)
{
	op_auto(op_buffer) struct op_buffer packed = { 0 };
	uint32_t size;

	op_pprof_write(&packed, profile, 1);
	memcpy(&size, packed.data + packed.size - sizeof(size), sizeof(size));
	z_stream zlib = { .next_in = packed.data,
			  .avail_in = packed.size,
			  .next_out = op_buffer_room(out, size),
			  .avail_out = size };
	if (inflateInit2(&zlib, 16 + MAX_WBITS) != Z_OK || inflate(&zlib, Z_FINISH) != Z_STREAM_END)
		abort();
	inflateEnd(&zlib);
	out->size += size;
}
