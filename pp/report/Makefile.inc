libpp_a_SOURCES += \
	pp/report/call_graph.c \
	pp/report/call_graph.h \
	pp/report/command.c \
	pp/report/command.h \
	pp/report/figures.c \
	pp/report/figures.h \
	pp/report/flat.c \
	pp/report/flat.h \
	pp/report/header.c \
	pp/report/header.h \
	pp/report/percent.c \
	pp/report/percent.h \
	pp/report/quality.c \
	pp/report/quality.h \
	pp/report/table.h \
	pp/report/tally.c \
	pp/report/tally.h \
	pp/report/text_table.c \
	pp/report/text_table.h \
	pp/report/tree.c \
	pp/report/tree.h

bin_PROGRAMS += opreport
opreport_SOURCES = pp/report/opreport.c
opreport_LDADD = $(LIBPP)
dist_man_MANS += doc/man/opreport.1
UNIT_TESTS += tests/unit/report_test
dist_doc_DATA += doc/reports.md
