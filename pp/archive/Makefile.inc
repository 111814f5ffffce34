libpp_a_SOURCES += \
	%D%/copy.c \
	%D%/copy.h \
	%D%/plan.c \
	%D%/plan.h

bin_PROGRAMS += oparchive
oparchive_SOURCES = %D%/oparchive.c
oparchive_LDADD = $(LIBPP)
dist_man_MANS += doc/man/oparchive.1
