#include "libop/unwind/eh_frame.h"

#include <elfutils/libdw.h>
#include <stddef.h>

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

bool op_eh_frame_step(const struct op_cpu *cpu, struct op_bytes table, uint32_t code_size,
		      uint32_t offset, struct op_step *step)
{
	if (!table.size || elf_version(EV_CURRENT) == EV_NONE)
		return false;
	op_auto_free struct wrapper *file = wrap(cpu, table, ((uint64_t)code_size + 7) / 8 * 8);
	Elf *elf = elf_memory((char *)file, sizeof(*file) + table.size);
	Dwarf_CFI *frames = elf ? dwarf_getcfi_elf(elf) : NULL;
	struct op_rule rule = { .kind = OP_RULE_NONE };
	Dwarf_Frame *frame;

	if (frames && !dwarf_cfi_addrframe(frames, offset, &frame)) {
		rule = op_rule_of_frame(cpu, frame);
		free(frame);
	}
	dwarf_cfi_end(frames);
	elf_end(elf);
	*step = rule.step;
	return rule.kind == OP_RULE_EXACT;
}
