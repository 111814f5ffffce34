libpp_a_SOURCES += \
	%D%/command.c \
	%D%/command.h \
	%D%/event_choice.c \
	%D%/event_choice.h \
	%D%/output.c \
	%D%/range_options.c \
	%D%/range_options.h \
	%D%/warnings.c \
	%D%/warnings.h
