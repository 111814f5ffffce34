# One Makefile for the whole tree. Each folder adds to these lists in its Makefile.inc.
ACLOCAL_AMFLAGS = -I .autotools

AM_CPPFLAGS = -include config.h -I$(top_srcdir) -I$(top_builddir) \
	-DOP_BINDIR='"$(bindir)"' -DOP_LIBDIR='"$(libdir)"'
# Agents load into programs that were built without sanitizers, so they use these flags alone.
PLAIN_CFLAGS = -std=gnu11 -pthread -fvisibility=hidden -ffunction-sections $(WARNING_CFLAGS)
AM_CFLAGS = $(PLAIN_CFLAGS) $(SANITIZER_CFLAGS)
AM_LDFLAGS = -Wl,--as-needed -Wl,--gc-sections

bin_PROGRAMS =
check_PROGRAMS =
lib_LTLIBRARIES =
noinst_LIBRARIES =
noinst_LTLIBRARIES =
dist_man_MANS =
dist_doc_DATA = README.md
EXTRA_DIST = LICENSE
UNIT_TESTS =
FUZZ_TARGETS =
CLEANFILES =
ARFLAGS = cr
INSTALL_HOOKS =
UNINSTALL_HOOKS =

include libop/Makefile.inc
include daemon/Makefile.inc
include agents/Makefile.inc
include pp/Makefile.inc
include utils/Makefile.inc
include doc/Makefile.inc
include tests/Makefile.inc

install-data-hook: $(INSTALL_HOOKS)
uninstall-hook: $(UNINSTALL_HOOKS)
