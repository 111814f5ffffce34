// Compares rules that are read in pieces with those that libdw finds in the whole of libc's table.
#include <dlfcn.h>

#include "libop/image/sections.h"
#include "libop/unwind/frame_index.h"
#include "libop/unwind/native.h"
#include "tests/unit/unit.h"

enum { STRIDE = 29 };

static struct op_rule rule_of(Dwarf_Frame *frame)
{
	struct op_rule rule = frame ? op_rule_of_frame(OP_HOST_CPU, frame) : (struct op_rule){ 0 };

	rule.dwarf = NULL;
	return rule;
}

UNIT_TEST(pieces_give_the_rules_of_the_whole)
{
	op_auto(op_elf) struct op_elf *elf = NULL;
	op_auto(op_frame_index) struct op_frame_index index = { 0 };
	size_t exact = 0;
	GElf_Shdr text;
	Dl_info libc;

	assert_true(dladdr(dlsym(RTLD_DEFAULT, "getppid"), &libc));
	assert_ok(op_elf_open(libc.dli_fname, &elf));
	assert_true(op_section_named(elf, ".text", &text));
	assert_true(op_frame_index_open(&index, elf));
	Dwarf_CFI *whole = dwarf_getcfi_elf(op_elf_handle(elf));
	for (uint64_t address = 0; address < text.sh_addr + 2 * text.sh_size; address += STRIDE) {
		op_auto(op_eh_frame) struct op_eh_frame piece = { 0 };
		op_auto_free Dwarf_Frame *expected = NULL;

		op_frame_index_read(&index, OP_HOST_CPU, address, &piece);
		op_auto_free Dwarf_Frame *found = op_eh_frame_find(&piece, address);
		assert_int_equal(!found, dwarf_cfi_addrframe(whole, address, &expected) != 0);
		struct op_rule rules[] = { rule_of(found), rule_of(expected) };
		assert_memory_equal(&rules[0], &rules[1], sizeof(rules[0]));
		exact += rules[0].kind == OP_RULE_EXACT;
	}
	dwarf_cfi_end(whole);
	assert_true(exact > text.sh_size / STRIDE / 2);
}

UNIT_TEST(the_index_needs_no_section_headers)
{
	op_auto(op_buffer) struct op_buffer file = { 0 };
	op_auto(op_elf) struct op_elf *self = NULL;
	op_auto(op_elf) struct op_elf *bare = NULL;
	op_auto(op_frame_index) struct op_frame_index index = { 0 };
	Elf64_Ehdr header;

	assert_ok(op_elf_open("/proc/self/exe", &self));
	assert_non_null(gelf_getehdr(op_elf_handle(self), &header));
	assert_true(op_elf_read_table(self, 0, header.e_shoff, &file));
	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	memcpy(file.data, &header, sizeof(header));
	assert_ok(op_elf_open_memory(op_buffer_bytes(&file), "bare", &bare));
	assert_true(op_frame_index_open(&index, bare));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pieces_give_the_rules_of_the_whole),
		cmocka_unit_test(the_index_needs_no_section_headers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
