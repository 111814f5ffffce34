bin_PROGRAMS += op-check-perfevents
op_check_perfevents_SOURCES = \
	%D%/events.c \
	%D%/main.c \
	%D%/surroundings.c \
	%D%/trials.h
op_check_perfevents_LDADD = $(LIBOP)
dist_man_MANS += doc/man/op-check-perfevents.1
