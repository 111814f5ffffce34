libop_a_SOURCES += \
	%D%/aarch64.c \
	%D%/cpu.h \
	%D%/eh_frame.c \
	%D%/eh_frame.h \
	%D%/explore.c \
	%D%/explore.h \
	%D%/expression.c \
	%D%/expression.h \
	%D%/frame_index.c \
	%D%/frame_index.h \
	%D%/frame_limits.c \
	%D%/frame_limits.h \
	%D%/generated.c \
	%D%/generated.h \
	%D%/go.c \
	%D%/go.h \
	%D%/native.c \
	%D%/native.h \
	%D%/rule.c \
	%D%/rule.h \
	%D%/state.c \
	%D%/state.h \
	%D%/walk.c \
	%D%/walk.h \
	%D%/x86_64.c

UNIT_TESTS += tests/unit/aarch64_test tests/unit/frame_index_test tests/unit/frame_limits_test
FUZZ_TARGETS += tests/fuzz/frame_index_fuzz tests/fuzz/walk_fuzz
check_PROGRAMS += tests/unit/aarch64_rules tests/unit/check_lengths
