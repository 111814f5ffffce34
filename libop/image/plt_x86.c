#include "libop/image/plt.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define ENDBR32 "\xf3\x0f\x1e\xfb"
#define BND "\xf2"
#define MOVE_TO_R11D "\x41\xbb"
#define JUMP "\xe9"
#define JUMP_THROUGH_MEMORY "\xff\x25"
#define JUMP_THROUGH_EBX "\xff\xa3"

static bool skip(struct op_cursor *code, const char *bytes)
{
	size_t size = strlen(bytes);

	if (code->left < size || memcmp(code->at, bytes, size) != 0)
		return false;
	op_cursor_take(code, size);
	return true;
}

// Reads an operand that counts from the end of its instruction. The code began at `start`.
static uint64_t relative(struct op_cursor code, const uint8_t *start, uint64_t address)
{
	int32_t distance = (int32_t)op_cursor_u32(&code);

	return code.failed ? 0 : address + (code.at - start) + distance;
}

static uint64_t slot_64(struct op_cursor code, uint64_t address, uint64_t got)
{
	const uint8_t *start = code.at;

	(void)got;
	skip(&code, ENDBR64);
	if (skip(&code, MOVE_TO_R11D))
		op_cursor_u32(&code);
	skip(&code, BND);
	return skip(&code, JUMP_THROUGH_MEMORY) ? relative(code, start, address) : 0;
}

static uint64_t slot_32(struct op_cursor code, uint64_t address, uint64_t got)
{
	(void)address;
	skip(&code, ENDBR32);
	if (skip(&code, JUMP_THROUGH_MEMORY))
		return op_cursor_u32(&code);
	return skip(&code, JUMP_THROUGH_EBX) ? (uint32_t)(got + op_cursor_u32(&code)) : 0;
}

const struct op_plt_format op_plt_x86_64 = { 8, 8, 16, R_X86_64_IRELATIVE, slot_64 };
const struct op_plt_format op_plt_i386 = { 8, 8, 16, R_386_IRELATIVE, slot_32 };

uint64_t op_x86_jump_target(struct op_cursor code, uint64_t address)
{
	const uint8_t *start = code.at;

	skip(&code, ENDBR64);
	return skip(&code, JUMP) ? relative(code, start, address) : 0;
}
