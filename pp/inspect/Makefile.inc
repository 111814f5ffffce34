libpp_a_SOURCES += \
	%D%/dump.c \
	%D%/dump.h \
	%D%/record_text.c \
	%D%/record_text.h \
	%D%/removal.c \
	%D%/removal.h \
	%D%/verify.c \
	%D%/verify.h

FUZZ_TARGETS += tests/fuzz/dump_fuzz
