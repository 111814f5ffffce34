#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "libop/base/file.h"
#include "libop/image/elf.h"
#include "libop/image/kernel.h"

static const char listing[] = "0000000000000000 A fixed_percpu_data\n"
			      "ffffffff81000000 T startup\n"
			      "ffffffff81000000 T _stext\n"
			      "ffffffff81000100 t second\n"
			      "ffffffff81000200 T _etext\n"
			      "ffffffff82000000 D variable\n"
			      "ffffffffc0001080 t ext4_last\t[ext4]\n"
			      "ffffffffc0001000 t ext4_first\t[ext4]\n"
			      "ffffffffc0100000 t bpf_prog_old\t[bpf]\n";

static void put(const char *root, const char *name, const char *text)
{
	op_auto_free char *path = op_format("%s/proc/%s", root, name);

	assert_null(op_replace_file(AT_FDCWD, path, 0644,
				    (struct op_bytes){ (const uint8_t *)text, strlen(text) }));
}

static int make_root(void **root)
{
	*root = mkdtemp(op_strdup("/tmp/kernel_test.XXXXXX"));
	op_auto_free char *path = op_format("%s/proc/sys/kernel", (char *)*root);
	assert_null(op_make_directories(path, 0755));
	put(*root, "kallsyms", listing);
	return 0;
}

static int remove_root(void **root)
{
	assert_null(op_remove_tree(AT_FDCWD, *root));
	free(*root);
	return 0;
}

static void check(struct op_kernel *kernel, uint64_t address, const char *name, uint64_t size)
{
	struct op_kernel_symbol symbol;

	assert_true(op_kernel_find(kernel, address, &symbol));
	assert_string_equal(symbol.name, name);
	assert_int_equal(symbol.size, size);
}

static void core_and_modules(void **root)
{
	op_auto(op_kernel) struct op_kernel *kernel = NULL;
	struct op_kernel_symbol symbol;

	assert_null(op_kernel_open(*root, &kernel));
	check(kernel, 0xffffffff810000ff, "startup", 0x100);
	op_kernel_drop_caches(kernel);
	check(kernel, 0xffffffff81000100, "second", 0x100);
	check(kernel, 0xffffffffc0001001, "ext4_first", 0x80);
	assert_null(op_kernel_module_at(kernel, 0xffffffff81000100));
	assert_string_equal(op_kernel_module_at(kernel, 0xffffffffc0001090), "ext4");
	assert_string_equal(op_kernel_module_at(kernel, 0xffffffffc0100000), "bpf");
	assert_false(op_kernel_find(kernel, 0xffffffff81000200, &symbol));
	assert_false(op_kernel_find(kernel, 0xffffffffc0002000, &symbol));
}

static void modules_have_build_ids(void **root)
{
	static const uint8_t note[] = { 4, 0, 0,   0,	4,   0, 0, 0, 3, 0,
					0, 0, 'G', 'N', 'U', 0, 9, 8, 7, 6 };
	op_auto(op_kernel) struct op_kernel *kernel = NULL;
	op_auto_free char *notes = op_format("%s/sys/module/ext4/notes", (char *)*root);
	op_auto_free char *path = op_format("%s/.note.gnu.build-id", notes);

	assert_null(op_make_directories(notes, 0755));
	assert_null(op_replace_file(AT_FDCWD, path, 0644, (struct op_bytes){ note, sizeof(note) }));
	assert_null(op_kernel_open(*root, &kernel));
	struct op_bytes id = op_kernel_module_build_id(kernel, "ext4");
	assert_int_equal(id.size, 4);
	assert_memory_equal(id.data, note + 16, 4);
	free((void *)id.data);
	id = op_kernel_module_build_id(kernel, "bpf");
	assert_int_equal(id.size, 0);
	free((void *)id.data);
}

static void symbols_come_and_go(void **root)
{
	op_auto(op_kernel) struct op_kernel *kernel = NULL;

	assert_null(op_kernel_open(*root, &kernel));
	op_kernel_add_symbol(kernel, 0xffffffffc0100040, 0x20, "bpf_prog_a", "bpf");
	check(kernel, 0xffffffffc0100000, "bpf_prog_old", 0x40);
	op_kernel_remove_symbol(kernel, 0xffffffffc0100040);
	assert_null(op_kernel_module_at(kernel, 0xffffffffc0100041));
	check(kernel, 0xffffffffc0100041, "bpf_prog_a", 0x20);
	op_kernel_add_symbol(kernel, 0xffffffffc0100040, 0x30, "bpf_prog_b", "bpf");
	check(kernel, 0xffffffffc0100041, "bpf_prog_b", 0x30);
}

static void hidden_addresses_name_the_settings(void **root)
{
	struct op_kernel *kernel;

	put(*root, "kallsyms", "0000000000000000 T _stext\n");
	put(*root, "sys/kernel/kptr_restrict", "1\n");
	put(*root, "sys/kernel/perf_event_paranoid", "2\n");
	op_auto(op_error) struct op_error *error = op_kernel_open(*root, &kernel);
	assert_non_null(error);
	assert_non_null(strstr(error->message, "kptr_restrict is 1, "));
	assert_non_null(strstr(error->message, "perf_event_paranoid is 2)"));
}

// With this, the test program passes for a kernel.
const char _stext[1] = "";

static void vmlinux_is_shifted_or_refused(void **state)
{
	op_auto(op_elf) struct op_elf *elf = NULL;
	struct op_image_info image = { .start = (uintptr_t)_stext };
	uint64_t shift;

	(void)state;
	assert_null(op_vmlinux_open("/proc/self/exe", &image, &elf, &shift));
	assert_string_equal(op_elf_section_name(elf, (uintptr_t)check - shift), ".text");
	image.build_id = (struct op_bytes){ (const uint8_t *)"other", 5 };
	op_auto(op_error) struct op_error *error =
		op_vmlinux_open("/proc/self/exe", &image, &elf, &shift);
	assert_non_null(error);
	assert_non_null(strstr(error->message, "build-id"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(core_and_modules, make_root, remove_root),
		cmocka_unit_test_setup_teardown(modules_have_build_ids, make_root, remove_root),
		cmocka_unit_test_setup_teardown(symbols_come_and_go, make_root, remove_root),
		cmocka_unit_test_setup_teardown(hidden_addresses_name_the_settings, make_root,
						remove_root),
		cmocka_unit_test(vmlinux_is_shifted_or_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
