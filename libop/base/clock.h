// Time in nanoseconds. Samples, mappings and code events all use CLOCK_MONOTONIC.
#pragma once

#include <stdint.h>
#include <time.h>

#define OP_MICROSECOND UINT64_C(1000)
#define OP_MILLISECOND UINT64_C(1000000)
#define OP_SECOND UINT64_C(1000000000)
#define OP_FILE_TIME_LAG (10 * OP_MILLISECOND) // how far a file's time may be behind the clock

static inline uint64_t op_from_timespec(struct timespec time)
{
	return (uint64_t)time.tv_sec * OP_SECOND + time.tv_nsec;
}

static inline struct timespec op_to_timespec(uint64_t time)
{
	return (struct timespec){ (time_t)(time / OP_SECOND), (long)(time % OP_SECOND) };
}

// 0 if the clock cannot be read.
static inline uint64_t op_clock_read(clockid_t clock)
{
	struct timespec now;

	return clock_gettime(clock, &now) ? 0 : op_from_timespec(now);
}

static inline uint64_t op_now(void)
{
	return op_clock_read(CLOCK_MONOTONIC);
}

static inline uint64_t op_wall_clock(void)
{
	return op_clock_read(CLOCK_REALTIME);
}

// A wall-clock time on CLOCK_MONOTONIC, kept between boot and now.
static inline uint64_t op_from_wall_clock(uint64_t time)
{
	uint64_t wall = op_wall_clock();
	uint64_t now = op_now();
	uint64_t age = time < wall ? wall - time : 0;

	return age < now ? now - age : 0;
}

// A signal may end the sleep early.
static inline void op_sleep(uint64_t duration)
{
	struct timespec time = op_to_timespec(duration);

	nanosleep(&time, NULL);
}
