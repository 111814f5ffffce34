libpp_a_SOURCES += \
	%D%/destination.c \
	%D%/destination.h \
	%D%/firefox.c \
	%D%/firefox.h \
	%D%/folded.c \
	%D%/folded.h \
	%D%/llvm_sample.c \
	%D%/llvm_sample.h \
	%D%/speedscope.c \
	%D%/speedscope.h \
	%D%/svg.c \
	%D%/svg.h \
	%D%/timeline.c \
	%D%/timeline.h \
	%D%/format.c \
	%D%/format.h

bin_PROGRAMS += opexport
opexport_SOURCES = %D%/opexport.c
opexport_LDADD = $(LIBPP) $(ANNOTATE_LIBS)
UNIT_TESTS += tests/unit/export_test
dist_man_MANS += doc/man/opexport.1
