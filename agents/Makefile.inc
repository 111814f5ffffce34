# What libopmon and liboptrace share. Link it before libop-agent.la.
noinst_LTLIBRARIES += libop-inprocess.la
libop_inprocess_la_SOURCES = \
	%D%/common/exec_list.c \
	%D%/common/heap.c \
	%D%/common/modules.c \
	%D%/common/modules.h \
	%D%/common/process.c \
	%D%/common/process.h \
	%D%/common/samples.c \
	%D%/common/say.c \
	%D%/common/say.h \
	%D%/common/slice.c \
	%D%/common/slice.h
libop_inprocess_la_CFLAGS = $(PLAIN_CFLAGS)
# With these, free() must not be given what a function of libc has allocated.
OWN_HEAP_LDFLAGS = -Wl,--wrap=malloc -Wl,--wrap=realloc -Wl,--wrap=free -Wl,--wrap=strdup

lib_LTLIBRARIES += libjprof.la
libjprof_la_SOURCES = \
	%D%/jprof/agent.c \
	%D%/jprof/agent.h \
	%D%/jprof/attach.c \
	%D%/jprof/attach.h \
	%D%/jprof/code_events.c \
	%D%/jprof/code_events.h \
	%D%/jprof/frames.c \
	%D%/jprof/frames.h \
	%D%/jprof/gate.c \
	%D%/jprof/gate.h \
	%D%/jprof/jvmpi.c \
	%D%/jprof/jvmpi_interface.h \
	%D%/jprof/jvmpi_methods.c \
	%D%/jprof/jvmpi_methods.h \
	%D%/jprof/live.c \
	%D%/jprof/live.h \
	%D%/jprof/locks.c \
	%D%/jprof/locks.h \
	%D%/jprof/methods.c \
	%D%/jprof/methods.h \
	%D%/jprof/options.c \
	%D%/jprof/options.h \
	%D%/jprof/park.c \
	%D%/jprof/park.h \
	%D%/jprof/replay.c \
	%D%/jprof/replay.h \
	%D%/jprof/samples.c \
	%D%/jprof/samples.h \
	%D%/jprof/sampling.c \
	%D%/jprof/sampling.h \
	%D%/jprof/scopes.c \
	%D%/jprof/scopes.h \
	%D%/jprof/threads.c \
	%D%/jprof/threads.h
libjprof_la_CPPFLAGS = $(AM_CPPFLAGS) $(JNI_CPPFLAGS)
libjprof_la_CFLAGS = $(PLAIN_CFLAGS)
libjprof_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -shared -Wl,-z,defs \
	-Wl,-z,nodelete
libjprof_la_LIBADD = libop-agent.la -ldl
dist_man_MANS += doc/man/libjprof.7

# OProfile's place, where programs that were built against it look.
opagentdir = $(libdir)/oprofile
opagent_LTLIBRARIES = libopagent.la
include_HEADERS = %D%/opagent/opagent.h
libopagent_la_SOURCES = %D%/opagent/journal.c %D%/opagent/journal.h %D%/opagent/opagent.c
libopagent_la_CFLAGS = $(PLAIN_CFLAGS)
libopagent_la_LDFLAGS = $(AM_LDFLAGS) -version-info 1 -shared -Wl,-z,defs \
	-Wl,--version-script=$(srcdir)/%D%/opagent/opagent.ver
libopagent_la_LIBADD = libop-agent.la
EXTRA_libopagent_la_DEPENDENCIES = %D%/opagent/opagent.ver
EXTRA_DIST += %D%/opagent/opagent.ver
dist_man_MANS += doc/man/libopagent.3

# operf looks for it where it looks for libjprof.so.
nodeagentdir = $(libdir)
dist_nodeagent_DATA = %D%/node/opscope-node.cjs
noinst_DATA = .libs/opscope-node.cjs
.libs/opscope-node.cjs: %D%/node/opscope-node.cjs
	$(AM_V_GEN)$(MKDIR_P) .libs && cp -f $< $@

# OProfile's name for the JVMTI agent.
noinst_DATA += .libs/libjvmti_oprofile.so
.libs/libjvmti_oprofile.so: libjprof.la
	$(AM_V_GEN)ln -sf libjprof.so $@

INSTALL_HOOKS += install-jvmti-alias
UNINSTALL_HOOKS += uninstall-jvmti-alias
.PHONY: install-jvmti-alias uninstall-jvmti-alias
install-jvmti-alias:
	$(MKDIR_P) '$(DESTDIR)$(opagentdir)'
	ln -sf ../libjprof.so '$(DESTDIR)$(opagentdir)/libjvmti_oprofile.so'
uninstall-jvmti-alias:
	rm -f '$(DESTDIR)$(opagentdir)/libjvmti_oprofile.so'

include agents/optrace/Makefile.inc

include agents/opmon/Makefile.inc
