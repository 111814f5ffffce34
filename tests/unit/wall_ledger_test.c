#include "daemon/wall/ledger.h"
#include "libop/base/clock.h"
#include "tests/unit/unit.h"

#define MS OP_MILLISECOND

enum place { NOWHERE, HERE, THERE, PLACE_COUNT };

struct books {
	struct op_wall_payee payee;
	struct op_wall_ledger ledger;
	uint64_t paid[PLACE_COUNT][OP_WALL_IO + 1];
	uint64_t total;
};

static const struct op_frame frames[] = { [HERE].offset = HERE, [THERE].offset = THERE };
static const struct op_wall_stack stacks[] = {
	[HERE] = { &frames[HERE], .depth = 1 }, [THERE] = { &frames[THERE], .depth = 1 }
};

static void pay(struct op_wall_payee *payee, const struct op_wall_stack *stack,
		enum op_wall_state state, uint64_t time, uint64_t until)
{
	struct books *books = (struct books *)payee;

	(void)until;
	books->paid[stack->depth ? stack->frames->offset : NOWHERE][state] += time;
	books->total += time;
}

static void sight(struct books *books, enum place place, bool io, struct op_wall_sleep before)
{
	struct op_wall_note note = { OP_WALL_SIGHTING, before, .uninterruptible = io };

	op_wall_ledger_take(&books->ledger, &note, &stacks[place], 0, &books->payee);
}

static void settle(struct books *books, struct op_wall_sleep sleep, struct op_wall_account account)
{
	struct op_wall_note note = { OP_WALL_ACCOUNT, sleep, .account = account };

	op_wall_ledger_take(&books->ledger, &note, &stacks[NOWHERE], 0, &books->payee);
}

static void close_books(struct books *books)
{
	op_wall_ledger_close(&books->ledger, 0, &books->payee);
}

static struct op_wall_sleep ended(uint64_t time, uint64_t claim)
{
	return (struct op_wall_sleep){ time, .claim = claim, .ended = true };
}

UNIT_TEST(cpu_samples_share_running_and_preempted_time)
{
	struct books books = { .payee.pay = pay };

	op_wall_ledger_add_run(&books.ledger, &stacks[HERE], 30 * MS, 0);
	op_wall_ledger_add_run(&books.ledger, &stacks[THERE], 10 * MS, 0);
	settle(&books, (struct op_wall_sleep){ 0 },
	       (struct op_wall_account){ .running = 20 * MS, .preempted = 60 * MS });
	close_books(&books);
	assert_int_equal(books.paid[HERE][OP_WALL_RUNNING], 15 * MS);
	assert_int_equal(books.paid[HERE][OP_WALL_RUNNABLE], 45 * MS);
	assert_int_equal(books.paid[THERE][OP_WALL_RUNNING], 5 * MS);
	assert_int_equal(books.paid[THERE][OP_WALL_RUNNABLE], 15 * MS);
}

UNIT_TEST(a_cpu_sample_vouches_for_no_more_than_its_worth)
{
	struct books books = { .payee.pay = pay };

	op_wall_ledger_add_run(&books.ledger, &stacks[HERE], MS, 0);
	settle(&books, (struct op_wall_sleep){ 0 }, (struct op_wall_account){ .running = 99 * MS });
	close_books(&books);
	assert_int_equal(books.paid[HERE][OP_WALL_RUNNING], MS);
	assert_int_equal(books.paid[NOWHERE][OP_WALL_RUNNING], 98 * MS);
}

UNIT_TEST(a_long_sleep_keeps_its_stack_across_accounts)
{
	struct books books = { .payee.pay = pay };

	sight(&books, HERE, true, (struct op_wall_sleep){ 0 });
	settle(&books, (struct op_wall_sleep){ .time = 900 * MS }, (struct op_wall_account){ 0 });
	assert_int_equal(books.paid[HERE][OP_WALL_IO], 900 * MS);
	settle(&books, ended(100 * MS, 0), (struct op_wall_account){ .wake_delay = 30 * MS });
	close_books(&books);
	assert_int_equal(books.paid[HERE][OP_WALL_IO], 970 * MS);
	assert_int_equal(books.paid[HERE][OP_WALL_RUNNABLE], 30 * MS);
}

UNIT_TEST(unseen_sleeps_go_to_brief_sleeps_and_to_missed_ones)
{
	struct books books = { .payee.pay = pay };

	sight(&books, HERE, false, (struct op_wall_sleep){ 0 });
	sight(&books, THERE, false, ended(MS, 3 * MS));
	settle(&books, ended(80 * MS, 0),
	       (struct op_wall_account){ .unseen = 8 * MS, .missed = MS });
	close_books(&books);
	assert_int_equal(books.paid[HERE][OP_WALL_SLEEPING], 7 * MS);
	assert_int_equal(books.paid[THERE][OP_WALL_SLEEPING], 80 * MS);
	assert_int_equal(books.paid[NOWHERE][OP_WALL_SLEEPING], 2 * MS);
}

// Often 0, and otherwise of any size up to a second.
static uint64_t any_time(unsigned short seed[3])
{
	return nrand48(seed) % 3 ? (nrand48(seed) % OP_SECOND) >> nrand48(seed) % 24 : 0;
}

UNIT_TEST(any_notes_are_paid_to_the_nanosecond)
{
	unsigned short seed[3] = { 1, 2, 3 };
	struct books books = { .payee.pay = pay };
	uint64_t due = 0;

	for (int step = 0; step < 50000; step++) {
		struct op_wall_sleep sleep = { any_time(seed), .ended = nrand48(seed) % 2 };
		struct op_wall_account account = { any_time(seed), any_time(seed), any_time(seed),
						   any_time(seed), any_time(seed), any_time(seed) };

		sleep.claim = sleep.ended ? any_time(seed) : 0;
		due += sleep.time;
		if (nrand48(seed) % 2)
			op_wall_ledger_add_run(&books.ledger, &stacks[THERE], any_time(seed), 0);
		if (nrand48(seed) % 2) {
			sight(&books, HERE, nrand48(seed) % 2, sleep);
		} else {
			settle(&books, sleep, account);
			due += account.running + account.preempted + account.unseen;
		}
		if (step % 25 == 24) {
			close_books(&books);
			assert_int_equal(books.total, due);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cpu_samples_share_running_and_preempted_time),
		cmocka_unit_test(a_cpu_sample_vouches_for_no_more_than_its_worth),
		cmocka_unit_test(a_long_sleep_keeps_its_stack_across_accounts),
		cmocka_unit_test(unseen_sleeps_go_to_brief_sleeps_and_to_missed_ones),
		cmocka_unit_test(any_notes_are_paid_to_the_nanosecond),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
