#include <fcntl.h>
#include <sys/mman.h>

#include "libop/base/clock.h"
#include "libop/base/io.h"
#include "libop/jit/code_table.h"
#include "libop/jit/perf_map_reader.h"
#include "tests/random.h"
#include "tests/unit/unit.h"

struct rig {
	int fd;
	struct op_code_source *source;
	struct op_code_table *table;
};

static void touched(void *context, struct op_code_source *source, struct op_code *code)
{
	(void)context, (void)source;
	code->id = 1;
}

static void loaded(void *context, const struct op_code_event *event)
{
	(void)context, (void)event;
}

static struct rig rig_new(void)
{
	static const struct op_code_listener listener = { touched, loaded, NULL };
	struct rig rig = { .fd = memfd_create("map", 0),
			   .table = op_code_table_new(&listener, NULL, OP_LIVE_CODE_LIMIT) };

	// The reader seeks, which must not move the writer.
	op_auto_free char *path = op_format("/proc/self/fd/%d", rig.fd);
	rig.source = op_perf_map_open(open(path, O_RDONLY), "map", 0);
	op_code_table_add_source(rig.table, rig.source, 0);
	return rig;
}

static void rig_cleanup(struct rig *rig)
{
	op_code_table_free(rig->table);
	op_code_source_free(rig->source);
	close(rig->fd);
}

static void append_bytes(struct rig *rig, const void *data, size_t size)
{
	assert_true(op_write_all(rig->fd, data, size));
	op_code_table_refresh(rig->table);
	op_code_table_advance(rig->table, op_now() + OP_SECOND);
}

static void append(struct rig *rig, const char *text)
{
	append_bytes(rig, text, strlen(text));
}

static struct op_code code_at(struct rig *rig, uint64_t address)
{
	const struct op_live_code *live = op_code_table_find(rig->table, address);

	return live ? live->code : (struct op_code){ .name = "" };
}

UNIT_TEST(bad_lines_are_counted)
{
	op_auto(rig) struct rig rig = rig_new();

	append(&rig, "10 8 py::f:a.py\n18 0 empty\n \n"
		     "20 8\n20\n2g 8 a\n-20 8 a\n0x 8 a\n20 100000000 a\n10000000000000020 8 a\n"
		     "ffffffffffffffff 8 a\n");
	append_bytes(&rig, "20 8 a\0b\n", 9);
	append(&rig, "0X2A 1 good\n");
	assert_error(rig.source->type->damage(rig.source), "9 bad lines, the first at byte 29");
	assert_int_equal(code_at(&rig, 0x17).kind, OP_CODE_TRAMPOLINE);
	assert_string_equal(code_at(&rig, 0x20).name, "");
	assert_string_equal(code_at(&rig, 0x2a).name, "good");
	assert_int_equal(code_at(&rig, 0x2a).kind, OP_CODE_METHOD);
}

UNIT_TEST(only_a_different_name_is_uncertain)
{
	op_auto(rig) struct rig rig = rig_new();

	append(&rig, "10 8 a\n10 8 a\n20 8 b\n24 8 c\n24 8 c\n");
	assert_int_equal(code_at(&rig, 0x10).flags, 0);
	assert_string_equal(code_at(&rig, 0x24).name, "c");
	assert_int_equal(code_at(&rig, 0x24).flags, OP_CODE_UNCERTAIN);
}

UNIT_TEST(a_rewritten_file_never_lends_its_names_to_old_lines)
{
	op_auto(rig) struct rig rig = rig_new();

	append(&rig, "10 8 a\n");
	assert_int_equal(lseek(rig.fd, 0, SEEK_SET), 0);
	append(&rig, "20 8 b\n30 8 c\n");
	assert_string_equal(code_at(&rig, 0x10).name, "");
	assert_string_equal(code_at(&rig, 0x20).name, "b");
}

UNIT_TEST(a_hole_is_one_bad_line_and_the_size_is_limited)
{
	op_auto(rig) struct rig rig = rig_new();

	assert_true(lseek(rig.fd, OP_PERF_MAP_SIZE_LIMIT - 8, SEEK_SET) > 0);
	append(&rig, "\n10 8 a\n");
	assert_error(rig.source->type->damage(rig.source), "1 bad line,");
	assert_true(lseek(rig.fd, 0, SEEK_END) > 0);
	append(&rig, "20 8 b\n");
	assert_error(rig.source->type->damage(rig.source), "more than 8 GiB");
	assert_string_equal(code_at(&rig, 0x10).name, "a");
	assert_string_equal(code_at(&rig, 0x20).name, "");
}

UNIT_TEST(it_does_not_matter_where_writes_end)
{
	enum { LINES = 3000, LONG_EVERY = 500 };
	op_auto(rig) struct rig rig = rig_new();
	op_auto(op_buffer) struct op_buffer text = { 0 };
	uint64_t seed = 1;

	for (int i = 1; i <= LINES; i++)
		op_buffer_printf(&text, "%x 10 f%d%*s\n", i * 16, i,
				 i % LONG_EVERY ? (int)(random_next(&seed) % 700) : 150000, "");
	for (size_t at = 0, size; at < text.size; at += size) {
		size_t limit = random_next(&seed) % 50 ? 300 : 100000;

		size = random_next(&seed) % limit;
		size = OP_MIN(size, text.size - at);
		append_bytes(&rig, text.data + at, size);
	}
	for (int i = 1; i <= LINES; i++) {
		op_auto_free char *name = op_format("f%d", i);

		assert_string_equal(code_at(&rig, i * 16UL).name, i % LONG_EVERY ? name : "");
	}
	assert_error(rig.source->type->damage(rig.source), "6 bad lines");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bad_lines_are_counted),
		cmocka_unit_test(only_a_different_name_is_uncertain),
		cmocka_unit_test(a_rewritten_file_never_lends_its_names_to_old_lines),
		cmocka_unit_test(a_hole_is_one_bad_line_and_the_size_is_limited),
		cmocka_unit_test(it_does_not_matter_where_writes_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
