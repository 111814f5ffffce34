bin_PROGRAMS += opcontrol
opcontrol_SOURCES = \
	%D%/actions.c \
	%D%/actions.h \
	%D%/main.c \
	%D%/metrics.c \
	%D%/metrics.h \
	%D%/options.c \
	%D%/options.h \
	%D%/process.c \
	%D%/process.h \
	%D%/status.c \
	%D%/status.h
opcontrol_LDADD = $(LIBOP)

dist_man_MANS += doc/man/opcontrol.1
