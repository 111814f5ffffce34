# Everything but the commands' own files, so that tests and fuzz targets can link it.
noinst_LIBRARIES += libdaemon.a
libdaemon_a_SOURCES =
LIBDAEMON = libdaemon.a $(LIBOP)

include daemon/source/Makefile.inc
include daemon/wall/Makefile.inc
include daemon/memory/Makefile.inc
include daemon/collector/Makefile.inc
include daemon/service/Makefile.inc
include daemon/operf/Makefile.inc
