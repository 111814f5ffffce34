// Adds a slice of traced calls to a session, for tests that need figures known to the nanosecond.
//
//   traced_slice SESSION_PATH BINARY TGID TALLY SERIAL < LINES
//
// A line is a word and a name, then numbers in the order of the record's fields:
//   function NAME OFFSET ENTERED MADE (COUNT MIN MAX SUM) x 2      a NAME of - stores no symbol
//   arc - CALLER CALLEE COUNT
//   thread NAME TID STATE CALLS STACK OVERFLOWS REJECTED UNWINDS PROFILED OVERHEAD SLEEP
//   module - START END LOADED
//   limit NAME SIZE MISSED
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/session/calls.h"
#include "libop/session/info.h"
#include "libop/session/names.h"
#include "libop/session/slice_writer.h"

enum { IMAGE = 1, MOST_NUMBERS = 11 };

static void put_line(struct op_slice_writer *writer, char *line)
{
	const char *word = strsep(&line, " ");
	const char *name = strsep(&line, " ");
	struct op_buffer *out = &writer->calls;
	uint64_t n[MOST_NUMBERS];

	for (size_t i = 0; i < MOST_NUMBERS; i++)
		n[i] = strtoull(line, &line, 0);
	if (op_equal(word, "function") && !op_equal(name, "-"))
		op_symbol_info_put(&writer->names, &(struct op_symbol_info){ .image = IMAGE,
									     .offset = n[0],
									     .size = 4,
									     .name = name });
	if (op_equal(word, "function"))
		op_call_function_put(out,
				     &(struct op_call_function){ { IMAGE, n[0] },
								 { n[1],
								   n[2],
								   { n[3], n[4], n[5], n[6] },
								   { n[7], n[8], n[9], n[10] } } });
	if (op_equal(word, "arc"))
		op_call_arc_put(out, &(struct op_call_arc){
					     { n[0] ? IMAGE : 0, n[0] }, { IMAGE, n[1] }, n[2] });
	if (op_equal(word, "thread"))
		op_call_thread_put(out,
				   &(struct op_call_thread){ n[0], 1, name, n[1], n[2], n[3], n[4],
							     n[5], n[6], n[7], n[8], n[9] });
	if (op_equal(word, "module"))
		op_call_module_put(out, &(struct op_call_module){ IMAGE, n[0], n[1], 0,
								  PROT_READ | PROT_EXEC, n[2] });
	if (op_equal(word, "limit"))
		op_call_limit_put(out, &(struct op_call_limit){ name, "THE_SETTING", n[0], n[1] });
}

int main(int argc, char **argv)
{
	op_auto(op_slice_writer) struct op_slice_writer writer = { 0 };
	struct stat status;
	char line[512];

	if (argc != 6 || stat(argv[2], &status))
		return 2;
	op_auto(op_error) struct op_error *error =
		op_slice_writer_open(&writer, argv[1], op_wall_clock(), "traced_slice");
	if (error)
		return 1;
	op_image_info_put(&writer.info,
			  &(struct op_image_info){ .id = IMAGE,
						   .path = argv[2],
						   .device = status.st_dev,
						   .inode = status.st_ino,
						   .size = status.st_size,
						   .modified = op_from_timespec(status.st_mtim) });
	op_segment_info_put(&writer.names,
			    &(struct op_segment_info){ IMAGE, 0, status.st_size, 0 });
	op_call_dump_put(&writer.calls,
			 &(struct op_call_dump){ .tally = strtoull(argv[4], NULL, 0),
						 .serial = strtoull(argv[5], NULL, 0),
						 .process = { .id.tgid = strtoul(argv[3], NULL, 0),
							      .executable = IMAGE,
							      .comm = "app",
							      .command = "app --fast" } });
	while (fgets(line, sizeof(line), stdin))
		put_line(&writer, line);
	error = op_slice_writer_finish(&writer);
	return error != NULL;
}
