// One of OProfile's sample files. Its path below the session says what it counts:
//
//   APPLICATION/{dep}/IMAGE[/{cg}/CALLEE]/EVENT.COUNT.UNITMASK.TGID.TID.CPU
#pragma once

#include "libop/base/cursor.h"
#include "libop/base/error.h"
#include "libop/base/vector.h"

enum { OP_OPROFILE_FILE_LIMIT = 1 << 30, OP_OPROFILE_ALL = -1 };

struct op_oprofile_image {
	char *path; // "/usr/bin/ls", "/ext4", or for anonymous memory "anon" or "[vdso]"
	bool kernel;
	bool anonymous;
	uint32_t tgid; // these three describe anonymous memory
	uint64_t start;
	uint64_t end; // exclusive
};

struct op_oprofile_count {
	uint64_t key; // an offset; in a call graph, the caller's above the callee's
	uint32_t count;
};

struct op_oprofile_file {
	struct op_oprofile_image application;
	struct op_oprofile_image image;
	struct op_oprofile_image callee; // its path is NULL unless this is a call graph
	char *event;
	uint32_t period;
	uint32_t unit_mask;
	int32_t tgid; // each of these three may be OP_OPROFILE_ALL
	int32_t tid;
	int32_t cpu;

	uint32_t cpu_type;
	uint32_t event_code;
	double mhz;
	uint64_t image_time; // when `image` was last modified, in seconds since 1970, or 0
	OP_VECTOR(struct op_oprofile_count) counts; // a key may repeat
};

// Call these two in order on a zeroed `file`, and op_oprofile_file_cleanup() either way.
OP_CHECK struct op_error *op_oprofile_parse_path(struct op_oprofile_file *file, const char *path);
OP_CHECK struct op_error *op_oprofile_parse_contents(struct op_oprofile_file *file,
						     struct op_bytes contents);
void op_oprofile_file_cleanup(struct op_oprofile_file *file);
