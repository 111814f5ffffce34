libop_a_SOURCES += \
	%D%/cgroup_owner.c \
	%D%/cgroup_owner.h \
	%D%/cgroup.c \
	%D%/cgroup.h \
	%D%/exits.c \
	%D%/exits.h \
	%D%/maps.c \
	%D%/maps.h \
	%D%/memory.c \
	%D%/memory.h \
	%D%/namespaces.c \
	%D%/namespaces.h \
	%D%/task.c \
	%D%/task.h \
	%D%/usage.c \
	%D%/usage.h

UNIT_TESTS += tests/unit/cgroup_test tests/unit/task_test
FUZZ_TARGETS += tests/fuzz/cgroup_owner_fuzz tests/fuzz/proc_fuzz
