#include "daemon/wall/kernel_stack.h"
#include "libop/base/alloc.h"
#include "tests/fuzz/fuzz.h"

enum { CORE = 0x1000, MODULE = 0x8000 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto_free char *text = op_strndup(size ? (const char *)data : "", size);
	op_auto(op_map) struct op_map names = { 0 };
	bool names_module = strstr(text, "[ext4");
	uint64_t chain[OP_KERNEL_STACK_LIMIT];

	op_map_put(&names, op_kernel_stack_key("vfs_read", 0x320, NULL), CORE);
	op_map_put(&names, op_kernel_stack_key("ext4_sync_file", 0, "ext4"), MODULE);
	for (size_t depth = op_kernel_stack_parse(&names, text, chain); depth--;)
		FUZZ_CHECK(chain[depth] - CORE <= 0x320 || names_module);
	return 0;
}

void fuzz_seeds(void)
{
	fuzz_add_text_seed("[<0>] vfs_read+0xcf/0x320\n[<0>] ksys_read+0x75/0x100\n");
	fuzz_add_text_seed(
		"[<0>] ext4_sync_file+0x1c/0x3a0 [ext4 9f2c]\n[<0>] 0xffffffffc0001000\n");
}
