libpp_a_SOURCES += \
	pp/report/amount.c \
	pp/report/amount.h \
	pp/report/call_graph.c \
	pp/report/call_graph.h \
	pp/report/calls.c \
	pp/report/calls.h \
	pp/report/command.c \
	pp/report/command.h \
	pp/report/data_table.c \
	pp/report/data_table.h \
	pp/report/diff.c \
	pp/report/diff.h \
	pp/report/event_choice.c \
	pp/report/event_choice.h \
	pp/report/figures.c \
	pp/report/figures.h \
	pp/report/flat.c \
	pp/report/flat.h \
	pp/report/grouped.c \
	pp/report/grouped.h \
	pp/report/header.c \
	pp/report/header.h \
	pp/report/memory.c \
	pp/report/memory.h \
	pp/report/output.c \
	pp/report/percent.c \
	pp/report/percent.h \
	pp/report/quality.c \
	pp/report/quality.h \
	pp/report/range_options.c \
	pp/report/range_options.h \
	pp/report/runtime_advice.c \
	pp/report/runtime_advice.h \
	pp/report/table.h \
	pp/report/tally.c \
	pp/report/tally.h \
	pp/report/text_table.c \
	pp/report/text_table.h \
	pp/report/tree.c \
	pp/report/tree.h

libpp_a_SOURCES += \
	pp/report/warnings.c \
	pp/report/warnings.h \
	pp/report/xml_command.c \
	pp/report/xml_command.h \
	pp/report/xml_outline.c \
	pp/report/xml_outline.h \
	pp/report/xml_report.c \
	pp/report/xml_report.h \
	pp/report/xml_tables.c \
	pp/report/xml_tables.h

bin_PROGRAMS += opreport
opreport_SOURCES = pp/report/opreport.c
opreport_LDADD = $(LIBPP)
dist_man_MANS += doc/man/opreport.1
check_PROGRAMS += tests/unit/traced_slice tests/unit/waiting_slice
check_PROGRAMS += tests/bench/synthetic_samples tests/bench/synthetic_store
UNIT_TESTS += tests/unit/groups_test tests/unit/memory_report_test tests/unit/report_test
