bin_PROGRAMS += ophelp
ophelp_SOURCES = \
	%D%/cpu.c \
	%D%/cpu.h \
	%D%/listing.c \
	%D%/listing.h \
	%D%/main.c
ophelp_LDADD = $(LIBOP)

dist_man_MANS += doc/man/ophelp.1
