libpp_a_SOURCES += \
	%D%/comparison.c \
	%D%/comparison.h \
	%D%/noise.c \
	%D%/noise.h

UNIT_TESTS += tests/unit/comparison_test
