// The limits and the clock. Nothing here takes a lock or calls malloc.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agents/common/say.h"

enum limit { LIMIT_FUNCTIONS, LIMIT_ARCS, LIMIT_FRAMES, LIMIT_THREADS, LIMIT_COUNT };

struct limit_rule {
	const char *name;
	const char *variable;
	uint32_t usual;
};

extern const struct limit_rule limit_rules[LIMIT_COUNT];

// Reads the environment, the first time. Call it before the rest.
void settings_load(void);
uint32_t settings_limit(enum limit limit);
bool settings_use_counter(void);

// The chosen clock, in its own unit.
uint64_t ticks_now(void);
// Measured over the time since the settings were loaded.
double nanoseconds_per_tick(void);

#define complain(...) op_own_say("liboptrace: ", __VA_ARGS__)
