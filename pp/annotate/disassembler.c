#include "pp/annotate/disassembler.h"

#include <dis-asm.h>
#include <elf.h>
#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/image/demangle.h"

enum { FRAGMENT_SIZE = 256 }; // libopcodes prints an operand at a time

struct cpu {
	unsigned machine;
	enum bfd_architecture architecture;
	unsigned long variant;
	const char *format;
	int address_digits;
};

static const struct cpu cpus[] = {
	{ EM_X86_64, bfd_arch_i386, bfd_mach_x86_64, "elf64-x86-64", 16 },
	{ EM_386, bfd_arch_i386, bfd_mach_i386_i386, "elf32-i386", 8 },
	{ EM_AARCH64, bfd_arch_aarch64, bfd_mach_aarch64, "elf64-littleaarch64", 16 },
};

struct op_disassembler {
	const struct cpu *cpu;
	disassembler_ftype decode;
	struct disassemble_info info;
	struct op_target_namer namer;
	struct op_buffer *text;
	bool demangle;
};

static OP_PRINTF(2, 0) int append(struct op_disassembler *self, const char *format, va_list args)
{
	char fragment[FRAGMENT_SIZE];
	int length = vsnprintf(fragment, sizeof(fragment), format, args);

	if (length > 0)
		op_buffer_text(self->text, fragment);
	return length;
}

static OP_PRINTF(2, 3) int print_plain(void *self, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	int length = append(self, format, args);
	va_end(args);
	return length;
}

#ifdef HAVE_STYLED_DISASSEMBLY
static OP_PRINTF(3, 4) int print_styled(void *self, enum disassembler_style style,
					const char *format, ...)
{
	va_list args;

	(void)style;
	va_start(args, format);
	int length = append(self, format, args);
	va_end(args);
	return length;
}
#endif

static void print_target(bfd_vma target, struct disassemble_info *info)
{
	struct op_disassembler *self = info->stream;
	uint64_t address = target;
	uint64_t start = 0;
	const char *name = self->namer.find(self->namer.context, address, &start);

	if (!name || !*name) {
		op_buffer_printf(self->text, "0x%" PRIx64, address);
		return;
	}
	op_buffer_printf(self->text, "%" PRIx64 " <", address);

	op_auto_free char *plain = self->demangle ? op_demangle(name, OP_DEMANGLE_NORMAL) : NULL;

	op_append_printable(self->text, plain ?: name);
	if (address != start)
		op_buffer_printf(self->text, "+0x%" PRIx64, address - start);
	op_buffer_text(self->text, ">");
}

struct op_error *op_disassembler_new(unsigned machine, const char *syntax, bool demangle,
				     struct op_disassembler **result)
{
	const struct cpu *cpu = cpus;

	while (cpu < cpus + OP_LENGTH(cpus) && cpu->machine != machine)
		cpu++;

	disassembler_ftype decode =
		cpu < cpus + OP_LENGTH(cpus) ?
			disassembler(cpu->architecture, false, cpu->variant, NULL) :
			NULL;

	if (!decode)
		return op_error_new("this libopcodes cannot decode code for ELF machine %u; "
				    "run opannotate on the kind of machine that recorded it",
				    machine);

	struct op_disassembler *self = op_new(struct op_disassembler);

	self->cpu = cpu;
	self->decode = decode;
	self->demangle = demangle;
#ifdef HAVE_STYLED_DISASSEMBLY
	init_disassemble_info(&self->info, self, print_plain, print_styled);
#else
	init_disassemble_info(&self->info, self, print_plain);
#endif
	self->info.arch = cpu->architecture;
	self->info.mach = cpu->variant;
	self->info.endian = BFD_ENDIAN_LITTLE;
	self->info.disassembler_options = syntax;
	self->info.print_address_func = print_target;
	disassemble_init_for_target(&self->info);
	*result = self;
	return NULL;
}

void op_disassembler_free(struct op_disassembler *self)
{
	disassemble_free_target(&self->info);
	free(self);
}

const char *op_disassembler_format(const struct op_disassembler *self)
{
	return self->cpu->format;
}

int op_disassembler_address_digits(const struct op_disassembler *self)
{
	return self->cpu->address_digits;
}

size_t op_disassemble(struct op_disassembler *self, struct op_bytes code, uint64_t address,
		      struct op_target_namer namer, struct op_buffer *text)
{
	op_buffer_clear(text);
	self->text = text;
	self->namer = namer;
	self->info.buffer = (bfd_byte *)code.data;
	self->info.buffer_length = code.size;
	self->info.buffer_vma = address;

	int size = self->decode(address, &self->info);

	if (size > 0 && (size_t)size <= code.size)
		return size;
	op_buffer_clear(text);
	op_buffer_printf(text, ".byte 0x%x", code.data[0]);
	return 1;
}
