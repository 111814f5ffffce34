// ELF images that are compressed whole: kernel modules, and the symbols in .gnu_debugdata.
#pragma once

#include "libop/base/buffer.h"
#include "libop/image/elf.h"

enum { OP_MINI_DEBUG_LIMIT = 64 << 20, OP_MODULE_SIZE_LIMIT = 1 << 30 }; // bytes, once expanded

// Appends what an xz, zstd or gzip stream holds, and refuses more than `limit` bytes.
OP_CHECK struct op_error *op_unpack(struct op_bytes packed, size_t limit, struct op_buffer *out);
// Like op_elf_open(), for a file that may be compressed.
OP_CHECK struct op_error *op_elf_open_packed(const char *path, struct op_elf **elf);
// The image in .gnu_debugdata, or NULL if there is none or it is damaged.
struct op_elf *op_elf_open_mini_debug(const struct op_elf *elf);
