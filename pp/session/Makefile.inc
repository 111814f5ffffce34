libpp_a_SOURCES += \
	%D%/sum.c \
	%D%/sum.h \
	%D%/input.c \
	%D%/input.h

bin_PROGRAMS += opsession
opsession_SOURCES = \
	%D%/main.c \
	%D%/merge.c \
	%D%/subcommand.h
opsession_LDADD = $(LIBPP)
dist_man_MANS += doc/man/opsession.1
dist_doc_DATA += doc/merging.md
