# Everything but the commands' own files, so that tests and fuzz targets can link it.
noinst_LIBRARIES += libpp.a
libpp_a_SOURCES =
libpp_a_CFLAGS = $(AM_CFLAGS) -fPIC
LIBPP = libpp.a $(LIBOP) $(PROTOBUF_LIBS)

include pp/jitconv/Makefile.inc
include pp/model/Makefile.inc
include pp/pprof/Makefile.inc
include pp/report/Makefile.inc
include pp/compare/Makefile.inc
include pp/command/Makefile.inc
include pp/annotate/Makefile.inc
include pp/live/Makefile.inc
include pp/viewer/Makefile.inc
include pp/export/Makefile.inc
include pp/sum/Makefile.inc
include pp/library/Makefile.inc
include pp/inspect/Makefile.inc
include pp/opreport/Makefile.inc
include pp/session/Makefile.inc
include pp/import/Makefile.inc
include pp/push/Makefile.inc
include pp/gprof/Makefile.inc
include pp/archive/Makefile.inc
