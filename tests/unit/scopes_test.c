// Lines and inlining of generated code.
#include "libop/session/scopes.h"

#include "libop/session/code.h"
#include "tests/random.h"
#include "tests/unit/unit.h"

enum { RANGES = 2000, DEPTH = 6 };

static size_t make_chain(uint64_t *random, struct op_scope *chain)
{
	size_t depth = random_below(random, DEPTH + 1);

	for (size_t i = 0; i < depth; i++) {
		chain[i].method = random_below(random, 2);
		chain[i].position = (int32_t)random_below(random, 2) - 1;
	}
	return depth;
}

UNIT_TEST(scopes_round_trip)
{
	op_auto(op_buffer) struct op_buffer out = { 0 };
	struct op_scope_range range = { 0 };
	struct op_scope chain[DEPTH];
	uint64_t random = 1;

	for (uint32_t i = 1; i <= RANGES; i++)
		op_scopes_put(&out, &range, i * i, chain, make_chain(&random, chain));

	struct op_cursor scopes = op_cursor_over(out.data, out.size);
	range = (struct op_scope_range){ 0 };
	random = 1;
	for (uint32_t i = 1; i <= RANGES; i++) {
		assert_true(op_scopes_next(&scopes, &range));
		assert_int_equal(range.start, (i - 1) * (i - 1));
		assert_int_equal(range.end, i * i);
		assert_int_equal(range.depth, make_chain(&random, chain));
		assert_memory_equal(range.chain, chain, range.depth * sizeof(*chain));
	}
	assert_false(op_scopes_next(&scopes, &range));
}

UNIT_TEST(a_position_has_the_line_of_the_nearest_index_before_it)
{
	static const uint8_t lines[] = { 9, 30, 0, 10, 4, 20 };
	struct op_method method = { .lines = { lines, sizeof(lines) } };

	assert_int_equal(op_method_line(&method, -1), 10);
	assert_int_equal(op_method_line(&method, 4), 20);
	assert_int_equal(op_method_line(&method, 8), 20);
	assert_int_equal(op_method_line(&method, 500), 30);
	method.flags = OP_METHOD_POSITIONS_ARE_LINES;
	assert_int_equal(op_method_line(&method, 500), 500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(scopes_round_trip),
		cmocka_unit_test(a_position_has_the_line_of_the_nearest_index_before_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
