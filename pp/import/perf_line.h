// Takes apart the lines that 'perf script' prints. Any field may be missing, names may hold
// spaces, and nothing is quoted, so the widths of perf's columns settle what is left in doubt.
// Results point into the line, which is changed.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// "ADDRESS SYMBOL+OFFSET (IMAGE)"
struct op_perf_frame {
	uint64_t address;
	const char *symbol; // "" if not printed
	const char *image; // likewise
	bool inlined;
	const char *file; // from the line below, or ""
	uint32_t line;
};

// "COMM PID/TID [CPU] MODE TIME: PERIOD EVENT: ... FRAME"
struct op_perf_header {
	const char *comm;
	uint32_t pid; // the tid, if only that is printed
	uint32_t tid;
	int32_t cpu; // or OP_NO_CPU
	bool has_time;
	uint64_t time; // in nanoseconds
	bool has_period;
	uint64_t period;
	const char *event; // or ""
	char *frame; // its text, or NULL
};

// False if a number is out of range.
bool op_perf_parse_header(char *line, struct op_perf_header *header);
// Whether the line has a time, an event or a frame, and so cannot be a line of another kind.
bool op_perf_is_certain_header(const char *line);

// Whether the line starts with an address in the column of a call chain.
bool op_perf_is_chain_frame(const char *line);
// False if the text does not start with an address.
bool op_perf_parse_frame(char *text, struct op_perf_frame *frame);
// Adds "FILE:LINE", which -F srcline prints below a frame.
void op_perf_parse_source(char *text, struct op_perf_frame *frame);
