libpp_a_SOURCES += \
	%D%/cut.c \
	%D%/cut.h \
	%D%/cut_slice.c \
	%D%/cut_slice.h

bin_PROGRAMS += opsession
opsession_SOURCES = \
	%D%/check.c \
	%D%/diff.c \
	%D%/dump.c \
	%D%/list.c \
	%D%/main.c \
	%D%/merge.c \
	%D%/rm.c \
	%D%/shared.c \
	%D%/shared.h \
	%D%/stats.c \
	%D%/subcommand.h
opsession_LDADD = $(LIBPP)
dist_man_MANS += doc/man/opsession.1
