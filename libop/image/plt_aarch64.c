#include "libop/image/plt.h"

#define BTI_C 0xd503245fU
#define ADRP_X16 0x90000010U
#define ADRP_MASK 0x9f00001fU
#define LDR_X17_FROM_X16 0xf9400211U
#define LDR_MASK 0xffc003ffU

static uint64_t slot(struct op_cursor code, uint64_t address, uint64_t got)
{
	uint32_t adrp = op_cursor_u32(&code);

	(void)got;
	if (adrp == BTI_C) {
		adrp = op_cursor_u32(&code);
		address += 4;
	}
	uint32_t ldr = op_cursor_u32(&code);
	if ((adrp & ADRP_MASK) != ADRP_X16 || (ldr & LDR_MASK) != LDR_X17_FROM_X16)
		return 0;
	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
	pages = (pages ^ 0x100000) - 0x100000; // extends the sign of 21 bits
	return ((address >> 12) + pages) << 12 | (uint64_t)(ldr >> 10 & 0xfff) << 3;
}

const struct op_plt_format op_plt_aarch64 = { 4, 16, 24, R_AARCH64_IRELATIVE, slot };
