#include "libop/jit/jitdump_clock.h"

#include "libop/base/clock.h"

enum { READING_TRIES = 4 };
#define SHORTEST_BASELINE (2 * OP_MILLISECOND)

uint64_t op_counter_now(void)
{
#ifdef __aarch64__
	uint64_t ticks;

	__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
#else
	return __builtin_ia32_rdtsc();
#endif
}

// The quickest of a few tries, since any of them may be interrupted.
static struct op_counter_reading read_both(void)
{
	struct op_counter_reading best = { 0 };
	uint64_t shortest = UINT64_MAX;

	for (int i = 0; i < READING_TRIES; i++) {
		uint64_t before = op_counter_now();
		uint64_t time = op_now();
		uint64_t taken = op_counter_now() - before;

		if (taken < shortest) {
			shortest = taken;
			best = (struct op_counter_reading){ before + taken / 2, time };
		}
	}
	return best;
}

void op_counter_clock_set(struct op_counter_clock *clock)
{
	if (!clock->first.time)
		clock->first = read_both();
	while (op_now() < clock->first.time + SHORTEST_BASELINE)
		op_sleep(SHORTEST_BASELINE);
	clock->last = read_both();
}

uint64_t op_counter_clock_time(const struct op_counter_clock *clock, uint64_t ticks)
{
	struct op_counter_reading last = clock->last;

	if (ticks >= last.ticks || last.ticks <= clock->first.ticks)
		return last.time;
	unsigned __int128 age = (unsigned __int128)(last.ticks - ticks) *
				(last.time - clock->first.time) / (last.ticks - clock->first.ticks);
	return age < last.time ? last.time - (uint64_t)age : 1;
}
