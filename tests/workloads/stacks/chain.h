// Functions that stay as they are written, so that the call chain is known.
#pragma once

#ifdef __clang__
#define LINK __attribute__((noinline))
#else
#define LINK __attribute__((noipa))
#endif
#define INLINED static inline __attribute__((always_inline))
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

INLINED void spin(unsigned long rounds)
{
	for (unsigned long value = 1; rounds; rounds--) {
		value = value * 69069 + 1;
		__asm__ volatile("" : "+r"(value));
	}
}

void chain_library(void (*callback)(int), int rounds);
