libpp_a_SOURCES += \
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
	%D%/source_index.c \
	%D%/source_index.h \
	%D%/source_listing.c \
	%D%/source_listing.h \
	%D%/source_search.c \
	%D%/source_search.h \
	%D%/sums.h

bin_PROGRAMS += opannotate
opannotate_SOURCES = %D%/main.c
opannotate_LDADD = $(LIBPP) $(OPCODES_LIBS)
dist_man_MANS += doc/man/opannotate.1

FUZZ_TARGETS += tests/fuzz/java_package_fuzz
