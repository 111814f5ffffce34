libop_a_SOURCES += \
	%D%/checks.c \
	%D%/checks.h
