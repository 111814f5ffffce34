#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "libop/base/chunk_writer.h"
#include "libop/base/file.h"
#include "libop/session/code_file.h"
#include "libop/session/info.h"
#include "libop/session/layout.h"
#include "pp/jitconv/convert.h"
#include "tests/synthetic_code.h"

#define assert_ok(call)                                         \
	do {                                                    \
		struct op_error *error_ = (call);               \
		if (error_)                                     \
			fail_msg("error: %s", error_->message); \
	} while (0)

static const struct op_process_id process = { .tgid = 7, .start = 9 };
static char *slice;
static int dir;
static char *code_name;
static char *object_name;
static struct op_buffer records;
static int warnings;
static int writes;

static void flush(const char *name, enum op_file_kind kind)
{
	op_auto(op_chunk_writer) struct op_chunk_writer writer = { 0 };

	assert_ok(op_chunk_writer_append(&writer, dir, name, kind, &records));
}

static int set_up(void **state)
{
	(void)state;
	slice = op_strdup("/tmp/jitconv-XXXXXX");
	assert_non_null(mkdtemp(slice));
	assert_ok(op_open_directory(AT_FDCWD, slice, &dir));
	code_name = op_process_file_name(&process, OP_CODE_SUFFIX);
	object_name = op_process_file_name(&process, OP_JIT_OBJECT_SUFFIX);
	warnings = writes = 0;
	op_property_put(&records, OP_PROPERTY_ARCH, "aarch64");
	flush(OP_INFO_FILE, OP_FILE_INFO);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	assert_ok(op_remove_tree(AT_FDCWD, slice));
	close(dir);
	free(slice);
	free(code_name);
	free(object_name);
	op_buffer_cleanup(&records);
	return 0;
}

static void count_warning(struct op_error *warning)
{
	warnings++;
	op_error_free(warning);
}

static void count_write(const char *path, bool written)
{
	(void)path;
	writes += written;
}

static void convert(void)
{
	assert_ok(
		op_jo_convert_slice(slice, &(struct op_jo_observer){ count_warning, count_write }));
}

static struct op_jo *open_object(void)
{
	op_auto(op_error) struct op_error *warning = NULL;
	struct op_jo *object = NULL;

	if (records.size)
		flush(code_name, OP_FILE_CODE);
	assert_ok(op_jo_open_process(slice, &process, &object, &warning));
	return object;
}

static void add_bare(uint64_t id, uint64_t time, uint64_t address, uint32_t size, uint32_t flags)
{
	op_code_put(&records, &(struct op_code){ .id = id,
						 .time = time,
						 .address = address,
						 .size = size,
						 .flags = flags,
						 .name = "bare" });
}

static uint64_t id_at(const struct op_jo *object, uint64_t address, uint64_t time)
{
	const struct op_jo_entry *entry = op_jo_find_address(object, address, time);

	return entry ? entry->id : 0;
}

static void keeps_names_and_bytes(void **state)
{
	op_auto(op_buffer) struct op_buffer code = { 0 };
	uint64_t random = 1;

	(void)state;
	add_bare(1, 5, 0x100, UINT32_MAX, 0);
	synthetic_code(&records, (struct op_code){ .id = 2, .address = 0x90, .tier = 4 },
		       &(struct synthetic_shape){ 3, 2, 1, 1 }, &random);
	synthetic_code(&records, (struct op_code){ .id = 3, .address = 0x10 },
		       &(struct synthetic_shape){ 5, 2, 1, 1 }, &random);

	op_auto(op_jo) struct op_jo *object = open_object();
	const struct op_jo_entry *entry = op_jo_find_id(object, 2);
	op_auto(op_error) struct op_error *error =
		op_jo_read_code(object, op_jo_find_id(object, 1), &code);

	assert_non_null(error);
	assert_string_equal(op_jo_name(object, op_jo_find_id(object, 1)), "bare");
	assert_int_equal(op_jo_machine(object), EM_AARCH64);
	assert_string_equal(op_jo_name(object, entry), "Lpkg/Code;c2()V");
	assert_int_equal(entry->tier, 4);
	assert_int_equal(entry->offset, 8);
	assert_ok(op_jo_read_code(object, entry, &code));
	assert_string_equal(op_buffer_as_text(&code), "\2\2\2");
	assert_null(op_jo_find_id(object, 4));
}

static void containers_outlive_their_pieces(void **state)
{
	(void)state;
	add_bare(1, 10, 0x1000, 0x100, OP_CODE_CONTAINER | OP_CODE_REPLAYED);
	add_bare(2, 9, 0x1010, 0x10, 0);
	add_bare(3, 12, 0x1040, 0x10, 0);
	add_bare(4, 20, 0x10f0, 0x20, 0);

	op_auto(op_jo) struct op_jo *object = open_object();

	assert_int_equal(id_at(object, 0x1010, 15), 2);
	assert_int_equal(id_at(object, 0x1040, 11), 1);
	assert_int_equal(id_at(object, 0x1040, 12), 3);
	assert_int_equal(id_at(object, 0x1080, 1), 1);
	assert_int_equal(id_at(object, 0x1080, 19), 1);
	assert_int_equal(id_at(object, 0x1080, 20), 0);
	assert_int_equal(id_at(object, 0x1100, 19), 0);
}

enum { LOADS = 300, SPACE = 2000 };

// Replays the loads on a map of every byte, and asks the object about each byte after each load.
static void follows_address_reuse_in_any_order(void **state)
{
	struct op_code loads[LOADS + 1];
	uint64_t owners[SPACE + 100] = { 0 };
	uint64_t random = 2;

	(void)state;
	for (uint64_t i = 0; i < LOADS; i++) {
		uint64_t time = i * 7 % LOADS + 1;
		struct op_code *load = &loads[time];

		*load = (struct op_code){ .id = i + 1, .address = random_below(&random, SPACE) };
		load->size = 1 + random_below(&random, 99);
		add_bare(load->id, time, load->address, load->size, 0);
	}

	op_auto(op_jo) struct op_jo *object = open_object();

	for (uint64_t time = 1; time <= LOADS; time++) {
		const struct op_code *load = &loads[time];

		for (uint64_t at = load->address; at < load->address + load->size; at++) {
			const struct op_code *old = owners[at] ? &loads[owners[at]] : NULL;

			if (old)
				memset(owners + old->address, 0, old->size * sizeof(*owners));
			owners[at] = time;
		}
		for (uint64_t at = 0; at < OP_LENGTH(owners); at++)
			assert_int_equal(id_at(object, at, time),
					 owners[at] ? loads[owners[at]].id : 0);
	}
}

static bool enter_child_at(Dwarf_Die *die, uint64_t address)
{
	Dwarf_Die child;

	for (int end = dwarf_child(die, &child); !end; end = dwarf_siblingof(&child, &child)) {
		if (dwarf_haspc(&child, address) == 1) {
			*die = child;
			return true;
		}
	}
	return false;
}

static void check_chain(Dwarf_Die unit, uint64_t address, const op_method_list *methods,
			const struct op_scope_range *range)
{
	Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
	const struct op_method *method = NULL;
	uint32_t expected = 0;
	Dwarf_Attribute attribute;
	Dwarf_Word call_line = 0;
	Dwarf_Die die = unit;
	Dwarf_Files *files;
	Dwarf_Word file = 0;
	int line = 0;

	assert_int_equal(dwarf_getsrcfiles(&unit, &files, NULL), 0);
	for (uint32_t i = 0; i < range->depth; i++) {
		const struct op_method *caller = method;

		method = methods->items[range->chain[i].method];
		assert_true(enter_child_at(&die, address));
		if (caller) {
			assert_string_equal(dwarf_diename(&die), method->name);
			dwarf_formudata(dwarf_attr(&die, DW_AT_call_line, &attribute), &call_line);
			dwarf_formudata(dwarf_attr(&die, DW_AT_call_file, &attribute), &file);
			assert_int_equal(call_line, expected);
			assert_string_equal(dwarf_filesrc(files, file, NULL, NULL), caller->file);
		}
		expected = synthetic_line(method->id, range->chain[i].position);
	}
	assert_false(enter_child_at(&die, address));
	dwarf_lineno(row, &line);
	assert_int_equal(line, expected);
	assert_string_equal(dwarf_linesrc(row, NULL, NULL), method ? method->file : "");
}

static void libdw_reads_every_chain(void **state)
{
	const struct synthetic_shape shape = { 900, 60, 5, 70 };
	op_auto(op_code_file) struct op_code_file file = { 0 };
	op_auto(op_vector) op_method_list methods = { 0 };
	uint64_t random = 3;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	(void)state;
	for (unsigned id = 1; id <= shape.method_count; id++)
		synthetic_method(&records, id);
	for (uint64_t id = 1; id <= 40; id++)
		synthetic_code(&records, (struct op_code){ .id = id, .address = (99 - id) << 12 },
			       &shape, &random);

	op_auto(op_jo) struct op_jo *object = open_object();
	Dwarf *dwarf = dwarf_begin(op_jo_descriptor(object), DWARF_C_READ);

	assert_ok(op_code_file_read(&file, dir, code_name));
	assert_int_equal(op_jo_table(object)->count, 40);
	op_vector_each(entry, op_jo_table(object)) {
		const struct op_code *code = op_code_file_code(&file, entry->id);
		struct op_cursor scopes = op_cursor_over(code->scopes.data, code->scopes.size);
		uint64_t base = OP_JO_BLOCK_ADDRESS + entry->offset;
		struct op_scope_range range = { 0 };

		assert_int_equal(dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL), 0);
		op_code_file_methods_of(&file, code, &methods);
		while (op_scopes_next(&scopes, &range)) {
			check_chain(die, base + range.start, &methods, &range);
			check_chain(die, base + range.end - 1, &methods, &range);
		}
	}
	dwarf_end(dwarf);
}

static void converts_only_what_has_grown(void **state)
{
	(void)state;
	add_bare(1, 1, 0x10, 1, 0);
	op_jo_free(open_object());
	assert_int_equal(faccessat(dir, object_name, F_OK, 0), -1);
	convert();
	convert();
	assert_int_equal(writes, 1);
	add_bare(2, 2, 0x20, 1, 0);

	op_auto(op_jo) struct op_jo *object = open_object();

	assert_non_null(op_jo_find_id(object, 2));
	convert();
	assert_int_equal(writes, 2);
	assert_int_equal(warnings, 0);
}

static void cut_last_byte(const char *name)
{
	op_auto_close int fd = openat(dir, name, O_WRONLY);

	assert_int_equal(ftruncate(fd, lseek(fd, 0, SEEK_END) - 1), 0);
}

static void survives_damage(void **state)
{
	(void)state;
	add_bare(1, 1, 0x10, 1, 0);
	flush(code_name, OP_FILE_CODE);
	add_bare(2, 2, 0x20, 1, 0);
	flush(code_name, OP_FILE_CODE);
	convert();
	cut_last_byte(object_name);
	convert();
	assert_int_equal(writes, 2);
	cut_last_byte(code_name);
	convert();
	assert_int_equal(warnings, 1);

	op_auto(op_jo) struct op_jo *object = open_object();

	assert_non_null(op_jo_find_id(object, 1));
	assert_null(op_jo_find_id(object, 2));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(keeps_names_and_bytes),
		TEST(containers_outlive_their_pieces),
		TEST(follows_address_reuse_in_any_order),
		TEST(libdw_reads_every_chain),
		TEST(converts_only_what_has_grown),
		TEST(survives_damage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
