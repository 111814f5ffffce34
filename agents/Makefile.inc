lib_LTLIBRARIES += libjprof.la
libjprof_la_SOURCES = \
	%D%/jprof/agent.c \
	%D%/jprof/agent.h \
	%D%/jprof/code_events.c \
	%D%/jprof/code_events.h \
	%D%/jprof/frames.c \
	%D%/jprof/frames.h \
	%D%/jprof/methods.c \
	%D%/jprof/methods.h \
	%D%/jprof/options.c \
	%D%/jprof/options.h \
	%D%/jprof/replay.c \
	%D%/jprof/replay.h \
	%D%/jprof/scopes.c \
	%D%/jprof/scopes.h \
	%D%/jprof/threads.c \
	%D%/jprof/threads.h
libjprof_la_CPPFLAGS = $(AM_CPPFLAGS) $(JNI_CPPFLAGS)
libjprof_la_CFLAGS = $(PLAIN_CFLAGS)
libjprof_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -shared -Wl,-z,defs
libjprof_la_LIBADD = libop-agent.la -ldl
dist_man_MANS += doc/man/libjprof.7
