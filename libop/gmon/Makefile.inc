LIBC_ONLY_SOURCES += \
	%D%/writer.c \
	%D%/writer.h
