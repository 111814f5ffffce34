# Each folder names its own UNIT_TESTS and FUZZ_TARGETS. Each is one C file, linked with this.
# A fuzz target has no main(), so the linker takes the driver's from the archive.
LDADD = libtests.a libdaemon.a $(LIBPP) -lcmocka $(FUZZER_LIBS)
check_PROGRAMS += $(UNIT_TESTS) $(FUZZ_TARGETS)

check_LIBRARIES = libtests.a
libtests_a_SOURCES = %D%/fuzz/fuzz.c %D%/fuzz/fuzz.h %D%/random.h %D%/unit/unit.h
libtests_a_SOURCES += %D%/fuzz/code_source.h %D%/jitdump_writer.h
if FUZZER
libtests_a_SOURCES += %D%/fuzz/libfuzzer_driver.c
else
libtests_a_SOURCES += %D%/fuzz/driver.c
endif

PYTHON = /usr/bin/python3
TEST_ENVIRONMENT = OP_BUILD_DIR='$(abs_builddir)' PYTHONDONTWRITEBYTECODE=1

.PHONY: test-programs bench freeze
# `all` runs a make of its own, which must end before anything else compiles the same files.
test-programs: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS)

check-local: test-programs
	cd $(srcdir)/%D% && $(TEST_ENVIRONMENT) $(PYTHON) -m pytest $(PYTEST_FLAGS)

bench: all
	$(MAKE) $(AM_MAKEFLAGS) %D%/bench/synthetic_samples %D%/bench/synthetic_slice \
		%D%/bench/synthetic_store
	cd $(srcdir)/%D% && $(TEST_ENVIRONMENT) $(PYTHON) -m bench $(BENCH)

freeze: all
	cd $(srcdir)/%D% && $(TEST_ENVIRONMENT) $(PYTHON) -m formats

.PHONY: print-lint-flags
print-lint-flags:
	@echo -std=gnu11 -include $(abs_builddir)/config.h -I$(abs_top_srcdir) $(JNI_CPPFLAGS) \
		-I$(abs_top_srcdir)/agents/opmon/include \
		-I$(abs_top_srcdir)/pp/library -I$(abs_top_srcdir)/agents/opagent -isystem $(abs_builddir) \
		-DOP_BINDIR='"$(bindir)"' -DOP_LIBDIR='"$(libdir)"'

EXTRA_DIST += .npmrc eslint.config.mjs package.json package-lock.json
EXTRA_DIST += agents/node/tsconfig.json pp/viewer/tsconfig.json
