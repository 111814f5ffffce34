// Errors as values. A function that can fail returns NULL or an error that the caller owns.
// A message names the cause and, where there is one, the remedy. It has no final full stop.
#pragma once

#include "libop/base/alloc.h"

struct op_error {
	char *message;
	int code; // an errno value, or 0
};

#define OP_CHECK __attribute__((warn_unused_result))

OP_CHECK struct op_error *op_error_new(const char *format, ...) OP_PRINTF(1, 2)
	__attribute__((returns_nonnull));
// "MESSAGE: strerror(code)".
OP_CHECK struct op_error *op_error_sys(int code, const char *format, ...) OP_PRINTF(2, 3)
	__attribute__((returns_nonnull));
// Puts "CONTEXT: " before the message. NULL passes through.
OP_CHECK struct op_error *op_error_context(struct op_error *error, const char *format, ...)
	OP_PRINTF(2, 3);
// Puts "; REMEDY" after the message. NULL passes through.
OP_CHECK struct op_error *op_error_remedy(struct op_error *error, const char *format, ...)
	OP_PRINTF(2, 3);
void op_error_free(struct op_error *error);
OP_DEFINE_AUTO(op_error)

// Returns from the calling function if the expression gives an error.
#define OP_TRY(expression)                              \
	do {                                            \
		struct op_error *tried_ = (expression); \
		if (tried_)                             \
			return tried_;                  \
	} while (0)
