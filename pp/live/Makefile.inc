libpp_a_SOURCES += \
	%D%/screen.c \
	%D%/screen.h \
	%D%/window.c \
	%D%/window.h

opreport_SOURCES += %D%/terminal.c %D%/terminal.h
