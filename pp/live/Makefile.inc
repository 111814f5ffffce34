libpp_a_SOURCES += \
	%D%/screen.c \
	%D%/screen.h \
	%D%/terminal.c \
	%D%/terminal.h \
	%D%/window.c \
	%D%/window.h
