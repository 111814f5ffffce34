// Allocation that cannot fail, and scoped clean-up.
//
// Code that runs inside other people's processes must survive a lack of memory, so it uses
// malloc() and struct op_buffer instead of the functions here. The macros are safe anywhere.
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#define OP_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
// Each argument is evaluated once, so it may read a clock. The counter lets uses nest.
#define OP_MIN(a, b) OP_PICK(a, <, b, __COUNTER__)
#define OP_MAX(a, b) OP_PICK(a, >, b, __COUNTER__)
#define OP_PICK(a, beats, b, counter) OP_PICK_NUMBERED(a, beats, b, counter)
#define OP_PICK_NUMBERED(a, beats, b, n)                                             \
	({                                                                           \
		__typeof__((a)beats(b) ? (a) : (b)) left_##n = (a), right_##n = (b); \
		left_##n beats right_##n ? left_##n : right_##n;                     \
	})
// The result that qsort() wants, without the overflow of a subtraction.
#define OP_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define OP_PRINTF(format_index, first) __attribute__((format(printf, format_index, first)))

// Sets what happens when memory runs out. The handler must not return; the default aborts.
void op_on_out_of_memory(void (*handler)(void));
_Noreturn void op_out_of_memory(void);

// Zeroed memory for count items.
void *op_alloc(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
#define op_new(type) ((type *)op_alloc(1, sizeof(type)))
// The same, for a table that is read at random: small pages would make each read miss the TLB.
void *op_alloc_table(size_t count, size_t size);
// For large memory that is about to be filled. Small pages are slow to fault in.
void op_prefer_huge_pages(void *memory, size_t size);
void *op_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
void *op_memdup(const void *data, size_t size) __attribute__((returns_nonnull));
char *op_strdup(const char *text) __attribute__((returns_nonnull));
char *op_strndup(const char *text, size_t length) __attribute__((returns_nonnull));
char *op_format(const char *format, ...) OP_PRINTF(1, 2) __attribute__((returns_nonnull));
char *op_vformat(const char *format, va_list args) OP_PRINTF(1, 0) __attribute__((returns_nonnull));

// Scoped clean-up. Initialise such a variable where it is declared, and never jump past it.
//   op_auto_free char *path = op_format(...);
//   op_auto_close int fd = open(...);
//   op_auto(op_buffer) struct op_buffer text = { 0 };   calls op_buffer_cleanup(&text)
#define op_auto(name) __attribute__((cleanup(name##_cleanup)))
#define op_auto_free op_auto(op_pointer)
#define op_auto_close op_auto(op_descriptor)

static inline void op_pointer_cleanup(void *pointer)
{
	free(*(void **)pointer);
}

// Leaves -1, so that a second call cannot close whatever has since got the number.
static inline void op_descriptor_cleanup(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

// Makes op_auto(name) work on a "struct name *" that name_free() releases. It leaves NULL.
#define OP_DEFINE_AUTO(name)                                    \
	static inline void name##_cleanup(struct name **object) \
	{                                                       \
		if (*object)                                    \
			name##_free(*object);                   \
		*object = NULL;                                 \
	}

// Moves ownership out of a scoped variable.
#define op_take(pointer)                                    \
	({                                                  \
		__typeof__(*(pointer)) taken_ = *(pointer); \
		*(pointer) = NULL;                          \
		taken_;                                     \
	})

static inline int op_take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

// Starts to fetch a cache line. Without the asm, GCC drops calls to a function that only does this.
static inline void op_prefetch(const void *address)
{
	__builtin_prefetch(address);
	__asm__ volatile("");
}
