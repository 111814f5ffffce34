libpp_a_SOURCES += \
	%D%/series.c \
	%D%/series.h
UNIT_TESTS += tests/unit/push_series_test

if LIBCURL
bin_PROGRAMS += oppush
dist_man_MANS += doc/man/oppush.1
endif
oppush_SOURCES = \
	%D%/courier.c \
	%D%/courier.h \
	%D%/http.c \
	%D%/http.h \
	%D%/main.c \
	%D%/privilege.c \
	%D%/privilege.h \
	%D%/sender.c \
	%D%/sender.h
oppush_LDADD = $(LIBPP) -lcurl
