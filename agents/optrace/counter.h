// The CPU's cycle counter.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
#include <cpuid.h>

static inline uint64_t counter_read(void)
{
	return __builtin_ia32_rdtsc();
}

static inline bool counter_is_invariant(void)
{
	unsigned a, b, c, d;

	return __get_cpuid(0x80000007, &a, &b, &c, &d) && d & 1 << 8;
}
#elif defined(__aarch64__)
static inline uint64_t counter_read(void)
{
	uint64_t ticks;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

static inline bool counter_is_invariant(void)
{
	return true;
}
#endif
