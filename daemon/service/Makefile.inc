bin_PROGRAMS += oprofiled
oprofiled_SOURCES = \
	%D%/background.c \
	%D%/background.h \
	%D%/clients.c \
	%D%/clients.h \
	%D%/home.c \
	%D%/home.h \
	%D%/main.c \
	%D%/pusher.c \
	%D%/pusher.h \
	%D%/recorder.c \
	%D%/recorder.h \
	%D%/service.c \
	%D%/service.h \
	%D%/supervisor.c \
	%D%/supervisor.h \
	%D%/vitals.c \
	%D%/vitals.h \
	daemon/messages.c \
	daemon/messages.h
oprofiled_LDADD = $(LIBDAEMON)

dist_man_MANS += doc/man/oprofiled.1
