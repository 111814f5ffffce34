bin_PROGRAMS += ocount
ocount_SOURCES = \
	%D%/counters.c \
	%D%/counters.h \
	%D%/events.c \
	%D%/events.h \
	%D%/main.c \
	%D%/options.c \
	%D%/options.h \
	%D%/table.c \
	%D%/table.h
ocount_LDADD = $(LIBOP)

dist_man_MANS += doc/man/ocount.1
UNIT_TESTS += tests/unit/count_table_test
tests_unit_count_table_test_SOURCES = tests/unit/count_table_test.c %D%/table.c
