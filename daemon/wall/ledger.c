#include "daemon/wall/ledger.h"

#include "libop/base/clock.h"

// Each waking waits for a CPU about as long, however long the sleep was.
#define USUAL_WAKE_DELAY (4 * OP_MILLISECOND)
#define LONGEST_DEBT OP_SECOND
#define LONGEST_RUNNING_DEBT (30 * OP_MILLISECOND)

enum {
	FRAME_LIMIT = 1 << 20,
	CLAIM_STRETCH = 4, // claims are right on average, so a few may have to take more
	DEBT_IN_SPACINGS = 10,
};

struct op_wall_entry {
	struct op_wall_stack stack;
	enum op_wall_state state;
	struct op_wall_sleep sleep; // of a CPU sample, `claim` is its worth
	uint64_t wake_delay;
};

static const struct op_wall_stack no_stack;

// Hands out an amount in proportion to weights whose sum is known, and loses nothing to rounding.
struct portions {
	uint64_t amount;
	uint64_t weight;
};

static uint64_t portion(struct portions *left, uint64_t weight)
{
	uint64_t part = weight ? (unsigned __int128)left->amount * weight / left->weight : 0;

	left->amount -= part;
	left->weight -= weight;
	return part;
}

static uint64_t withdraw(uint64_t *from, uint64_t most)
{
	uint64_t taken = OP_MIN(*from, most);

	*from -= taken;
	return taken;
}

static uint64_t withdraw_excess(uint64_t *from, uint64_t kept)
{
	return withdraw(from, *from - OP_MIN(*from, kept));
}

static struct op_wall_entry new_entry(struct op_wall_ledger *ledger,
				      const struct op_wall_stack *stack, enum op_wall_state state,
				      uint64_t now)
{
	struct op_wall_entry entry = { .state = state, .sleep.until = now };

	if (stack->depth && ledger->frame_count < FRAME_LIMIT) {
		entry.stack = *stack;
		entry.stack.frames =
			op_memdup(stack->frames, stack->depth * sizeof(*stack->frames));
		ledger->frame_count += stack->depth;
	}
	return entry;
}

static void forget(struct op_wall_ledger *ledger, const struct op_wall_entry *entry)
{
	ledger->frame_count -= entry->stack.depth;
	free((void *)entry->stack.frames);
}

void op_wall_ledger_add_run(struct op_wall_ledger *ledger, const struct op_wall_stack *stack,
			    uint64_t worth, uint64_t now)
{
	if (ledger->frame_count >= FRAME_LIMIT)
		return;
	op_vector_push(&ledger->runs, new_entry(ledger, stack, OP_WALL_RUNNING, now));
	op_vector_last(&ledger->runs).sleep.claim = worth;
}

static void add_sleep(struct op_wall_ledger *ledger, const struct op_wall_sleep *more)
{
	if (!more->time && !more->ended)
		return;
	if (!ledger->sleeps.count || op_vector_last(&ledger->sleeps).sleep.ended)
		op_vector_push(&ledger->sleeps, new_entry(ledger, &no_stack, OP_WALL_SLEEPING, 0));
	struct op_wall_sleep *sleep = &op_vector_last(&ledger->sleeps).sleep;
	uint64_t before = sleep->time;

	*sleep = *more;
	sleep->time += before;
}

// A preempted thread waits wherever it was running, so the CPU samples stand for both states.
static void pay_runs(struct op_wall_ledger *ledger, uint64_t now, struct op_wall_payee *payee)
{
	uint64_t *owed = ledger->owed;
	uint64_t worth = 0;

	op_vector_each(run, &ledger->runs)
		worth += run->sleep.claim;
	struct portions running = { withdraw(&owed[OP_WALL_RUNNING], worth), worth };
	uint64_t unsampled = withdraw_excess(&owed[OP_WALL_RUNNING], LONGEST_RUNNING_DEBT);
	struct portions runnable = { 0, worth };

	if (running.amount)
		runnable.amount = withdraw(&owed[OP_WALL_RUNNABLE],
					   portion(&(struct portions){ owed[OP_WALL_RUNNABLE],
								       running.amount + unsampled },
						   running.amount));
	op_vector_each(run, &ledger->runs) {
		payee->pay(payee, &run->stack, OP_WALL_RUNNABLE,
			   portion(&runnable, run->sleep.claim), run->sleep.until);
		payee->pay(payee, &run->stack, OP_WALL_RUNNING, portion(&running, run->sleep.claim),
			   run->sleep.until);
		forget(ledger, run);
	}
	op_vector_cleanup(&ledger->runs);
	payee->pay(payee, &no_stack, OP_WALL_RUNNING, unsampled, now);
	payee->pay(payee, &no_stack, OP_WALL_RUNNABLE,
		   withdraw_excess(&owed[OP_WALL_RUNNABLE], unsampled ? 0 : LONGEST_DEBT), now);
}

static uint64_t exposure(const struct op_wall_entry *entry, uint64_t most)
{
	return entry->sleep.ended ? OP_MIN(entry->sleep.time, most) : 0;
}

// Moves time from the sleeps that have ended, at most `most` from each, and gives what is left.
static uint64_t move_wake_delay(struct op_wall_ledger *ledger, uint64_t delay, uint64_t *unseen,
				uint64_t most)
{
	struct portions left = { .weight = *unseen };

	op_vector_each(entry, &ledger->sleeps)
		left.weight += exposure(entry, most);
	left.amount = withdraw(&delay, left.weight);
	op_vector_each(entry, &ledger->sleeps)
		entry->wake_delay +=
			withdraw(&entry->sleep.time, portion(&left, exposure(entry, most)));
	ledger->owed_wake_delay += withdraw(unseen, left.amount);
	return delay;
}

static void share_unseen(struct op_wall_ledger *ledger)
{
	uint64_t *asleep = &ledger->owed[OP_WALL_SLEEPING];
	struct portions owed = { .weight = *asleep + ledger->owed_wake_delay };
	uint64_t claims = 0;

	op_vector_each(entry, &ledger->sleeps)
		claims += entry->sleep.claim;
	owed.amount = OP_MIN(owed.weight, CLAIM_STRETCH * claims);
	struct portions sleeping = { withdraw(asleep, portion(&owed, *asleep)), claims };
	struct portions delay = { withdraw(&ledger->owed_wake_delay, owed.amount), claims };

	op_vector_each(entry, &ledger->sleeps) {
		entry->sleep.time += portion(&sleeping, entry->sleep.claim);
		entry->wake_delay += portion(&delay, entry->sleep.claim);
	}
}

static void pay_sleeps(struct op_wall_ledger *ledger, struct op_wall_payee *payee)
{
	size_t kept = 0;

	op_vector_each(entry, &ledger->sleeps) {
		struct op_wall_sleep *sleep = &entry->sleep;

		payee->pay(payee, &entry->stack, entry->state, sleep->time,
			   sleep->until - OP_MIN(sleep->until, entry->wake_delay));
		payee->pay(payee, &entry->stack, OP_WALL_RUNNABLE, entry->wake_delay, sleep->until);
		sleep->time = 0;
		if (entry == &op_vector_last(&ledger->sleeps) && !sleep->ended)
			ledger->sleeps.items[kept++] = *entry;
		else
			forget(ledger, entry);
	}
	ledger->sleeps.count = kept;
}

static void pay_unseen(struct op_wall_ledger *ledger, uint64_t kept, uint64_t now,
		       struct op_wall_payee *payee)
{
	payee->pay(payee, &no_stack, OP_WALL_SLEEPING,
		   withdraw_excess(&ledger->owed[OP_WALL_SLEEPING], kept), now);
	payee->pay(payee, &no_stack, OP_WALL_RUNNABLE,
		   withdraw_excess(&ledger->owed_wake_delay, kept), now);
}

// The missed sleeps go first, since the last entry may be a sleep that goes on.
static void add_missed(struct op_wall_ledger *ledger, uint64_t claim, uint64_t now)
{
	struct op_wall_entry missed = { .state = OP_WALL_SLEEPING,
					.sleep = { .until = now, .claim = claim, .ended = true } };
	size_t before = op_vector_push(&ledger->sleeps, missed);

	memmove(ledger->sleeps.items + 1, ledger->sleeps.items, before * sizeof(missed));
	ledger->sleeps.items[0] = missed;
}

static void settle(struct op_wall_ledger *ledger, const struct op_wall_account *account,
		   uint64_t now, struct op_wall_payee *payee)
{
	uint64_t unseen = account->unseen;
	uint64_t delay = move_wake_delay(ledger, account->wake_delay, &unseen, USUAL_WAKE_DELAY);

	move_wake_delay(ledger, delay, &unseen, UINT64_MAX);
	ledger->owed[OP_WALL_RUNNING] += account->running;
	ledger->owed[OP_WALL_RUNNABLE] += account->preempted;
	ledger->owed[OP_WALL_SLEEPING] += unseen;
	if (account->missed)
		add_missed(ledger, account->missed, now);
	share_unseen(ledger);
	pay_runs(ledger, now, payee);
	pay_sleeps(ledger, payee);
	pay_unseen(ledger, OP_MIN(DEBT_IN_SPACINGS * account->spacing, LONGEST_DEBT), now, payee);
}

void op_wall_ledger_take(struct op_wall_ledger *ledger, const struct op_wall_note *note,
			 const struct op_wall_stack *stack, uint64_t now,
			 struct op_wall_payee *payee)
{
	add_sleep(ledger, &note->sleep);
	if (note->kind != OP_WALL_SIGHTING)
		settle(ledger, &note->account, now, payee);
	else
		op_vector_push(&ledger->sleeps,
			       new_entry(ledger, stack,
					 note->uninterruptible ? OP_WALL_IO : OP_WALL_SLEEPING,
					 now));
}

void op_wall_ledger_close(struct op_wall_ledger *ledger, uint64_t now, struct op_wall_payee *payee)
{
	settle(ledger, &(struct op_wall_account){ 0 }, now, payee);
	payee->pay(payee, &no_stack, OP_WALL_RUNNING, ledger->owed[OP_WALL_RUNNING], now);
	payee->pay(payee, &no_stack, OP_WALL_RUNNABLE, ledger->owed[OP_WALL_RUNNABLE], now);
	op_vector_each(entry, &ledger->sleeps)
		forget(ledger, entry);
	op_vector_cleanup(&ledger->sleeps);
	*ledger = (struct op_wall_ledger){ 0 };
}
