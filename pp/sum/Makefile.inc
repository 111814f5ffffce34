libpp_a_SOURCES += \
	%D%/input.c \
	%D%/input.h \
	%D%/sum.c \
	%D%/sum.h
