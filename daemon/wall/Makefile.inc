libdaemon_a_SOURCES += \
	%D%/census.c \
	%D%/census.h \
	%D%/kernel_stack.c \
	%D%/kernel_stack.h \
	%D%/ledger.c \
	%D%/ledger.h \
	%D%/sleeper.c \
	%D%/sleeper.h \
	%D%/threads.c \
	%D%/threads.h \
	%D%/wall.c \
	%D%/wall.h

UNIT_TESTS += tests/unit/wall_ledger_test
FUZZ_TARGETS += tests/fuzz/kernel_stack_fuzz
