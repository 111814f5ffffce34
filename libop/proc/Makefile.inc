libop_a_SOURCES += \
	%D%/maps.c \
	%D%/maps.h \
	%D%/memory.c \
	%D%/memory.h \
	%D%/task.c \
	%D%/task.h

FUZZ_TARGETS += tests/fuzz/proc_fuzz
