// One slice while it is being loaded: its info and names files, indexed by the slice's own ids.
// Private to the loader.
#pragma once

#include "libop/base/chunk_reader.h"
#include "libop/base/intern.h"
#include "libop/base/map.h"
#include "libop/session/names.h"
#include "pp/model/build.h"
#include "pp/model/load.h"

struct op_stored_symbol {
	struct op_symbol_info info;
	uint64_t reach; // the furthest end of this symbol and those sorted before it
	uint32_t id; // in the profile; 0 until a frame needs it
};

struct op_stored_image {
	struct op_image_info info; // its id is 0 while only the names file has mentioned it
	uint32_t id; // in the profile; 0 until a frame needs it
	OP_VECTOR(struct op_segment_info) segments;
	OP_VECTOR(struct op_stored_symbol) symbols;
	bool named; // the names file has its segments
	bool sorted;
	struct op_map places; // from an offset to its record in the slice's `kept`
};

struct op_slice {
	struct op_profile *profile;
	const struct op_load_options *options;
	const char *path;
	bool live; // a recorder may be adding to it

	uint32_t id; // in the profile
	int dir;
	struct op_chunk_reader info;
	struct op_chunk_reader names;
	struct op_intern kept;
	const char *boot_id;
	double magnification;
	const char *denominator;
	uint64_t factor; // brings its weights to the profile's denominator
	OP_VECTOR(struct op_clock_anchor) anchors;
	uint64_t end; // the time of its last progress record
	struct op_map events; // to the profile's ids
	struct op_map event_kinds; // how many of its events are of each kind
	struct op_map images; // to struct op_stored_image

	struct op_late_names *late_names; // borrowed
	bool deferred; // its writer stored no names
	bool needs_names; // a frame lay in an ELF file
	uint64_t dangling_frames; // they refer to something that the slice does not hold
	uint64_t dropped_samples; // their event is unknown
	uint64_t timeless_samples; // left out, since the range divides the slice
};

// Opens the slice whose first four fields are set, and adds its facts to the profile.
// Call op_slice_cleanup() either way.
OP_CHECK struct op_error *op_slice_open(struct op_slice *slice);
// Reads what has been appended to the info and names files.
void op_slice_catch_up(struct op_slice *slice);
// Warns of all that was found damaged or missing.
void op_slice_finish(struct op_slice *slice);
void op_slice_cleanup(struct op_slice *slice);

// Makes a problem with one of its files a warning, and frees it. NULL does nothing.
void op_slice_warn(struct op_slice *slice, struct op_error *problem);

// The profile's id for an event, or 0.
uint32_t op_slice_event(struct op_slice *slice, uint32_t event);
// An image, which this adds to the profile, or NULL.
struct op_stored_image *op_slice_image(struct op_slice *slice, uint32_t image);
// The address that the image's own symbols use. False outside its stored segments.
bool op_stored_address(const struct op_stored_image *image, uint64_t offset, uint64_t *address);
// Whether a time is in the profile's range. An unknown one is, if the whole slice is.
bool op_slice_in_range(const struct op_slice *slice, uint64_t time);
// Nanoseconds since 1970, or 0 if that cannot be told.
uint64_t op_slice_wall_time(const struct op_slice *slice, uint64_t time);
