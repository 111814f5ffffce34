# Each folder names its own UNIT_TESTS and FUZZ_TARGETS. Each is one C file, linked with this.
LDADD = libdaemon.a $(LIBPP) -lcmocka
check_PROGRAMS += $(UNIT_TESTS) $(FUZZ_TARGETS)
