// Decodes just enough x86-64 to follow the stack: every instruction's length, and what the
// integer ones do to registers. A full decoder takes several times as long as a whole sample may.
#include <elf.h>

#include "libop/unwind/cpu.h"

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, RIP = 16, LONGEST = 15 };

static const uint8_t dwarf_number[16] = { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI,
					  8,   9,   10,	 11,  12,  13,	14,  15 };

// What follows each opcode: '.' nothing, 'm' ModRM, 'b' a byte, 'w' two, 'e' three, 'd' four,
// 'z' two or four, 'v' up to eight, 'a' an address, 'B' and 'Z' ModRM and then 'b' or 'z',
// 't' and 'T' ModRM with an immediate for TEST alone, 'x' invalid.
static const char one_byte[] = "mmmmbzxxmmmmbzxx"
			       "mmmmbzxxmmmmbzxx"
			       "mmmmbzxxmmmmbzxx"
			       "mmmmbzxxmmmmbzxx"
			       "xxxxxxxxxxxxxxxx"
			       "................"
			       "xxxmxxxxzZbB...."
			       "bbbbbbbbbbbbbbbb"
			       "BZxBmmmmmmmmmmmm"
			       "..........x....."
			       "aaaa....bz......"
			       "bbbbbbbbvvvvvvvv"
			       "BBw.xxBZe.w..bx."
			       "mmmmxxx.mmmmmmmm"
			       "bbbbbbbbddxb...."
			       "x.xx..tT......mm";
static const char two_byte[] = "mmmmx.....x.xm.B"
			       "mmmmmmmmmmmmmmmm"
			       "mmmmxxxxmmmmmmmm"
			       "......x.xxxxxxxx"
			       "mmmmmmmmmmmmmmmm"
			       "mmmmmmmmmmmmmmmm"
			       "mmmmmmmmmmmmmmmm"
			       "BBBBmmm.mmmmmmmm"
			       "dddddddddddddddd"
			       "mmmmmmmmmmmmmmmm"
			       "...mBmxx...mBmmm"
			       "mmmmmmmmmmBmmmmm"
			       "mmBmBBBm........"
			       "mmmmmmmmmmmmmmmm"
			       "mmmmmmmmmmmmmmmm"
			       "mmmmmmmmmmmmmmmm";

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

struct fields {
	unsigned map; // 0 for one-byte opcodes, 1 after 0F, and so on
	bool vector; // VEX, EVEX or REX2: only its length matters
	bool short_operand;
	bool short_address;
	uint8_t rex;
	uint8_t opcode;
	uint8_t extension; // the ModRM's middle field, as part of the opcode
	uint8_t reg; // the same field as a register
	uint8_t direct; // the other operand if it is a register, else OP_NO_REGISTER
	uint8_t base; // if it is memory at base + displacement, else OP_NO_REGISTER
	int32_t displacement;
	int64_t immediate;
};

static int64_t take_signed(struct op_cursor *in, size_t size)
{
	unsigned unused = 64 - 8 * size;

	return size ? (int64_t)(op_cursor_fixed(in, size) << unused) >> unused : 0;
}

static void take_opcode(struct op_cursor *in, struct fields *fields)
{
	uint8_t byte = op_cursor_u8(in);

	for (; (byte & 0xf0) == 0x40 || (byte & 0xe7) == 0x26 || (byte & 0xfc) == 0x64 ||
	       byte == 0xf0 || (byte & 0xfe) == 0xf2;
	     byte = op_cursor_u8(in)) {
		fields->rex = (byte & 0xf0) == 0x40 ? byte : 0;
		fields->short_operand |= byte == 0x66;
		fields->short_address |= byte == 0x67;
	}
	fields->vector = byte == 0xc4 || byte == 0xc5 || byte == 0x62 || byte == 0xd5;
	if (fields->vector) {
		uint32_t payload = op_cursor_fixed(in, byte == 0x62 ? 3 : byte == 0xc4 ? 2 : 1);

		fields->map = byte == 0xc5 ? 1 : byte == 0xd5 ? payload >> 7 : payload & 7;
		fields->rex = byte == 0xd5 ? payload & REX_W : 0;
		byte = op_cursor_u8(in);
	} else if (byte == 0x0f) {
		byte = op_cursor_u8(in);
		fields->map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
		if (fields->map > 1)
			byte = op_cursor_u8(in);
	}
	fields->opcode = byte;
}

static uint8_t named(const struct fields *fields, unsigned low_bits, unsigned rex_bit)
{
	return dwarf_number[(low_bits & 7) | (fields->rex & rex_bit ? 8 : 0)];
}

static void take_modrm(struct op_cursor *in, struct fields *fields)
{
	uint8_t modrm = op_cursor_u8(in);
	unsigned mode = modrm >> 6;
	unsigned base = modrm & 7;
	bool indexed = false;

	fields->extension = modrm >> 3 & 7;
	fields->reg = named(fields, fields->extension, REX_R);
	if (mode == 3) {
		fields->direct = named(fields, base, REX_B);
		return;
	}
	if (base == 4) {
		uint8_t sib = op_cursor_u8(in);

		indexed = named(fields, sib >> 3, REX_X) != RSP;
		base = sib & 7;
	}
	bool baseless = !mode && base == 5;
	fields->displacement = (int32_t)take_signed(in, baseless || mode == 2 ? 4 : mode);
	if (!baseless && !indexed && !fields->short_address)
		fields->base = named(fields, base, REX_B);
}

static size_t immediate_size(char shape, const struct fields *fields)
{
	size_t operand = fields->short_operand && !(fields->rex & REX_W) ? 2 : 4;

	switch (shape) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'd':
		return 4;
	case 'z':
	case 'Z':
		return operand;
	case 'v':
		return fields->rex & REX_W ? 8 : operand;
	case 'a':
		return fields->short_address ? 4 : 8;
	case 't':
		return fields->extension < 2;
	case 'T':
		return fields->extension < 2 ? operand : 0;
	default:
		return 0;
	}
}

static void add(struct op_instruction *out, int type, uint8_t reg, uint8_t base, int64_t offset)
{
	if (reg == OP_NO_REGISTER && type != OP_EFFECT_STORE)
		return;
	if (base == OP_NO_REGISTER && type == OP_EFFECT_STORE)
		return;
	out->effects[out->effect_count++] =
		(struct op_effect){ base == OP_NO_REGISTER ? OP_EFFECT_CLOBBER : type, reg, base,
				    (int32_t)offset };
}

static void clobber(struct op_instruction *out, uint8_t reg)
{
	add(out, OP_EFFECT_CLOBBER, reg, OP_NO_REGISTER, 0);
}

static void push(struct op_instruction *out, uint8_t reg)
{
	add(out, OP_EFFECT_STORE, reg, RSP, -8);
	add(out, OP_EFFECT_MOVE, RSP, RSP, -8);
}

static void pop(struct op_instruction *out, uint8_t reg)
{
	add(out, OP_EFFECT_LOAD, reg, RSP, 0);
	if (reg != RSP)
		add(out, OP_EFFECT_MOVE, RSP, RSP, 8);
}

static void describe_move(const struct fields *in, struct op_instruction *out)
{
	bool wide = in->rex & REX_W;

	if (!wide)
		clobber(out, in->opcode == 0x89 ? in->direct : in->reg);
	else if (in->opcode == 0x8d)
		add(out, OP_EFFECT_MOVE, in->reg, in->base, in->displacement);
	else if (in->direct != OP_NO_REGISTER && in->opcode == 0x89)
		add(out, OP_EFFECT_MOVE, in->direct, in->reg, 0);
	else if (in->direct != OP_NO_REGISTER)
		add(out, OP_EFFECT_MOVE, in->reg, in->direct, 0);
	else
		add(out, in->opcode == 0x89 ? OP_EFFECT_STORE : OP_EFFECT_LOAD, in->reg, in->base,
		    in->displacement);
}

static void describe_immediate_arithmetic(const struct fields *in, struct op_instruction *out)
{
	enum { ADD = 0, SUB = 5, CMP = 7 };

	if (in->rex & REX_W && (in->extension == ADD || in->extension == SUB))
		add(out, OP_EFFECT_MOVE, in->direct, in->direct,
		    in->extension == ADD ? in->immediate : -in->immediate);
	else if (in->extension != CMP)
		clobber(out, in->direct);
}

static void describe_group_five(const struct fields *in, struct op_instruction *out)
{
	enum { DEC = 1, CALL = 2, JUMP = 4, PUSH = 6 };

	if (in->extension <= DEC)
		clobber(out, in->direct);
	else if (in->extension == PUSH)
		push(out, in->direct);
	else
		out->flow = in->extension == CALL ? OP_FLOW_CALL :
			    in->extension == JUMP ? OP_FLOW_JUMP_INDIRECT :
						    OP_FLOW_STOP;
	out->via = in->direct;
}

static void describe_one_byte(const struct fields *in, struct op_instruction *out)
{
	uint8_t in_opcode = named(in, in->opcode, REX_B);

	switch (in->opcode) {
	case 0x00 ... 0x37: // arithmetic; the comparisons follow
		if ((in->opcode & 5) == 1)
			clobber(out, in->opcode & 2 ? in->reg : in->direct);
		break;
	case 0x50 ... 0x57:
		push(out, in_opcode);
		break;
	case 0x58 ... 0x5f:
		pop(out, in_opcode);
		break;
	case 0x68:
	case 0x6a:
	case 0x9c:
		push(out, OP_NO_REGISTER);
		break;
	case 0x8f:
	case 0x9d:
		pop(out, in->direct);
		break;
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		out->flow = OP_FLOW_BRANCH;
		break;
	case 0x81:
	case 0x83:
		describe_immediate_arithmetic(in, out);
		break;
	case 0x87:
		clobber(out, in->reg);
		clobber(out, in->direct);
		break;
	case 0x89:
	case 0x8b:
	case 0x8d:
		describe_move(in, out);
		break;
	case 0xb8 ... 0xbf:
		clobber(out, in_opcode);
		break;
	case 0xc2:
	case 0xc3:
		pop(out, RIP);
		add(out, OP_EFFECT_MOVE, RSP, RSP, (uint16_t)in->immediate);
		out->flow = OP_FLOW_RETURN;
		out->via = RIP;
		break;
	case 0xc1:
	case 0xc7:
		clobber(out, in->direct);
		break;
	case 0xc9:
		add(out, OP_EFFECT_MOVE, RSP, RBP, 0);
		pop(out, RBP);
		break;
	case 0xe8:
		out->flow = OP_FLOW_CALL;
		break;
	case 0xe9:
	case 0xeb:
		out->flow = OP_FLOW_JUMP;
		break;
	case 0xc8:
	case 0xca ... 0xcc:
	case 0xcf:
	case 0xf4:
		out->flow = OP_FLOW_STOP;
		break;
	case 0xff:
		describe_group_five(in, out);
		break;
	default:
		break;
	}
}

static bool decode(struct op_bytes code, struct op_instruction *out)
{
	size_t available = code.size < LONGEST ? code.size : LONGEST;
	struct op_cursor in = op_cursor_over(code.data, available);
	struct fields fields = { .direct = OP_NO_REGISTER, .base = OP_NO_REGISTER };

	take_opcode(&in, &fields);
	char shape = (char)(fields.map == 0 ? one_byte[fields.opcode] :
			    fields.map == 1 ? two_byte[fields.opcode] :
			    fields.map == 3 ? 'B' :
					      'm');
	if (shape == 'm' || shape == 'B' || shape == 'Z' || shape == 't' || shape == 'T')
		take_modrm(&in, &fields);
	fields.immediate = take_signed(&in, immediate_size(shape, &fields));
	// EVEX's fourth map holds integer instructions whose immediates vary.
	if (in.failed || shape == 'x' || fields.map == 4)
		return false;
	out->length = available - in.left;
	out->flow = OP_FLOW_NEXT;
	out->target = fields.immediate;
	out->via = OP_NO_REGISTER;
	out->effect_count = 0;
	if (fields.vector)
		return true;
	if (fields.map == 0)
		describe_one_byte(&fields, out);
	else if (fields.map == 1 && shape == 'd')
		out->flow = OP_FLOW_BRANCH;
	else if (fields.map == 1 && fields.opcode == 0x0b)
		out->flow = OP_FLOW_STOP;
	return true;
}

static bool ends_with_call(struct op_bytes code)
{
	const uint8_t *end = code.data + code.size;

	for (size_t length = 2; length <= 7 && length <= code.size; length++) {
		const uint8_t *start = end - length;
		struct op_instruction instruction;

		if ((*start == 0xe8 || *start == 0xff) &&
		    decode((struct op_bytes){ start, length }, &instruction) &&
		    instruction.flow == OP_FLOW_CALL && instruction.length == length)
			return true;
	}
	return false;
}

const struct op_cpu op_cpu_x86_64 = {
	.elf_machine = EM_X86_64,
	.sp = RSP,
	.fp = RBP,
	.pc = RIP,
	.base = RBX,
	.link = OP_NO_REGISTER,
	.frame_record_on_top = true,
	.address_mask = UINT64_MAX,
	// enum perf_event_x86_regs: ax to ip are bits 0 to 8, and r8 to r15 bits 16 to 23.
	.perf_mask = 0xff01ff,
	.from_perf = { RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP, 8, 9, 10, 11, 12, 13, 14, 15 },
	.decode = decode,
	.ends_with_call = ends_with_call,
};
