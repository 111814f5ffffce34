// A fuzz target is one C file that defines the first two functions here.
//
// In an ordinary build, driver.c runs it on its seeds, on the inputs kept in
// tests/fuzz/findings/TARGET/, and on repeatable mutations of them. With --enable-fuzzer,
// libFuzzer drives it from the same seeds. doc/testing.md has the commands.
#pragma once

#include "libop/base/format.h"

// Parses one input and returns 0. It must not crash, leak or hang, whatever the bytes.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
// Calls fuzz_add_seed() for each of a few valid inputs.
void fuzz_seeds(void);

// Both copy their argument.
void fuzz_add_seed(const void *data, size_t size);
void fuzz_add_text_seed(const char *text);

// Aborts unless the condition holds.
#define FUZZ_CHECK(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

// A regular file in memory that holds these bytes, positioned at its start. The caller closes it.
int fuzz_file(const void *data, size_t size);
// The same, for a container of `kind` with these records in one chunk. The checksums are right,
// so that mutations reach the record parsers.
int fuzz_container_file(enum op_file_kind kind, const void *records, size_t size);

// Appends a file header, or one plain chunk, for targets that build a container of their own.
void fuzz_put_header(struct op_buffer *out, enum op_file_kind kind);
void fuzz_put_chunk(struct op_buffer *out, const void *records, size_t size);

// A path that opens the descriptor's file, for functions that take a name: fuzz_path(fd).text.
struct fuzz_path {
	char text[32];
};

struct fuzz_path fuzz_path(int fd);
