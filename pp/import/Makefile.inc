libpp_a_SOURCES += \
	%D%/folded_reader.c \
	%D%/folded_reader.h \
	%D%/gunzip.c \
	%D%/gunzip.h \
	%D%/import.h \
	%D%/oprofile.c \
	%D%/oprofile.h \
	%D%/oprofile_facts.c \
	%D%/oprofile_facts.h \
	%D%/oprofile_file.c \
	%D%/oprofile_file.h \
	%D%/oprofile_images.c \
	%D%/oprofile_images.h \
	%D%/oprofile_jit.c \
	%D%/oprofile_jit.h \
	%D%/oprofile_session.c \
	%D%/oprofile_session.h \
	%D%/perf_line.c \
	%D%/perf_line.h \
	%D%/perf_reader.c \
	%D%/perf_reader.h \
	%D%/perf_sample.c \
	%D%/perf_sample.h \
	%D%/readers.c \
	%D%/readers.h \
	%D%/text_lines.c \
	%D%/text_lines.h

bin_PROGRAMS += opimport
opimport_SOURCES = %D%/opimport.c
opimport_LDADD = $(LIBPP)
dist_man_MANS += doc/man/opimport.1

FUZZ_TARGETS += tests/fuzz/oprofile_fuzz
FUZZ_TARGETS += tests/fuzz/folded_fuzz tests/fuzz/perf_script_fuzz
