bin_PROGRAMS += operf
operf_SOURCES = \
	%D%/attach.c \
	%D%/attach.h \
	%D%/destination.c \
	%D%/destination.h \
	%D%/environment.c \
	%D%/environment.h \
	%D%/in_process.c \
	%D%/in_process.h \
	%D%/java_events.c \
	%D%/java_events.h \
	%D%/litter.c \
	%D%/litter.h \
	%D%/main.c \
	%D%/node_probe.c \
	%D%/node_probe.h \
	%D%/options.c \
	%D%/options.h \
	%D%/preload.c \
	%D%/preload.h \
	%D%/recording.c \
	%D%/recording.h \
	%D%/target.c \
	%D%/target.h \
	daemon/messages.c \
	daemon/messages.h
operf_LDADD = $(LIBDAEMON)

dist_man_MANS += doc/man/operf.1
