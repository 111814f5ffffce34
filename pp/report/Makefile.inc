libpp_a_SOURCES += \
	pp/report/command.c \
	pp/report/command.h \
	pp/report/flat.c \
	pp/report/flat.h \
	pp/report/header.c \
	pp/report/header.h \
	pp/report/percent.c \
	pp/report/percent.h \
	pp/report/table.h \
	pp/report/tally.c \
	pp/report/tally.h \
	pp/report/text_table.c \
	pp/report/text_table.h

bin_PROGRAMS += opreport
opreport_SOURCES = pp/report/opreport.c
opreport_LDADD = $(LIBPP)
dist_man_MANS += doc/man/opreport.1
UNIT_TESTS += tests/unit/report_test
