libop_a_SOURCES += %D%/source.h

LIBC_ONLY_SOURCES += \
	%D%/log_format.c \
	%D%/log_format.h \
	%D%/log_restate.c \
	%D%/log_restate.h \
	%D%/log_writer.c \
	%D%/log_writer.h \
	%D%/sampling.h

libop_a_SOURCES += \
	%D%/log_dir.c \
	%D%/log_dir.h \
	%D%/log_reader.c \
	%D%/log_reader.h

UNIT_TESTS += tests/unit/log_test
FUZZ_TARGETS += tests/fuzz/log_fuzz

libop_a_SOURCES += %D%/code_table.c %D%/code_table.h
UNIT_TESTS += tests/unit/code_table_test

LIBC_ONLY_SOURCES += %D%/line_table.c %D%/line_table.h
libop_a_SOURCES += %D%/opdump_reader.c %D%/opdump_reader.h
UNIT_TESTS += tests/unit/opdump_test
FUZZ_TARGETS += tests/fuzz/opdump_fuzz

libop_a_SOURCES += \
	%D%/jitdump_clock.c \
	%D%/jitdump_clock.h \
	%D%/jitdump_fields.h \
	%D%/jitdump_lines.c \
	%D%/jitdump_lines.h \
	%D%/jitdump_reader.c \
	%D%/jitdump_reader.h
UNIT_TESTS += tests/unit/jitdump_test
FUZZ_TARGETS += tests/fuzz/jitdump_fuzz

libop_a_SOURCES += %D%/perf_map_reader.c %D%/perf_map_reader.h
UNIT_TESTS += tests/unit/perf_map_test
FUZZ_TARGETS += tests/fuzz/perf_map_fuzz
