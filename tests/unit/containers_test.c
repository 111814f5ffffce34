// Each container against a plain array that does the same job.
#include <fcntl.h>

#include "libop/base/intern.h"
#include "libop/base/map.h"
#include "libop/base/ranges.h"
#include "libop/base/sort.h"
#include "tests/random.h"
#include "tests/unit/unit.h"

enum { KEYS = 3000, SPACE = 20000, STEPS = 60000 };

UNIT_TEST(map_matches_an_array)
{
	op_auto(op_map) struct op_map map = { 0 };
	uint64_t model[KEYS] = { 0 };
	uint64_t random = 1;
	size_t count = 0;

	for (int step = 0; step < STEPS; step++) {
		uint64_t key = random_below(&random, KEYS);
		uint64_t value = random_below(&random, 3);

		count += (value != 0) - (model[key] != 0);
		model[key] = value;
		op_map_put(&map, key << 40, value);
		key = random_below(&random, KEYS);
		assert_int_equal(op_map_get(&map, key << 40), model[key]);
		assert_int_equal(map.count, count);
	}
	op_map_each(slot, &map) {
		assert_int_equal(slot->value, model[slot->key >> 40]);
		count--;
	}
	assert_int_equal(count, 0);
}

UNIT_TEST(intern_gives_dense_ids_and_stable_copies)
{
	op_auto(op_intern) struct op_intern table = { 0 };
	const char *copies[KEYS] = { 0 };
	uint32_t ids[KEYS] = { 0 };
	uint64_t random = 2;
	uint32_t count = 0;

	for (int step = 0; step < STEPS / 4; step++) {
		int key = random_below(&random, KEYS);
		op_auto_free char *text = op_format("%*d", key % 500 ? key % 40 : 100000, key);

		assert_int_equal(op_intern_find(&table, text, strlen(text)), ids[key]);
		const char *copy = op_intern_string(&table, text);
		if (!ids[key]) {
			ids[key] = ++count;
			copies[key] = copy;
		}
		assert_string_equal(copy, text);
		assert_ptr_equal(copy, copies[key]);
		assert_ptr_equal(op_intern_get(&table, ids[key]), copy);
		assert_int_equal((uintptr_t)copy % 8, 0);
	}
	assert_int_equal(op_intern_count(&table), count);
}

// The model holds the value of the range at each address, or 0.
static void change_ranges(struct op_ranges *ranges, uint64_t *model, uint64_t start, uint64_t end,
			  uint64_t value)
{
	bool vacant = true;

	for (uint64_t at = start; at < end; at++)
		vacant &= !model[at];
	const struct op_range *found = op_ranges_overlap(ranges, start, end);
	assert_int_equal(!found, vacant);
	if (found) {
		struct op_range range = *found;

		for (uint64_t at = range.start; at < range.end; at++) {
			assert_int_equal(model[at], range.value);
			model[at] = 0;
		}
		op_ranges_remove(ranges, range.end - 1);
	} else if (value) {
		op_ranges_insert(ranges, (struct op_range){ start, end, value });
		for (uint64_t at = start; at < end; at++)
			model[at] = value;
	}
}

UNIT_TEST(ranges_match_an_array)
{
	op_auto(op_ranges) struct op_ranges ranges = { 0 };
	op_auto_free uint64_t *model = op_alloc(SPACE + 8, sizeof(*model));
	uint64_t random = 3;
	uint64_t previous_end = 0;
	size_t count = 0;

	for (int step = 1; step < STEPS; step++) {
		uint64_t start = random_below(&random, SPACE);

		change_ranges(&ranges, model, start, start + 1 + random_below(&random, 7), step);
	}
	for (uint64_t at = 0; at < SPACE; at++) {
		const struct op_range *range = op_ranges_find(&ranges, at);

		assert_int_equal(range ? range->value : 0, model[at]);
	}
	op_ranges_each(range, &ranges) {
		assert_true(range->start >= previous_end);
		previous_end = range->end;
		count++;
	}
	assert_int_equal(ranges.count, count);
	for (uint64_t at = 0; at < SPACE; at++)
		change_ranges(&ranges, model, at, at + 1, 0);
	assert_null(op_ranges_next(&ranges, 0));
}

UNIT_TEST(vector_can_push_its_own_item_while_growing)
{
	op_auto(op_vector) op_u64_vector vector = { 0 };

	op_vector_push(&vector, 7);
	for (size_t i = 1; i < 100; i++)
		assert_int_equal(op_vector_push(&vector, op_vector_last(&vector) + 1), i);
	op_vector_extend(&vector, 200);
	for (size_t i = 0; i < 200; i++)
		assert_int_equal(vector.items[i], i < 100 ? i + 7 : 0);
}

static int compare_pairs(const void *left, const void *right)
{
	const uint64_t *a = left;
	const uint64_t *b = right;

	return a[0] != b[0] ? OP_COMPARE(a[0], b[0]) : OP_COMPARE(b[1], a[1]);
}

UNIT_TEST(sorting_by_key_agrees_with_qsort)
{
	uint64_t ours[200][2];
	uint64_t theirs[200][2];

	for (size_t count = 0; count < OP_LENGTH(ours); count++) {
		for (size_t i = 0; i < count; i++) {
			ours[i][0] = op_hash_u64(count + i) >> count % 64 << count / 64;
			ours[i][1] = i;
		}
		memcpy(theirs, ours, count * sizeof(*ours));
		op_sort_by_key(ours, count, sizeof(*ours), compare_pairs);
		qsort(theirs, count, sizeof(*theirs), compare_pairs);
		assert_memory_equal(ours, theirs, count * sizeof(*ours));
	}
}

struct counted {
	unsigned frees;
};

static void counted_free(struct counted *counted)
{
	counted->frees++;
}
OP_DEFINE_AUTO(counted)

UNIT_TEST(a_second_cleanup_releases_nothing)
{
	struct counted object = { 0 };
	struct counted *owner = &object;
	int first = open("/dev/null", O_RDONLY);
	int number = first;

	op_descriptor_cleanup(&first);
	op_auto_close int second = open("/dev/null", O_RDONLY);
	assert_int_equal(second, number);
	op_descriptor_cleanup(&first);
	assert_int_not_equal(fcntl(second, F_GETFD), -1);
	counted_cleanup(&owner);
	counted_cleanup(&owner);
	assert_int_equal(object.frees, 1);
}

UNIT_TEST(min_and_max_evaluate_each_argument_once)
{
	int rising = 5;
	int falling = 9;

	assert_int_equal(OP_MIN(rising++, falling--), 5);
	assert_int_equal(OP_MAX(0, OP_MAX(rising++, falling--)), 8);
	assert_int_equal(rising, 7);
	assert_int_equal(falling, 7);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sorting_by_key_agrees_with_qsort),
		cmocka_unit_test(a_second_cleanup_releases_nothing),
		cmocka_unit_test(min_and_max_evaluate_each_argument_once),
		cmocka_unit_test(map_matches_an_array),
		cmocka_unit_test(intern_gives_dense_ids_and_stable_copies),
		cmocka_unit_test(ranges_match_an_array),
		cmocka_unit_test(vector_can_push_its_own_item_while_growing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
