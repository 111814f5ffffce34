# opsession links the same code statically.
libpp_a_SOURCES += %D%/opscope.c

lib_LTLIBRARIES += libopscope.la
include_HEADERS += %D%/opscope.h
libopscope_la_SOURCES = %D%/opscope.c
libopscope_la_CFLAGS = $(AM_CFLAGS)
# Through -Wc, since libtool cannot tell that the archives are position-independent.
libopscope_la_LDFLAGS = $(AM_LDFLAGS) -version-info 1 -shared \
	-Wl,--version-script=$(srcdir)/%D%/opscope.ver $(LIBPP:%=-Wc,%)
EXTRA_libopscope_la_DEPENDENCIES = %D%/opscope.ver libpp.a libop.a
EXTRA_DIST += %D%/opscope.ver %D%/opscope.pc.in

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = opscope.pc
CLEANFILES += opscope.pc
opscope.pc: %D%/opscope.pc.in Makefile
	$(AM_V_GEN)sed -e 's|@libdir[@]|$(libdir)|' -e 's|@includedir[@]|$(includedir)|' \
		-e 's|@version[@]|$(PACKAGE_VERSION)|' $(srcdir)/%D%/opscope.pc.in >$@

dist_man_MANS += doc/man/libopscope.3
