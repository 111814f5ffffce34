libdaemon_a_SOURCES += \
	%D%/endings.c \
	%D%/endings.h \
	%D%/news.h \
	%D%/reading.c \
	%D%/reading.h \
	%D%/regions.c \
	%D%/regions.h \
	%D%/roster.c \
	%D%/roster.h \
	%D%/subject.c \
	%D%/subject.h \
	%D%/trace.c \
	%D%/trace.h
