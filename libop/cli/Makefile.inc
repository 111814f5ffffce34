libop_a_SOURCES += \
	%D%/cli.c \
	%D%/cli.h \
	%D%/launch.c \
	%D%/launch.h \
	%D%/meter.c \
	%D%/meter.h \
	%D%/signals.c \
	%D%/signals.h
