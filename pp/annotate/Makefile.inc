libpp_a_SOURCES += \
	%D%/annotation.c \
	%D%/annotation.h \
	%D%/assembly.c \
	%D%/assembly.h \
	%D%/assembly_listing.c \
	%D%/assembly_listing.h \
	%D%/code_index.c \
	%D%/code_index.h \
	%D%/code_store.c \
	%D%/code_store.h \
	%D%/data_symbols.c \
	%D%/data_symbols.h \
	%D%/disassembler.c \
	%D%/disassembler.h \
	%D%/java_package.c \
	%D%/java_package.h \
	%D%/listing.c \
	%D%/listing.h \
	%D%/objdump_params.c \
	%D%/objdump_params.h \
	%D%/source_archive.c \
	%D%/source_archive.h \
	%D%/source_index.c \
	%D%/source_index.h \
	%D%/source_lines.c \
	%D%/source_lines.h \
	%D%/source_listing.c \
	%D%/source_listing.h \
	%D%/source_search.c \
	%D%/source_search.h \
	%D%/sources.c \
	%D%/sources.h \
	%D%/sums.h

# What a program that gathers annotations links with, after $(LIBPP).
ANNOTATE_LIBS = $(OPCODES_LIBS) $(ZIP_LIBS)

bin_PROGRAMS += opannotate
opannotate_SOURCES = %D%/main.c
opannotate_LDADD = $(LIBPP) $(ANNOTATE_LIBS)
dist_man_MANS += doc/man/opannotate.1

FUZZ_TARGETS += tests/fuzz/java_package_fuzz tests/fuzz/objdump_params_fuzz \
	tests/fuzz/source_lines_fuzz
