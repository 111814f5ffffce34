libpp_a_SOURCES += \
	%D%/conventions.h \
	%D%/reader.c \
	%D%/reader.h \
	%D%/tables.c \
	%D%/tables.h \
	%D%/writer.c \
	%D%/writer.h

PPROF_GENERATED = %D%/pprof.pb-c.c %D%/pprof.pb-c.h
nodist_libpp_a_SOURCES = $(PPROF_GENERATED)
CLEANFILES += $(PPROF_GENERATED)
EXTRA_DIST += %D%/pprof.proto

# A pattern rule makes both files in one run.
%.pb-c.c %.pb-c.h: %.proto
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<

# Unlike BUILT_SOURCES, this also holds when one program is built by name.
$(libpp_a_OBJECTS) print-lint-flags: | %D%/pprof.pb-c.h

UNIT_TESTS += tests/unit/pprof_test
FUZZ_TARGETS += tests/fuzz/pprof_fuzz
