LIBC_ONLY_SOURCES += \
	%D%/calls.c \
	%D%/calls.h \
	%D%/code.c \
	%D%/code.h \
	%D%/info.c \
	%D%/info.h \
	%D%/machine_properties.c \
	%D%/machine_properties.h \
	%D%/names.c \
	%D%/names.h \
	%D%/scopes.c \
	%D%/scopes.h

libop_a_SOURCES += \
	%D%/code_file.c \
	%D%/code_file.h \
	%D%/layout.c \
	%D%/layout.h \
	%D%/memory.c \
	%D%/memory.h \
	%D%/memory_reader.c \
	%D%/memory_reader.h \
	%D%/memory_writer.c \
	%D%/memory_writer.h \
	%D%/ownership.c \
	%D%/ownership.h \
	%D%/sample_columns.h \
	%D%/sample_reader.c \
	%D%/sample_reader.h \
	%D%/sample_writer.c \
	%D%/sample_writer.h \
	%D%/samples.c \
	%D%/samples.h \
	%D%/slice_writer.c \
	%D%/slice_writer.h \
	%D%/staging.c \
	%D%/staging.h

UNIT_TESTS += tests/unit/samples_test tests/unit/scopes_test
FUZZ_TARGETS += tests/fuzz/calls_fuzz
FUZZ_TARGETS += tests/fuzz/memory_fuzz tests/fuzz/records_fuzz tests/fuzz/samples_fuzz
