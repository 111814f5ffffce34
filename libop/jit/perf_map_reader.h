// Reads a perf map, also while it grows. doc/jit-sources.md has the format, and how lines that
// have no times are given some.
#pragma once

#include "libop/jit/source.h"

enum { OP_PERF_MAP_LINE_LIMIT = 64 << 10 }; // with its newline
#define OP_PERF_MAP_SIZE_LIMIT (UINT64_C(8) << 30)

// Takes over `fd`, a regular file open for reading. `name` is for messages. `started` is when the
// program began, on CLOCK_MONOTONIC: if the file is older, only what it gains from now on is read.
struct op_code_source *op_perf_map_open(int fd, const char *name, uint64_t started);

struct op_perf_map_line {
	uint64_t address;
	uint32_t size;
	struct op_bytes name;
};

// Parses a line without its newline. A blank one gives zeros.
bool op_perf_map_parse_line(struct op_cursor text, struct op_perf_map_line *line);
