libpp_a_SOURCES += \
	%D%/amount.c \
	%D%/amount.h \
	%D%/call_graph.c \
	%D%/call_graph.h \
	%D%/calls.c \
	%D%/calls.h \
	%D%/data_table.c \
	%D%/data_table.h \
	%D%/diff.c \
	%D%/diff.h \
	%D%/figures.c \
	%D%/figures.h \
	%D%/flat.c \
	%D%/flat.h \
	%D%/grouped.c \
	%D%/grouped.h \
	%D%/header.c \
	%D%/header.h \
	%D%/memory.c \
	%D%/memory.h \
	%D%/percent.c \
	%D%/percent.h \
	%D%/quality.c \
	%D%/quality.h \
	%D%/runtime_advice.c \
	%D%/runtime_advice.h \
	%D%/table.h \
	%D%/tally.c \
	%D%/tally.h \
	%D%/text_table.c \
	%D%/text_table.h \
	%D%/tree.c \
	%D%/tree.h

check_PROGRAMS += tests/unit/traced_slice tests/unit/waiting_slice
check_PROGRAMS += tests/bench/synthetic_samples tests/bench/synthetic_store
UNIT_TESTS += tests/unit/groups_test tests/unit/memory_report_test tests/unit/report_test
