libop_a_SOURCES += \
	%D%/demangle.h \
	%D%/dwarf.h \
	%D%/elf.h \
	%D%/kernel.h \
	%D%/loaded.h \
	%D%/namer.h \
	%D%/symbols.h
