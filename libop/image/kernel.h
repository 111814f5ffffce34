// The symbols of the running kernel, its modules and its BPF programs. Each is read only once an
// address needs it. Any thread may call these functions.
#pragma once

#include "libop/base/error.h"
#include "libop/session/info.h"

enum { OP_KERNEL_NAME_SIZE = 512, OP_MODULE_NAME_SIZE = 64 };

struct op_kernel_symbol {
	uint64_t address;
	uint64_t size;
	char name[OP_KERNEL_NAME_SIZE];
};

struct op_kernel;

// Cheap. `root` is the directory that holds proc and sys, or NULL for "/". If the kernel hides its
// addresses, the error says why and what to change.
OP_CHECK struct op_error *op_kernel_open(const char *root, struct op_kernel **kernel);
void op_kernel_free(struct op_kernel *kernel);
OP_DEFINE_AUTO(op_kernel)

// Sets the image's build_id, and its start and end to those of the core kernel's text.
void op_kernel_identify(struct op_kernel *kernel, struct op_image_info *image);
// The module that holds an address now, such as "ext4" or "bpf"; NULL for the core kernel and for
// unknown addresses. Equal names are equal pointers, and live as long as `kernel`. For the core
// kernel this costs two comparisons.
const char *op_kernel_module_at(struct op_kernel *kernel, uint64_t address);
// A loaded module's build-id, which may be empty. The caller frees its data.
struct op_bytes op_kernel_module_build_id(const struct op_kernel *kernel, const char *module);
// An unknown address has the modules read again, at most once a second.
bool op_kernel_find(struct op_kernel *kernel, uint64_t address, struct op_kernel_symbol *symbol);

// For PERF_RECORD_KSYMBOL. `module` is "bpf" for a BPF program. op_kernel_find() still knows a
// removed symbol until another takes its place, since samples are named after a delay.
void op_kernel_add_symbol(struct op_kernel *kernel, uint64_t address, uint64_t size,
			  const char *name, const char *module);
void op_kernel_remove_symbol(struct op_kernel *kernel, uint64_t address);
// Frees what can be read again.
void op_kernel_drop_caches(struct op_kernel *kernel);

struct op_elf;

// Opens a vmlinux file, and refuses one whose build-id is not the recorded kernel's. `image` is as
// op_kernel_identify() left it. An address in the file plus *shift is the address at run time.
OP_CHECK struct op_error *op_vmlinux_open(const char *path, const struct op_image_info *image,
					  struct op_elf **elf, uint64_t *shift);
