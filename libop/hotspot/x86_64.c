#include "libop/hotspot/cpu.h"
#include "libop/hotspot/rules.h"

enum { RDX = 1, RBX = 3, R13 = 13 };
enum { CALL = 0xe8, JUMP = 0xe9, JUMP_LENGTH = 5, POP_RBP = 0x5d };

// Whether the bytes end with "add rsp, N; pop rbp" for a frame of this size.
static bool ends_with_frame_removal(const uint8_t *bytes, size_t size, uint32_t frame_size)
{
	uint32_t n = frame_size - 16;
	const uint8_t narrow[] = { 0x48, 0x83, 0xc4, n, POP_RBP };
	const uint8_t wide[] = { 0x48, 0x81, 0xc4, n, n >> 8, n >> 16, n >> 24, POP_RBP };

	return (size >= sizeof(narrow) &&
		!memcmp(bytes + size - sizeof(narrow), narrow, sizeof(narrow))) ||
	       (size >= sizeof(wide) && !memcmp(bytes + size - sizeof(wide), wide, sizeof(wide)));
}

// Where a method jumps away to pass an exception on, the instructions ahead show nothing.
static void correct_rule(const struct op_code *code, const struct op_hotspot_layout *layout,
			 uint32_t start, bool is_caller, struct op_rule *rule)
{
	if (is_caller || start >= code->bytes.size)
		return;
	uint8_t opcode = code->bytes.data[start];
	// The exception handler lies among the calls' stubs, just before the one for deoptimising.
	// Unlike them, it runs in the method's frame.
	bool is_handler = opcode == CALL ||
			  (opcode == JUMP && start + JUMP_LENGTH == layout->deopt_handlers[0]);

	if (rule->kind == OP_HOTSPOT_CALL_STUB && is_handler) {
		rule->kind = OP_HOTSPOT_METHOD;
		rule->step = op_step_fixed_frame(&op_cpu_x86_64, (int32_t)layout->frame_size);
	} else if (rule->kind == OP_HOTSPOT_METHOD && opcode == JUMP &&
		   ends_with_frame_removal(code->bytes.data, start, layout->frame_size)) {
		rule->step = op_step_frameless(&op_cpu_x86_64);
	}
}

const struct op_hotspot_cpu op_hotspot_x86_64 = {
	.cpu = &op_cpu_x86_64,
	.method = RBX,
	.sender_sp = R13,
	.bytecode = R13,
	.throwing_pc = RDX,
	.bytecode_slots = { 8, 7 },
	.correct_rule = correct_rule,
};
