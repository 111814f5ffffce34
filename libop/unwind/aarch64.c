// Decodes just enough A64 to follow the stack. A register that an instruction may write in any
// other way is clobbered, so that what is not understood leads to no caller.
#include <elf.h>

#include "libop/unwind/cpu.h"

enum { X19 = 19, FP = 29, LR = 30, SP = 31, PC = 32, WIDTH = 4 };

static uint32_t field(uint32_t word, unsigned low, unsigned count)
{
	return word >> low & ((1U << count) - 1);
}

static int32_t signed_field(uint32_t word, unsigned low, unsigned count)
{
	return (int32_t)(word << (32 - low - count)) >> (32 - count);
}

// For operands where number 31 is the zero register.
static uint8_t general(uint32_t word, unsigned low)
{
	return field(word, low, 5) == SP ? OP_NO_REGISTER : field(word, low, 5);
}

static void emit(struct op_instruction *out, int type, uint8_t reg, uint8_t base, int32_t offset)
{
	if (reg != OP_NO_REGISTER || type == OP_EFFECT_STORE)
		out->effects[out->effect_count++] = (struct op_effect){ type, reg, base, offset };
}

static void forget(struct op_instruction *out, uint8_t reg)
{
	emit(out, OP_EFFECT_CLOBBER, reg, OP_NO_REGISTER, 0);
}

static void describe_immediate(uint32_t word, struct op_instruction *out)
{
	enum { ADD = 2, TAG = 3, LOGIC = 4 };
	unsigned group = field(word, 23, 3);
	bool may_be_sp = group == TAG || (group == ADD && !field(word, 29, 1)) ||
			 (group == LOGIC && field(word, 29, 2) != 3);
	uint8_t result = may_be_sp ? field(word, 0, 5) : general(word, 0);
	int32_t amount = (int32_t)(field(word, 10, 12) << 12 * field(word, 22, 1));

	if (group == ADD && field(word, 31, 1))
		emit(out, OP_EFFECT_MOVE, result, field(word, 5, 5),
		     field(word, 30, 1) ? -amount : amount);
	else
		forget(out, result);
}

// A large frame's size goes through a register: "mov xN, #size", then "add sp, sp, xN" or "sub".
static bool describe_large_frame(uint32_t word, uint32_t next, struct op_instruction *out)
{
	int32_t size = (int32_t)field(word, 5, 16);

	if ((word & 0xffe00000) != 0xd2800000 || (next & 0xbfe0ffff) != 0x8b2063ff ||
	    general(next, 16) != field(word, 0, 5))
		return false;
	forget(out, general(word, 0));
	emit(out, OP_EFFECT_MOVE, SP, SP, field(next, 30, 1) ? -size : size);
	out->length += WIDTH;
	return true;
}

static void describe_register(uint32_t word, struct op_instruction *out)
{
	if ((word & 0xffe0ffe0) == 0xaa0003e0 && general(word, 16) != OP_NO_REGISTER) // mov
		emit(out, OP_EFFECT_MOVE, general(word, 0), general(word, 16), 0);
	else if ((word & 0x3fe00000) == 0x0b200000) // add or sub, extended
		forget(out, field(word, 0, 5));
	else if ((word & 0x1fe00000) != 0x1a400000) // all but ccmp and ccmn
		forget(out, general(word, 0));
}

static void describe_vector(uint32_t word, struct op_instruction *out)
{
	unsigned conversion = field(word, 16, 3);
	bool converts = (word & 0x5f200000) == 0x1e000000 || (word & 0x5f20fc00) == 0x1e200000;

	// Of the conversions, scvtf, ucvtf and one fmov go the other way. Then smov and umov.
	if ((converts && conversion != 2 && conversion != 3 && conversion != 7) ||
	    (word & 0xbfe0ec00) == 0x0e002c00)
		forget(out, general(word, 0));
}

static void describe_control(uint32_t word, struct op_instruction *out)
{
	enum { BR, BLR, RET };

	if ((word & 0x7c000000) == 0x14000000) {
		out->flow = field(word, 31, 1) ? OP_FLOW_CALL : OP_FLOW_JUMP;
		out->target = (int64_t)WIDTH * (signed_field(word, 0, 26) - 1);
	} else if ((word & 0x7c000000) == 0x34000000 || word >> 24 == 0x54) {
		bool tests_bit = field(word, 25, 1);

		out->flow = OP_FLOW_BRANCH;
		out->target = (int64_t)WIDTH * (signed_field(word, 5, tests_bit ? 14 : 19) - 1);
	} else if ((word & 0xfe9ff000) == 0xd61f0000 && field(word, 21, 2) <= RET) {
		unsigned kind = field(word, 21, 2);

		out->via = kind == RET && field(word, 11, 1) ? LR : general(word, 5);
		out->flow = kind == BLR		       ? OP_FLOW_CALL :
			    out->via == OP_NO_REGISTER ? OP_FLOW_STOP :
			    kind == BR		       ? OP_FLOW_JUMP_INDIRECT :
							 OP_FLOW_RETURN;
	} else if ((word & 0xffe0001f) == 0xd4000001) { // svc
		forget(out, 0);
	} else if ((word & 0xffe00000) == 0xd5200000) { // mrs
		forget(out, general(word, 0));
	} else if ((word & 0xffe00000) != 0xd5000000) { // all but hints, barriers and msr
		out->flow = OP_FLOW_STOP;
	}
	if (out->flow == OP_FLOW_CALL)
		forget(out, LR);
}

struct transfer {
	bool loads;
	bool whole; // all 64 bits of a general register
	bool writes_back;
	bool post_indexed;
	int32_t offset;
};

static void transfer(uint32_t word, const struct transfer *how, uint8_t reg, int32_t further,
		     struct op_instruction *out)
{
	if (field(word, 26, 1)) // a vector register
		return;
	if (how->whole)
		emit(out, how->loads ? OP_EFFECT_LOAD : OP_EFFECT_STORE, reg, field(word, 5, 5),
		     (how->post_indexed ? 0 : how->offset) + further);
	else if (how->loads)
		forget(out, reg);
}

static void write_back(uint32_t word, const struct transfer *how, struct op_instruction *out)
{
	if (how->writes_back)
		emit(out, OP_EFFECT_MOVE, field(word, 5, 5), field(word, 5, 5), how->offset);
}

static void describe_pair(uint32_t word, struct op_instruction *out)
{
	unsigned size = field(word, 30, 2);
	bool loads = field(word, 22, 1);
	int32_t scale = field(word, 26, 1) ? 4 << size : size == 2 ? 8 : size && !loads ? 16 : 4;
	struct transfer how = { loads, size == 2, field(word, 23, 1), field(word, 23, 2) == 1,
				scale * signed_field(word, 15, 7) };
	// The base must outlast the other load.
	bool base_is_first = general(word, 0) == field(word, 5, 5);

	transfer(word, &how, general(word, base_is_first ? 10 : 0), base_is_first ? 8 : 0, out);
	transfer(word, &how, general(word, base_is_first ? 0 : 10), base_is_first ? 0 : 8, out);
	write_back(word, &how, out);
}

static void describe_single(uint32_t word, struct op_instruction *out)
{
	struct transfer how = { .loads = field(word, 22, 2),
				.whole = field(word, 30, 2) == 3 && !field(word, 23, 1) };

	if (field(word, 24, 1)) {
		how.offset = 8 * (int32_t)field(word, 10, 12);
	} else if (!field(word, 21, 1)) {
		how.offset = signed_field(word, 12, 9);
		how.writes_back = field(word, 10, 1);
		how.post_indexed = field(word, 10, 2) == 1;
	} else { // indexed by a register, atomic, or authenticated
		how.whole = false;
		how.loads |= field(word, 10, 2) != 2;
		if (field(word, 10, 2) == 3)
			forget(out, field(word, 5, 5));
	}
	transfer(word, &how, general(word, 0), 0, out);
	write_back(word, &how, out);
}

// ld1 to ld4 and st1 to st4, post-indexed.
static void describe_structures(uint32_t word, struct op_instruction *out)
{
	static const uint8_t registers[16] = { 4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2 };
	int32_t size = registers[field(word, 12, 4)] * (8 << field(word, 30, 1));

	if (field(word, 24, 1) || general(word, 16) != OP_NO_REGISTER)
		forget(out, field(word, 5, 5));
	else
		write_back(word, &(struct transfer){ .writes_back = true, .offset = size }, out);
}

static void describe_memory(uint32_t word, struct op_instruction *out)
{
	enum { EXCLUSIVE, LITERAL, PAIR, SINGLE };
	unsigned group = field(word, 28, 2);
	bool vector = field(word, 26, 1);

	if (group == PAIR) {
		describe_pair(word, out);
	} else if (group == SINGLE) {
		describe_single(word, out);
	} else if (group == LITERAL && !field(word, 24, 1)) {
		forget(out, vector ? OP_NO_REGISTER : general(word, 0));
	} else if (group == EXCLUSIVE && vector) {
		if (field(word, 23, 1))
			describe_structures(word, out);
	} else { // exclusive, ordered, tagging and copying: any operand may change
		forget(out, general(word, 0));
		forget(out, general(word, 16));
		forget(out, group == LITERAL ? field(word, 5, 5) : general(word, 10));
		if (group == EXCLUSIVE && field(word, 21, 1)) // casp
			forget(out, general(word | 1 << 16, 16));
	}
}

static bool decode(struct op_bytes code, struct op_instruction *out)
{
	struct op_cursor in = op_cursor_over(code.data, code.size);
	uint32_t word = op_cursor_fixed(&in, WIDTH);
	unsigned group = field(word, 25, 4);

	// The first groups hold udf, matrix instructions and nothing.
	if (in.failed || group < 2 || group == 3)
		return false;
	*out = (struct op_instruction){ .length = WIDTH, .via = OP_NO_REGISTER };
	if (describe_large_frame(word, op_cursor_fixed(&in, WIDTH), out))
		return true;
	if (group == 2) // SVE, where only addvl and addpl reach the stack pointer
		forget(out,
		       (word & 0xffa0f000) == 0x04205000 ? field(word, 0, 5) : general(word, 0));
	else if (group >> 1 == 4)
		describe_immediate(word, out);
	else if (group >> 1 == 5)
		describe_control(word, out);
	else if (!(group & 1))
		describe_memory(word, out);
	else if (group & 2)
		describe_vector(word, out);
	else
		describe_register(word, out);
	return true;
}

static bool ends_with_call(struct op_bytes code)
{
	struct op_instruction last;

	return code.size >= WIDTH &&
	       decode((struct op_bytes){ code.data + code.size - WIDTH, WIDTH }, &last) &&
	       last.flow == OP_FLOW_CALL;
}

// mov x8, #__NR_rt_sigreturn; svc #0
static const uint8_t signal_return[] = { 0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4 };

const struct op_cpu op_cpu_aarch64 = {
	.elf_machine = EM_AARCH64,
	.sp = SP,
	.fp = FP,
	.pc = PC,
	.base = X19,
	.link = LR,
	.frame_record_on_top = false,
	// Linux maps nothing higher unless a program asks for the address.
	.address_mask = (UINT64_C(1) << 48) - 1,
	.plt_header_size = 32,
	.signal_return = { signal_return, sizeof(signal_return) },
	.signal_registers = 128 + 176 + 8, // a siginfo, then uc_mcontext, then its fault_address
	// enum perf_event_arm_regs: x0 to x30, sp and pc are bits 0 to 32.
	.perf_mask = (UINT64_C(1) << 33) - 1,
	.from_perf = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
		       17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, FP, LR, SP, PC },
	.decode = decode,
	.ends_with_call = ends_with_call,
};
