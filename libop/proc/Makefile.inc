libop_a_SOURCES += \
	%D%/cgroup_owner.c \
	%D%/cgroup_owner.h \
	%D%/maps.c \
	%D%/maps.h \
	%D%/memory.c \
	%D%/memory.h \
	%D%/task.c \
	%D%/task.h

FUZZ_TARGETS += tests/fuzz/cgroup_owner_fuzz tests/fuzz/proc_fuzz
