lib_LTLIBRARIES += liboptrace.la
include_HEADERS += %D%/optrace.h
liboptrace_la_SOURCES = \
	%D%/control.c \
	%D%/control.h \
	%D%/counter.h \
	%D%/harvest.c \
	%D%/harvest.h \
	%D%/hooks.c \
	%D%/hooks.h \
	%D%/placement.c \
	%D%/placement.h \
	%D%/recorder.c \
	%D%/recorder.h \
	%D%/settings.c \
	%D%/settings.h \
	%D%/stack_bounds.c \
	%D%/stack_bounds.h \
	%D%/threads.c \
	%D%/threads.h \
	%D%/wrappers.c
# Vectorizing the hooks' few stores only slows them.
liboptrace_la_CFLAGS = $(PLAIN_CFLAGS) -fno-tree-vectorize
liboptrace_la_LDFLAGS = $(AM_LDFLAGS) -version-info 1 -shared -Wl,-z,defs -Wl,-z,nodelete \
	-Wl,-z,now $(OWN_HEAP_LDFLAGS) \
	-Wl,--version-script=$(srcdir)/%D%/optrace.ver
liboptrace_la_LIBADD = libop-inprocess.la libop-agent.la -ldl
EXTRA_liboptrace_la_DEPENDENCIES = %D%/optrace.ver
EXTRA_DIST += %D%/optrace.ver %D%/optrace.pc.in
dist_man_MANS += doc/man/liboptrace.3

optrace_pkgconfigdir = $(libdir)/pkgconfig
optrace_pkgconfig_DATA = optrace.pc
CLEANFILES += optrace.pc
optrace.pc: %D%/optrace.pc.in Makefile
	$(AM_V_GEN)sed -e 's|[@]libdir@|$(libdir)|' -e 's|[@]includedir@|$(includedir)|' \
		-e 's|[@]VERSION@|$(VERSION)|' $< >$@
