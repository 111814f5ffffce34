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
dist_doc_DATA = LICENSE $(wildcard $(srcdir)/*.md)
EXTRA_DIST = .clang-format .clang-tidy .flake8 bootstrap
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
	for directory in '$(examplesdir)' '$(manualdir)' '$(docdir)' '$(opmonsysdir)' \
		'$(opmonincludedir)' '$(opagentdir)'; do \
		rmdir '$(DESTDIR)'"$$directory" 2>/dev/null || true; done
	$(refresh_library_cache)
install-exec-hook:
	$(refresh_library_cache)

# The loader finds libjprof.so in /usr/local/lib only through its cache.
refresh_library_cache = PATH=$$PATH:/usr/sbin:/sbin; \
	if [ -z '$(DESTDIR)' ] && [ -w /etc/ld.so.cache ] && \
		ldconfig -NXv 2>/dev/null | grep -q '^$(libdir):'; then ldconfig; fi

# These go into the tarball whole, less what a build in the source tree leaves in them.
# EXTRA_DIST would add the build's folders of the same names.
DIST_FOLDERS = .ci doc tests utils/debian
DIST_LITTER = '*.o' '*~' .deps .dirstamp .libs __pycache__ oprofile_data $(check_PROGRAMS)
dist-hook:
	$(AM_V_at)tar -C '$(srcdir)' -c $(DIST_LITTER:%=--exclude=%) $(DIST_FOLDERS) | \
		tar -C '$(distdir)' -x --no-same-owner
