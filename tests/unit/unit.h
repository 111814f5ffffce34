// cmocka with the headers that it needs, and assertions about errors.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "libop/base/error.h"

#define UNIT_TEST(name) static void name(void **state __attribute__((unused)))

// Both free the error.
#define assert_ok(expression)                                               \
	do {                                                                \
		op_auto(op_error) struct op_error *checked_ = (expression); \
		if (checked_)                                               \
			fail_msg("%s", checked_->message);                  \
	} while (0)

#define assert_error(expression, part)                                                     \
	do {                                                                               \
		op_auto(op_error) struct op_error *checked_ = (expression);                \
		const char *message_ = checked_ ? checked_->message : "";                  \
		if (!checked_ || !strstr(message_, part))                                  \
			fail_msg("expected an error with '%s', got '%s'", part, message_); \
	} while (0)
