noinst_LIBRARIES += libop.a
libop_a_SOURCES =
# Position-independent, because the public library is linked from it.
libop_a_CFLAGS = $(AM_CFLAGS) -fPIC
LIBOP = libop.a $(DW_LIBS) $(ELF_LIBS) $(IBERTY_LIBS) $(PFM_LIBS) $(POPT_LIBS) $(ZSTD_LIBS) \
	$(LZMA_LIBS) $(ZLIB_LIBS) -lm

# The sources that need libc alone. Agents are built from these, and so is libop.
LIBC_ONLY_SOURCES =
libop_a_SOURCES += $(LIBC_ONLY_SOURCES)
noinst_LTLIBRARIES += libop-agent.la
libop_agent_la_SOURCES = $(LIBC_ONLY_SOURCES)
libop_agent_la_CFLAGS = $(PLAIN_CFLAGS)

include libop/base/Makefile.inc
include libop/session/Makefile.inc
include libop/proc/Makefile.inc
include libop/event/Makefile.inc
include libop/jit/Makefile.inc
include libop/gmon/Makefile.inc
include libop/image/Makefile.inc
include libop/unwind/Makefile.inc
include libop/hotspot/Makefile.inc
include libop/control/Makefile.inc
include libop/cli/Makefile.inc
