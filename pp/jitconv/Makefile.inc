libpp_a_SOURCES += \
	%D%/convert.c \
	%D%/convert.h \
	%D%/debug_info.c \
	%D%/debug_info.h \
	%D%/deferred_names.c \
	%D%/deferred_names.h \
	%D%/entry.c \
	%D%/entry.h \
	%D%/line_program.c \
	%D%/line_program.h \
	%D%/line_table.c \
	%D%/line_table.h \
	%D%/object.c \
	%D%/object.h \
	%D%/pack.c \
	%D%/pack.h \
	%D%/writer.c \
	%D%/writer.h

bin_PROGRAMS += opjitconv
opjitconv_SOURCES = %D%/main.c
opjitconv_LDADD = $(LIBPP)
dist_man_MANS += doc/man/opjitconv.1

UNIT_TESTS += tests/unit/jitconv_test
FUZZ_TARGETS += tests/fuzz/jit_object_fuzz
check_PROGRAMS += tests/bench/synthetic_slice
