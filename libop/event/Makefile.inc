libop_a_SOURCES += \
	%D%/catalog.c \
	%D%/catalog.h \
	%D%/event.c \
	%D%/event.h \
	%D%/machine.c \
	%D%/machine.h \
	%D%/open.c \
	%D%/open.h \
	%D%/pfm.c \
	%D%/pfm.h \
	%D%/spec.c \
	%D%/spec.h

UNIT_TESTS += tests/unit/event_test
FUZZ_TARGETS += tests/fuzz/event_spec_fuzz
