// Writes the gmon.out that GNU gprof reads: version 1 of the format in <sys/gmon_out.h>.
//
// It needs libc alone and allocates nothing, so it can run in a signal handler or a dying process.
// Addresses are those of the binary's own symbols.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	OP_GMON_BIN_SIZE = 2, // bytes of code; gprof can tell nothing finer
	OP_GMON_PAGE_BINS = 256,
};

// Larger counts stop at these. gprof adds up a bin in an int.
#define OP_GMON_BIN_LIMIT ((uint64_t)INT32_MAX)
#define OP_GMON_ARC_LIMIT (UINT64_C(1) << 48)

struct op_gmon_options {
	bool (*write)(void *context, const void *data, size_t size); // all or nothing
	void *context;
	unsigned address_size; // the binary's: 4 or 8
	uint32_t rate; // hits for each unit
	const char *unit; // "seconds" or "samples"; 15 characters are kept
};

struct op_gmon_writer {
	struct op_gmon_options options;
	bool failed;
	bool has_histogram;
	uint64_t page; // the address of the first bin
	uint32_t bins[OP_GMON_PAGE_BINS];
};

void op_gmon_begin(struct op_gmon_writer *writer, const struct op_gmon_options *options);
// Hits may come in any order, but ascending addresses make the smallest file.
void op_gmon_add_hits(struct op_gmon_writer *writer, uint64_t address, uint64_t hits);
// `from` lies in the caller and `to` in the callee. gprof adds up an arc that is given twice.
void op_gmon_add_arc(struct op_gmon_writer *writer, uint64_t from, uint64_t to, uint64_t count);
// False if any write failed.
bool op_gmon_finish(struct op_gmon_writer *writer);
