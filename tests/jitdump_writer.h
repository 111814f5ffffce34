// Writes the records of perf's jitdump format, from its specification. Needs libc alone.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct dump {
	FILE *file;
	bool big_endian;
	uint64_t time; // of the records to come
};

struct dump_line {
	uint64_t offset;
	uint32_t line;
	const char *file;
};

#define DUMP_V8 0xdeadbeef

static inline void dump_number(struct dump *dump, uint64_t value, int size)
{
	for (int i = 0; i < size; i++)
		fputc((uint8_t)(value >> 8 * (dump->big_endian ? size - 1 - i : i)), dump->file);
}

static inline void dump_header(struct dump *dump, uint32_t padding, uint64_t flags)
{
	const uint32_t words[] = { 0x4a695444, 1, 40, 0, padding, 1 };

	for (int i = 0; i < 6; i++)
		dump_number(dump, words[i], 4);
	dump_number(dump, dump->time, 8);
	dump_number(dump, flags, 8);
}

// The prefix and `count` numbers of a record that has `more` bytes after them.
static inline void dump_begin(struct dump *dump, uint32_t type, const uint64_t *numbers,
			      size_t count, size_t more)
{
	dump_number(dump, type, 4);
	dump_number(dump, 16 + 8 * count + more, 4);
	dump_number(dump, dump->time, 8);
	for (size_t i = 0; i < count; i++)
		dump_number(dump, numbers[i], 8);
}

static inline void dump_load(struct dump *dump, const char *name, uint64_t address,
			     const void *code, size_t size)
{
	dump_begin(dump, 0, (uint64_t[]){ 0, address, address, size, 0 }, 5,
		   strlen(name) + 1 + size);
	fwrite(name, 1, strlen(name) + 1, dump->file);
	fwrite(code, 1, size, dump->file);
}

static inline void dump_move(struct dump *dump, uint64_t from, uint64_t to, size_t size)
{
	dump_begin(dump, 1, (uint64_t[]){ 0, to, from, to, size, 0 }, 6, 0);
}

static inline void dump_lines(struct dump *dump, uint64_t address, const struct dump_line *lines,
			      size_t count)
{
	size_t size = 0;

	for (size_t i = 0; i < count; i++)
		size += 17 + strlen(lines[i].file);
	dump_begin(dump, 2, (uint64_t[]){ address, count }, 2, size);
	for (size_t i = 0; i < count; i++) {
		dump_number(dump, address + lines[i].offset, 8);
		dump_number(dump, lines[i].line, 4);
		dump_number(dump, 0, 4);
		fwrite(lines[i].file, 1, strlen(lines[i].file) + 1, dump->file);
	}
}

// Says that x86-64 code has a frame of `frame` bytes, fewer than 128, from its offset 4 on.
static inline void dump_unwinding(struct dump *dump, uint32_t code_size, uint8_t frame,
				  bool index_first)
{
	static const char common[24] = "\x14\0\0\0\0\0\0\0\x01zR\0\x01\x78\x10\x01\x1b"
				       "\x0c\x07\x08\x90\x01";
	static const char index[20] = "\x01\x1b\x03\x3b";
	const uint32_t entry[] = {
		16, 28, -((code_size + 7) / 8 * 8 + 32), code_size, 0x0e4400 | frame << 24, 0
	};
	size_t size = sizeof(common) + sizeof(entry) + sizeof(index);

	dump_begin(dump, 4, (uint64_t[]){ size, sizeof(index), size }, 3, size);
	fwrite(index, 1, index_first ? sizeof(index) : 0, dump->file);
	fwrite(common, 1, sizeof(common), dump->file);
	fwrite(entry, 1, sizeof(entry), dump->file);
	fwrite(index, 1, index_first ? 0 : sizeof(index), dump->file);
}
