libpp_a_SOURCES += \
	%D%/convert.c \
	%D%/convert.h \
	%D%/debug_info.c \
	%D%/debug_info.h \
	%D%/entry.c \
	%D%/entry.h \
	%D%/line_program.c \
	%D%/line_program.h \
	%D%/object.c \
	%D%/object.h \
	%D%/pack.c \
	%D%/pack.h \
	%D%/writer.c \
	%D%/writer.h

bin_PROGRAMS += opjitconv
opjitconv_SOURCES = %D%/main.c
opjitconv_LDADD = $(LIBPP)
