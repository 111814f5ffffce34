LIBC_ONLY_SOURCES += \
	%D%/code_cache.c \
	%D%/code_cache.h \
	%D%/flags.c \
	%D%/flags.h \
	%D%/layout.c \
	%D%/layout.h \
	%D%/tables.c \
	%D%/tables.h

libop_a_SOURCES += \
	%D%/aarch64.c \
	%D%/attach.c \
	%D%/attach.h \
	%D%/attach_target.c \
	%D%/attach_terms.h \
	%D%/cpu.h \
	%D%/debug_info.c \
	%D%/debug_info.h \
	%D%/method.c \
	%D%/method.h \
	%D%/perf_data.c \
	%D%/perf_data.h \
	%D%/routines.c \
	%D%/routines.h \
	%D%/rules.c \
	%D%/rules.h \
	%D%/step.c \
	%D%/step.h \
	%D%/templates.c \
	%D%/templates.h \
	%D%/x86_64.c

UNIT_TESTS += tests/unit/hotspot_test
FUZZ_TARGETS += tests/fuzz/attach_reply_fuzz tests/fuzz/hotspot_fuzz tests/fuzz/perf_data_fuzz
