lib_LTLIBRARIES += libopmon.la
libopmon_la_SOURCES = \
	%D%/histogram.c \
	%D%/histogram.h \
	%D%/hits.h \
	%D%/monitor.c \
	%D%/monitor.h \
	%D%/output.c \
	%D%/output.h \
	%D%/tally.c \
	%D%/tally.h \
	%D%/ticks.c \
	%D%/ticks.h \
	%D%/timers.c \
	%D%/timers.h \
	%D%/wrappers.c
libopmon_la_CFLAGS = $(PLAIN_CFLAGS)
# Bound at once, because lazy binding takes much of a signal stack.
libopmon_la_LDFLAGS = $(AM_LDFLAGS) -version-info 1 -shared -Wl,-z,defs -Wl,-z,nodelete -Wl,-z,now \
	$(OWN_HEAP_LDFLAGS)
libopmon_la_LIBADD = libop-inprocess.la libop-agent.la -ldl
dist_man_MANS += doc/man/smonitor.3

opmonincludedir = $(includedir)/opmon
opmoninclude_HEADERS = %D%/include/mon.h
opmonsysdir = $(opmonincludedir)/sys
opmonsys_HEADERS = %D%/include/sys/profil.h

opmonpcdir = $(libdir)/pkgconfig
opmonpc_DATA = opmon.pc
CLEANFILES += opmon.pc libgprof.so
EXTRA_DIST += %D%/opmon.pc.in %D%/libgprof.ld
opmon.pc: %D%/opmon.pc.in Makefile
	$(AM_V_GEN)sed -e 's|@libdir[@]|$(libdir)|;s|@includedir[@]|$(includedir)|' \
		-e 's|@version[@]|$(PACKAGE_VERSION)|' $(srcdir)/%D%/opmon.pc.in >$@

gprofdir = $(libdir)
gprof_DATA = libgprof.so
libgprof.so: %D%/libgprof.ld
	$(AM_V_GEN)cp -f $(srcdir)/%D%/libgprof.ld $@
