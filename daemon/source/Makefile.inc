libdaemon_a_SOURCES += \
	%D%/attach.c \
	%D%/attach.h \
	%D%/duplicates.c \
	%D%/duplicates.h \
	%D%/lane.c \
	%D%/lane.h \
	%D%/perf_options.h \
	%D%/plan.c \
	%D%/plan.h \
	%D%/queue.c \
	%D%/queue.h \
	%D%/reader.c \
	%D%/reader.h \
	%D%/record.c \
	%D%/record.h \
	%D%/ring.c \
	%D%/ring.h \
	%D%/source.h \
	%D%/stack_tops.h \
	%D%/wake.c \
	%D%/wake.h \
	%D%/wall_note.h

UNIT_TESTS += tests/unit/perf_queue_test tests/unit/perf_source_test
FUZZ_TARGETS += tests/fuzz/perf_record_fuzz
UNIT_TESTS += tests/unit/stack_tops_test
