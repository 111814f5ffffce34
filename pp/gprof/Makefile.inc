libpp_a_SOURCES += \
	%D%/convert.c \
	%D%/convert.h

bin_PROGRAMS += opgprof
opgprof_SOURCES = %D%/opgprof.c
opgprof_LDADD = $(LIBPP)
dist_man_MANS += doc/man/opgprof.1
