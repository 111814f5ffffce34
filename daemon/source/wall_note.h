// What the watcher of wall time tells the collector about one thread. A note travels with a
// sample, so that it keeps its place among the thread's CPU samples. Times are in nanoseconds.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum op_wall_note_kind {
	OP_WALL_SIGHTING, // the sample is the stack of a sleep; its ip is 0 if none could be read
	OP_WALL_ACCOUNT, // of the time since the last one. The first one opens the thread's ledger.
	OP_WALL_LAST_ACCOUNT,
};

// More time in the sleep that was sighted last.
struct op_wall_sleep {
	uint64_t time;
	uint64_t until;
	uint64_t claim; // the time in unseen sleeps that one like this stands for, on average
	bool ended;
};

struct op_wall_account {
	uint64_t running;
	uint64_t preempted;
	uint64_t unseen; // in sleeps that were not sighted
	uint64_t wake_delay; // how much of all the sleeps was a wait for a CPU after waking
	uint64_t missed; // the claim of sleeps that ended while their stacks were read
	uint64_t spacing; // the mean time between looks at a sleeping thread
};

struct op_wall_note {
	enum op_wall_note_kind kind;
	struct op_wall_sleep sleep; // in a sighting, this is about the one before
	bool uninterruptible; // of a sighting
	struct op_wall_account account;
};
