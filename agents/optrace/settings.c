#include "agents/optrace/settings.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agents/optrace/counter.h"
#include "libop/base/clock.h"

enum { LARGEST_LIMIT = 1 << 24, PAIRING_TRIES = 5 };

const struct limit_rule limit_rules[LIMIT_COUNT] = {
	[LIMIT_FUNCTIONS] = { "functions", "OPTRACE_FUNCTIONS", 65536 },
	[LIMIT_ARCS] = { "arcs", "OPTRACE_ARCS", 262144 },
	[LIMIT_FRAMES] = { "frames", "OPTRACE_FRAMES", 262144 },
	[LIMIT_THREADS] = { "threads", "OPTRACE_THREADS", 16384 },
};

struct instant {
	uint64_t ticks;
	uint64_t nanoseconds;
};

// Threads that race to load these store the same values.
static _Atomic uint32_t limits[LIMIT_COUNT];
static _Atomic bool use_counter;
static _Atomic bool loaded;

static _Atomic bool origin_claimed;
static _Atomic uint64_t origin_ticks;
static _Atomic uint64_t origin_nanoseconds;

static uint32_t read_limit(const struct limit_rule *rule)
{
	const char *text = secure_getenv(rule->variable);
	char *end;

	if (!text || !*text)
		return rule->usual;
	long value = strtol(text, &end, 10);
	if (!*end && value >= 1 && value <= LARGEST_LIMIT)
		return value;
	complain("%s must be a number from 1 to %d; using %u", rule->variable, LARGEST_LIMIT,
		 rule->usual);
	return rule->usual;
}

static bool choose_counter(void)
{
	const char *text = secure_getenv("OPTRACE_CLOCK");

	if (text && !strcmp(text, "monotonic"))
		return false;
	if (text && *text)
		complain("OPTRACE_CLOCK must be 'monotonic' or empty; ignoring it");
	return counter_is_invariant();
}

// The closest of several pairs of readings, since the thread may be preempted within one.
static struct instant read_both_clocks(void)
{
	struct instant best = { 0 };
	uint64_t narrowest = UINT64_MAX;

	for (int i = 0; i < PAIRING_TRIES; i++) {
		uint64_t before = counter_read();
		uint64_t nanoseconds = op_now();
		uint64_t width = counter_read() - before;

		if (width < narrowest) {
			narrowest = width;
			best = (struct instant){ before + width / 2, nanoseconds };
		}
	}
	return best;
}

void settings_load(void)
{
	if (loaded)
		return;
	for (int i = 0; i < LIMIT_COUNT; i++)
		limits[i] = read_limit(&limit_rules[i]);
	use_counter = choose_counter();
	if (use_counter && !atomic_exchange(&origin_claimed, true)) {
		struct instant origin = read_both_clocks();

		origin_ticks = origin.ticks;
		origin_nanoseconds = origin.nanoseconds;
	}
	loaded = true;
}

uint32_t settings_limit(enum limit limit)
{
	return limits[limit];
}

bool settings_use_counter(void)
{
	return use_counter;
}

uint64_t ticks_now(void)
{
	return use_counter ? counter_read() : op_now();
}

double nanoseconds_per_tick(void)
{
	if (!use_counter)
		return 1;
	struct instant now = read_both_clocks();
	return (double)(now.nanoseconds - origin_nanoseconds) / (double)(now.ticks - origin_ticks);
}
