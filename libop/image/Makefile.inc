libop_a_SOURCES += \
	%D%/debug_files.c \
	%D%/debug_files.h \
	%D%/debuginfod.c \
	%D%/debuginfod.h \
	%D%/demangle.c \
	%D%/demangle.h \
	%D%/dwarf.c \
	%D%/dwarf.h \
	%D%/elf.c \
	%D%/elf.h \
	%D%/frames.c \
	%D%/frames.h \
	%D%/go_table.c \
	%D%/go_table.h \
	%D%/java.c \
	%D%/java.h \
	%D%/kallsyms.c \
	%D%/kallsyms.h \
	%D%/kernel.c \
	%D%/kernel.h \
	%D%/loaded.c \
	%D%/loaded.h \
	%D%/locate.c \
	%D%/locate.h \
	%D%/modules.c \
	%D%/modules.h \
	%D%/namer.c \
	%D%/namer.h \
	%D%/plt.c \
	%D%/plt.h \
	%D%/plt_aarch64.c \
	%D%/plt_x86.c \
	%D%/relocatable.c \
	%D%/relocatable.h \
	%D%/runtime_names.c \
	%D%/runtime_names.h \
	%D%/sections.c \
	%D%/sections.h \
	%D%/symbols.c \
	%D%/symbols.h \
	%D%/unpack.c \
	%D%/unpack.h

UNIT_TESTS += tests/unit/demangle_test tests/unit/kernel_symbols_test tests/unit/namer_test
FUZZ_TARGETS += tests/fuzz/debug_files_fuzz tests/fuzz/go_table_fuzz
FUZZ_TARGETS += tests/fuzz/demangle_fuzz tests/fuzz/elf_fuzz tests/fuzz/kallsyms_fuzz
check_PROGRAMS += tests/unit/kernel_slice tests/unit/name_addresses
