libdaemon_a_SOURCES += \
	%D%/backlog.c \
	%D%/backlog.h \
	%D%/budget.c \
	%D%/budget.h \
	%D%/cgroups.c \
	%D%/cgroups.h \
	%D%/collector.c \
	%D%/collector.h \
	%D%/context.h \
	%D%/converter.c \
	%D%/converter.h \
	%D%/images.c \
	%D%/images.h \
	%D%/jit.c \
	%D%/jit.h \
	%D%/jit_discovery.c \
	%D%/jit_discovery.h \
	%D%/jvm.c \
	%D%/jvm.h \
	%D%/jvm_code.c \
	%D%/jvm_code.h \
	%D%/kernel_frames.c \
	%D%/kernel_frames.h \
	%D%/memory_news.c \
	%D%/memory_news.h \
	%D%/naming.c \
	%D%/naming.h \
	%D%/output.c \
	%D%/output.h \
	%D%/process.c \
	%D%/process.h \
	%D%/rate.c \
	%D%/rate.h \
	%D%/reserve.c \
	%D%/reserve.h \
	%D%/sites.c \
	%D%/sites.h \
	%D%/slice.c \
	%D%/slice.h \
	%D%/spent_logs.c \
	%D%/spent_logs.h \
	%D%/stack.c \
	%D%/stack.h \
	%D%/tracker.c \
	%D%/tracker.h

UNIT_TESTS += tests/unit/collector_test tests/unit/rate_test
