#include <unistd.h>

#include "libop/base/clock.h"
#include "libop/jit/jitdump_clock.h"
#include "libop/jit/jitdump_reader.h"
#include "libop/session/scopes.h"
#include "libop/unwind/generated.h"
#include "tests/jitdump_writer.h"
#include "tests/unit/unit.h"

enum { AT = 0x1000, SIZE = 0x50 };

static const uint8_t bytes[SIZE] = { 1, 2, 3 };
static struct dump dump;
static struct op_code_source *source;

static int open_dump(void **state __attribute__((unused)))
{
	dump = (struct dump){ tmpfile(), .time = 5 };
	setbuf(dump.file, NULL);
	source = op_jitdump_open(dup(fileno(dump.file)), "dump");
	return 0;
}

static int close_dump(void **state __attribute__((unused)))
{
	op_code_source_free(source);
	return fclose(dump.file);
}

static struct op_code next_code(void)
{
	struct op_code_event event;
	struct op_code code;

	assert_true(source->type->next(source, &event));
	assert_int_equal(event.type, OP_CODE_LOADED);
	assert_true(source->type->code(source, event.cookie, &code));
	return code;
}

static void assert_dry(void)
{
	assert_false(source->type->next(source, &(struct op_code_event){ 0 }));
}

// Loads code, and compares its ranges, each as "END=FILE:LINE ".
static void assert_lines(const char *name, const char *expected)
{
	dump_load(&dump, name, AT, bytes, SIZE);
	struct op_code code = next_code();
	struct op_cursor scopes = op_cursor_over(code.scopes.data, code.scopes.size);
	op_auto(op_buffer) struct op_buffer text = { 0 };
	struct op_method method;

	for (struct op_scope_range range = { 0 }; op_scopes_next(&scopes, &range);) {
		if (!range.depth)
			continue;
		assert_true(source->type->method(source, code.methods.data[range.chain[0].method],
						 &method));
		op_buffer_printf(&text, "%x=%s:%d ", range.end, method.file,
				 range.chain[0].position);
	}
	assert_string_equal(op_buffer_as_text(&text), expected);
}

UNIT_TEST(big_endian_loads_moves_and_lines)
{
	struct op_code_event event;

	dump.big_endian = true;
	dump_header(&dump, 0, 0);
	dump_lines(&dump, AT, (struct dump_line[]){ { 0, 7, "a" }, { 8, 9, "\xff" } }, 2);
	dump_begin(&dump, 99, (uint64_t[]){ 1 }, 1, 0);
	assert_lines("first", "8=a:7 50=a:9 ");
	dump_load(&dump, "empty", AT, bytes, 0);
	dump_move(&dump, AT, 2 * AT, SIZE);
	assert_true(source->type->next(source, &event));
	assert_int_equal(event.type, OP_CODE_MOVED);
	assert_int_equal(event.address, AT);
	assert_int_equal(event.new_address, 2 * AT);
	assert_int_equal(event.time, 5);
	assert_lines("second", "");
	assert_ok(source->type->damage(source));
}

UNIT_TEST(lines_are_shifted_back_only_on_evidence)
{
	dump_header(&dump, 0, 0);
	dump_lines(&dump, AT, (struct dump_line[]){ { 0x40, 1, "a" }, { 0x48, 2, "a" } }, 2);
	assert_lines("late", "48=a:1 50=a:2 ");
	dump_lines(&dump, AT, (struct dump_line[]){ { 0x40, 1, "a" }, { 0x58, 2, "a" } }, 2);
	assert_lines("shifted", "18=a:1 50=a:2 ");
	dump_lines(&dump, AT + 1, (struct dump_line[]){ { 0, 1, "a" } }, 1);
	assert_lines("another's", "");
}

UNIT_TEST(habits_of_v8)
{
	const struct dump_line lines[] = { { 0x40, 3, "\1\2\3\4\5" }, { 0x48, 4, "/b.js" } };

	dump_header(&dump, DUMP_V8, 0);
	dump_lines(&dump, AT, lines, 2);
	assert_lines("JS:*get x /a.js:2:9", "8=/a.js:3 50=/b.js:4 ");
	dump_lines(&dump, AT, lines, 2);
	assert_lines("JS:^f /a b.js:2:9", "50=/a b.js:2 ");
}

UNIT_TEST(a_dump_may_grow_a_byte_at_a_time)
{
	op_auto_free char *whole = NULL;
	size_t size;
	struct dump memory = { open_memstream(&whole, &size), .time = 5 };

	dump_header(&memory, 0, 0);
	dump_load(&memory, "py::f:a.py", AT, bytes, SIZE);
	fclose(memory.file);
	for (size_t i = 0; i < size; i++) {
		assert_dry();
		if (i > 40)
			assert_error(source->type->damage(source), "cut short after byte 40");
		fputc(whole[i], dump.file);
	}
	struct op_code code = next_code();
	assert_int_equal(code.kind, OP_CODE_TRAMPOLINE);
	assert_memory_equal(code.bytes.data, bytes, SIZE);
	assert_ok(source->type->damage(source));
}

UNIT_TEST(a_dump_may_be_written_anew)
{
	struct op_code_event old;

	dump_header(&dump, 0, 0);
	dump_load(&dump, "old", AT, bytes, SIZE);
	assert_true(source->type->next(source, &old));
	rewind(dump.file);
	dump.time++;
	dump_header(&dump, 0, 0);
	dump_load(&dump, "newer", AT, bytes, SIZE);
	assert_string_equal(next_code().name, "newer");
	assert_false(source->type->code(source, old.cookie, &(struct op_code){ 0 }));
}

UNIT_TEST(damage_is_reported)
{
	dump_header(&dump, 0, 0);
	fwrite(bytes, 1, SIZE, dump.file);
	assert_dry();
	assert_error(source->type->damage(source), "damaged at byte 40");
	rewind(dump.file);
	fprintf(dump.file, "%200s", "text");
	assert_dry();
	assert_error(source->type->damage(source), "not a jitdump");
}

UNIT_TEST(counter_readings_become_times)
{
	uint64_t before = op_now();

	dump.time = op_counter_now();
	uint64_t after = op_now();
	dump_header(&dump, 0, 1);
	dump_load(&dump, "f", AT, bytes, SIZE);
	op_sleep(20 * OP_MILLISECOND);
	assert_in_range(next_code().time, before - OP_MILLISECOND, after + OP_MILLISECOND);
}

UNIT_TEST(unwind_records_in_either_order)
{
	dump_header(&dump, 0, 0);
	for (int index_first = 0; index_first < 2; index_first++) {
		dump_unwinding(&dump, SIZE - 3, 48, index_first);
		dump_load(&dump, "f", AT, bytes, SIZE - 3);
		struct op_code code = next_code();

		for (uint32_t offset = 0; offset < code.size; offset++) {
			struct op_step step =
				op_generated_rule(&op_cpu_x86_64, &code, offset, false).step;

			assert_int_equal(step.sp.reg, op_cpu_x86_64.sp);
			assert_int_equal(step.sp.offsets[0], offset < 4 ? 8 : 48);
		}
	}
	dump_load(&dump, "without", AT, bytes, SIZE);
	assert_int_equal(next_code().layout.size, 0);
}

UNIT_TEST(trampolines_need_no_bytes)
{
	struct op_code code = { .kind = OP_CODE_TRAMPOLINE, .size = 11 };
	static const int32_t frames[][2] = { { 0, 8 }, { 4, 16 }, { 6, 16 }, { 10, 8 } };

	for (size_t i = 0; i < OP_LENGTH(frames); i++)
		assert_int_equal(op_generated_rule(&op_cpu_x86_64, &code, frames[i][0], false)
					 .step.sp.offsets[0],
				 frames[i][1]);
	code.size = 32;
	assert_int_equal(op_generated_rule(&op_cpu_x86_64, &code, 5, true).step.sp.offsets[0], 16);
}

#define DUMP_TEST(name) cmocka_unit_test_setup_teardown(name, open_dump, close_dump)

int main(void)
{
	const struct CMUnitTest tests[] = {
		DUMP_TEST(big_endian_loads_moves_and_lines),
		DUMP_TEST(lines_are_shifted_back_only_on_evidence),
		DUMP_TEST(habits_of_v8),
		DUMP_TEST(a_dump_may_grow_a_byte_at_a_time),
		DUMP_TEST(a_dump_may_be_written_anew),
		DUMP_TEST(damage_is_reported),
		DUMP_TEST(counter_readings_become_times),
		DUMP_TEST(unwind_records_in_either_order),
		cmocka_unit_test(trampolines_need_no_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
