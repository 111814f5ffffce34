libop_a_SOURCES += \
	%D%/channel.c \
	%D%/channel.h \
	%D%/checks.c \
	%D%/checks.h \
	%D%/retention.c \
	%D%/retention.h \
	%D%/readers.c \
	%D%/readers.h \
	%D%/push.c \
	%D%/push.h \
	%D%/setting_table.c \
	%D%/settings.c \
	%D%/settings.h \
	%D%/state.c \
	%D%/state.h \
	%D%/store.c \
	%D%/store.h \
	%D%/wall.c \
	%D%/wall.h

FUZZ_TARGETS += tests/fuzz/push_fuzz
FUZZ_TARGETS += tests/fuzz/control_request_fuzz tests/fuzz/settings_fuzz
UNIT_TESTS += tests/unit/retention_test
