// How much memory the machine, a process and a mapping use, from the text of /proc's files.
// Every size is in bytes.
#pragma once

#include "libop/proc/maps.h"

// Finds the line "KEY: N kB" of a meminfo or status file. False if there is no such whole line.
bool op_size_field_parse(const char *text, const char *key, uint64_t *size);
// A file that holds one number, as a cgroup's do. False for "max" and for version 1's "no limit".
bool op_size_file_parse(const char *text, uint64_t *size);

struct op_mapping_usage {
	struct op_mapping mapping;
	bool executable;
	bool accessible;
	uint64_t resident;
	uint64_t proportional;
	uint64_t unasked; // resident without having been touched: huge or locked pages
};

// Takes an smaps file a line at a time. All zeros is ready.
struct op_smaps_parser {
	struct op_mapping_usage usage;
	char *header;
};

// The line has no newline. Gives the mapping that it completes, valid until the next call, or NULL.
const struct op_mapping_usage *op_smaps_parser_feed(struct op_smaps_parser *parser,
						    const char *line);
void op_smaps_parser_cleanup(struct op_smaps_parser *parser);

// Visits the mappings from the lowest up. False if the process may not be read, or if it exited or
// ran another program meanwhile: then what was visited is only a part.
bool op_proc_each_usage(pid_t tid, void (*visit)(void *, const struct op_mapping_usage *),
			void *context);

// The two registers in the text of a thread's syscall file. False while the thread runs.
bool op_blocked_stack_parse(const char *text, uint64_t *stack_pointer, uint64_t *pc);
