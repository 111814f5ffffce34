#include <dlfcn.h>
#include <malloc.h>
#include <sys/mman.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "libop/base/file.h"
#include "libop/base/io.h"
#include "libop/image/dwarf.h"
#include "libop/image/loaded.h"
#include "libop/image/namer.h"
#include "libop/session/names.h"

static Dl_info libc_function(const char *name)
{
	void *libc = dlopen("libc.so.6", RTLD_NOW);
	Dl_info info;

	assert_true(dladdr(dlsym(libc, name), &info));
	dlclose(libc);
	return info;
}

static uint64_t offset_of(const struct op_elf *elf, const char *name)
{
	Dl_info info = libc_function(name);
	uint64_t offset;

	assert_true(op_elf_address_to_offset(elf, (char *)info.dli_saddr - (char *)info.dli_fbase,
					     &offset));
	return offset;
}

// Names an offset of image 1, and expects one new symbol or, for NULL, none.
static void check(struct op_namer *namer, uint64_t offset, const char *name, bool segments)
{
	op_auto(op_buffer) struct op_buffer records = { 0 };
	size_t counts[OP_RECORD_PLACE + 1] = { 0 };
	struct op_symbol_info symbol;

	assert_null(op_namer_name(namer, 1, &offset, 1, &records));
	struct op_cursor cursor = op_cursor_over(records.data, records.size);
	for (struct op_record record; op_record_next(&cursor, &record);) {
		counts[record.type]++;
		if (record.type == OP_RECORD_SYMBOL && name) {
			assert_true(op_symbol_info_get(record.fields, &symbol));
			assert_string_equal(symbol.name, name);
			assert_in_range(offset, symbol.offset, symbol.offset + symbol.size - 1);
		}
	}
	assert_int_equal(counts[OP_RECORD_SYMBOL], name != NULL);
	assert_int_equal(counts[OP_RECORD_SEGMENT] > 0, segments);
}

static void each_symbol_once_a_slice(void **state)
{
	op_auto(op_namer) struct op_namer *namer = op_namer_new();
	struct op_elf *elf;

	(void)state;
	assert_null(op_elf_open(libc_function("free").dli_fname, &elf));
	op_namer_add_elf(namer, 1, elf);
	check(namer, offset_of(elf, "free"), "free", true);
	op_namer_drop_caches(namer);
	op_namer_drop_caches(namer);
	check(namer, offset_of(elf, "free") + 1, NULL, false);
	check(namer, offset_of(elf, "read"), "read", false);
	op_namer_restart(namer);
	check(namer, offset_of(elf, "free"), "free", true);
	op_namer_forget(namer, 1);
	check(namer, 0, NULL, false);
}

// Names this function in an image of our own program.
static bool gets_a_place(struct op_namer *namer, uint32_t image, const struct op_elf *self)
{
	op_auto(op_buffer) struct op_buffer records = { 0 };
	bool found = false;
	uint64_t offset;
	Dl_info info;

	assert_true(dladdr(gets_a_place, &info));
	assert_true(op_elf_address_to_offset(self, (char *)gets_a_place - (char *)info.dli_fbase,
					     &offset));
	assert_null(op_namer_name(namer, image, &offset, 1, &records));
	struct op_cursor cursor = op_cursor_over(records.data, records.size);
	for (struct op_record record; op_record_next(&cursor, &record);)
		found |= record.type == OP_RECORD_PLACE;
	return found;
}

static size_t allocated(void)
{
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

static void dwarf_stays_within_its_limit(void **state)
{
	enum { IMAGES = 40 };
	op_auto(op_namer) struct op_namer *namer = op_namer_new();
	op_auto(op_elf) struct op_elf *self = NULL;
	op_auto(op_dwarf) struct op_dwarf *dwarf = NULL;

	(void)state;
	assert_null(op_elf_open("/proc/self/exe", &self));
	assert_null(op_dwarf_open(self, UINT64_MAX, &dwarf));
	if (!dwarf) {
		print_message("this program was built without -g\n");
		skip();
	}
	uint64_t size = op_dwarf_size(dwarf);
	for (uint32_t image = 0; image <= IMAGES; image++) {
		struct op_elf *elf;

		assert_null(op_elf_open("/proc/self/exe", &elf));
		op_namer_add_elf(namer, image + 1, elf);
	}
	size_t before = allocated();
	op_namer_limit_dwarf(namer, 2 * size);
	for (uint32_t turn = 0; turn < 2 * IMAGES; turn++)
		assert_true(gets_a_place(namer, 1 + turn % IMAGES, self));
	assert_true(allocated() < before + IMAGES / 2 * size);
	op_namer_limit_dwarf(namer, size - 1);
	assert_false(gets_a_place(namer, IMAGES + 1, self));
}

static void changed_file_gives_no_names(void **state)
{
	op_auto(op_namer) struct op_namer *namer = op_namer_new();
	op_auto(op_buffer) struct op_buffer bytes = { 0 };
	op_auto(op_buffer) struct op_buffer records = { 0 };
	int fd = memfd_create("copy", 0);
	struct op_elf *elf;

	(void)state;
	assert_null(op_read_file(AT_FDCWD, libc_function("free").dli_fname, 1 << 30, &bytes));
	assert_true(op_write_all(fd, bytes.data, bytes.size));
	assert_null(op_elf_open_fd(fd, "copy", &elf));
	op_namer_add_elf(namer, 1, elf);
	uint64_t offset = offset_of(elf, "free");
	assert_int_equal(ftruncate(fd, bytes.size - 1), 0);
	op_auto(op_error) struct op_error *error = op_namer_name(namer, 1, &offset, 1, &records);
	assert_non_null(error);
	assert_int_equal(records.size, 0);
	check(namer, offset, NULL, false);
}

static void recorded_image_must_match(void **state)
{
	op_auto(op_elf) struct op_elf *elf = NULL;
	struct op_image_info image = { .path = libc_function("free").dli_fname };
	struct op_elf *again;

	(void)state;
	assert_null(op_elf_open(image.path, &elf));
	op_elf_identify(elf, &image);
	image.inode++;
	assert_null(op_elf_open_recorded(&image, NULL, &again));
	op_elf_free(again);
	image.build_id.size = 0;
	op_auto(op_error) struct op_error *error = op_elf_open_recorded(&image, NULL, &again);
	assert_non_null(error);
	image.inode--;
	assert_null(op_elf_open_recorded(&image, "/", &again));
	op_elf_free(again);
}

static bool read_memory(void *fd, uint64_t address, void *data, size_t size)
{
	return op_read_at(*(int *)fd, data, size, address) == (ssize_t)size;
}

static void library_is_named_from_memory(void **state)
{
	op_auto(op_namer) struct op_namer *namer = op_namer_new();
	op_auto(op_elf) struct op_elf *file = NULL;
	op_auto_close int fd = open("/proc/self/mem", O_RDONLY);
	Dl_info libc = libc_function("free");
	struct op_elf *elf;

	(void)state;
	assert_null(op_elf_open(libc.dli_fname, &file));
	assert_null(op_elf_open_loaded((struct op_memory_reader){ read_memory, &fd },
				       (uintptr_t)libc.dli_fbase, "libc", &elf));
	assert_true(op_elf_has_build_id(elf, op_elf_build_id(file)));
	op_namer_add_elf(namer, 1, elf);
	check(namer, offset_of(file, "getenv") + 1, "getenv", true);
}

static void vdso_is_named(void **state)
{
	op_auto(op_namer) struct op_namer *namer = op_namer_new();
	const char *name = "__vdso_clock_gettime";
	struct op_elf *elf;
	uint64_t address;

	(void)state;
	assert_null(op_elf_open_vdso(&elf));
	op_namer_add_elf(namer, 1, elf);
	if (!op_elf_find_export(elf, name, &address)) {
		name = "__kernel_clock_gettime";
		assert_true(op_elf_find_export(elf, name, &address));
	}
	check(namer, address, name, true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_symbol_once_a_slice),
		cmocka_unit_test(dwarf_stays_within_its_limit),
		cmocka_unit_test(changed_file_gives_no_names),
		cmocka_unit_test(recorded_image_must_match),
		cmocka_unit_test(library_is_named_from_memory),
		cmocka_unit_test(vdso_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
