libpp_a_SOURCES += \
	%D%/xml_command.c \
	%D%/xml_command.h \
	%D%/xml_outline.c \
	%D%/xml_outline.h \
	%D%/xml_report.c \
	%D%/xml_report.h \
	%D%/xml_tables.c \
	%D%/xml_tables.h

bin_PROGRAMS += opreport
opreport_SOURCES = %D%/opreport.c
opreport_LDADD = $(LIBPP)
dist_man_MANS += doc/man/opreport.1
