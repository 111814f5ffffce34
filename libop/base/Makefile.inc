LIBC_ONLY_SOURCES += \
	%D%/buffer.c \
	%D%/buffer.h \
	%D%/clock.h \
	%D%/cursor.h \
	%D%/format.c \
	%D%/format.h \
	%D%/hash.c \
	%D%/hash.h \
	%D%/io.c \
	%D%/io.h \
	%D%/memory.h

libop_a_SOURCES += \
	%D%/activity.c \
	%D%/activity.h \
	%D%/alloc.c \
	%D%/alloc.h \
	%D%/chunk_reader.c \
	%D%/chunk_reader.h \
	%D%/chunk_writer.c \
	%D%/chunk_writer.h \
	%D%/error.c \
	%D%/error.h \
	%D%/file.c \
	%D%/file.h \
	%D%/install.c \
	%D%/install.h \
	%D%/intern.c \
	%D%/intern.h \
	%D%/json.c \
	%D%/json.h \
	%D%/map.c \
	%D%/map.h \
	%D%/ranges.c \
	%D%/ranges.h \
	%D%/sort.c \
	%D%/sort.h \
	%D%/text.c \
	%D%/text.h \
	%D%/units.c \
	%D%/units.h \
	%D%/vector.h \
	%D%/xml.c \
	%D%/xml.h

UNIT_TESTS += tests/unit/activity_test
UNIT_TESTS += tests/unit/chunks_test tests/unit/containers_test tests/unit/text_test
FUZZ_TARGETS += tests/fuzz/chunks_fuzz tests/fuzz/text_fuzz
