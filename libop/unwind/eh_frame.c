#include "libop/unwind/eh_frame.h"

#include <stddef.h>

#include "libop/unwind/frame_limits.h"
#include "libop/unwind/native.h"

#define SECTION_NAMES "\0.eh_frame"

// libdw reads tables from ELF files alone.
struct wrapper {
	Elf64_Ehdr header;
	Elf64_Shdr sections[3];
	char names[16];
	uint8_t table[];
};

static struct wrapper *wrap(const struct op_cpu *cpu, struct op_bytes table, uint64_t address)
{
	struct wrapper *file = op_alloc(1, sizeof(*file) + table.size);

	*file = (struct wrapper){
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_DYN,
			    .e_machine = cpu->elf_machine,
			    .e_version = EV_CURRENT,
			    .e_shoff = offsetof(struct wrapper, sections),
			    .e_ehsize = sizeof(Elf64_Ehdr),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = OP_LENGTH(file->sections),
			    .e_shstrndx = 1 },
		.sections[1] = { .sh_type = SHT_STRTAB,
				 .sh_offset = offsetof(struct wrapper, names),
				 .sh_size = sizeof(SECTION_NAMES) },
		.sections[2] = { .sh_name = 1,
				 .sh_type = SHT_PROGBITS,
				 .sh_addr = address,
				 .sh_offset = offsetof(struct wrapper, table),
				 .sh_size = table.size },
		.names = SECTION_NAMES,
	};
	memcpy(file->table, table.data, table.size);
	return file;
}

void op_eh_frame_open(struct op_eh_frame *opened, const struct op_cpu *cpu, struct op_bytes table,
		      uint64_t address)
{
	elf_version(EV_CURRENT);
	opened->file = wrap(cpu, table, address);
	opened->elf = elf_memory(opened->file, sizeof(struct wrapper) + table.size);
	Elf_Data data = { .d_buf = (void *)table.data, .d_size = table.size };
	if (op_frames_are_within_limits(opened->elf, &data, true))
		opened->frames = dwarf_getcfi_elf(opened->elf);
}

Dwarf_Frame *op_eh_frame_find(const struct op_eh_frame *table, uint64_t address)
{
	Dwarf_Frame *frame;

	return table->frames && !dwarf_cfi_addrframe(table->frames, address, &frame) ? frame : NULL;
}

void op_eh_frame_cleanup(struct op_eh_frame *table)
{
	dwarf_cfi_end(table->frames);
	elf_end(table->elf);
	free(table->file);
	*table = (struct op_eh_frame){ 0 };
}

bool op_eh_frame_step(const struct op_cpu *cpu, struct op_bytes table, uint32_t code_size,
		      uint32_t offset, struct op_step *step)
{
	op_auto(op_eh_frame) struct op_eh_frame opened = { 0 };

	if (!table.size)
		return false;
	op_eh_frame_open(&opened, cpu, table, ((uint64_t)code_size + 7) / 8 * 8);
	op_auto_free Dwarf_Frame *frame = op_eh_frame_find(&opened, offset);
	if (!frame)
		return false;
	struct op_rule rule = op_rule_of_frame(cpu, frame);
	*step = rule.step;
	return rule.kind == OP_RULE_EXACT;
}
