#include "libop/base/error.h"

#include <string.h>

#define FORMAT_ARGUMENTS(format)                         \
	({                                               \
		va_list args_;                           \
		va_start(args_, format);                 \
		char *text_ = op_vformat(format, args_); \
		va_end(args_);                           \
		text_;                                   \
	})

static struct op_error *make_error(int code, char *message)
{
	struct op_error *error = op_new(struct op_error);

	error->code = code;
	error->message = message;
	return error;
}

static struct op_error *reword(struct op_error *error, char *message)
{
	free(error->message);
	error->message = message;
	return error;
}

struct op_error *op_error_new(const char *format, ...)
{
	return make_error(0, FORMAT_ARGUMENTS(format));
}

struct op_error *op_error_sys(int code, const char *format, ...)
{
	op_auto_free char *action = FORMAT_ARGUMENTS(format);
	char reason[128];

	return make_error(code,
			  op_format("%s: %s", action, strerror_r(code, reason, sizeof(reason))));
}

struct op_error *op_error_context(struct op_error *error, const char *format, ...)
{
	if (!error)
		return NULL;
	op_auto_free char *context = FORMAT_ARGUMENTS(format);
	return reword(error, op_format("%s: %s", context, error->message));
}

struct op_error *op_error_remedy(struct op_error *error, const char *format, ...)
{
	if (!error)
		return NULL;
	op_auto_free char *remedy = FORMAT_ARGUMENTS(format);
	return reword(error, op_format("%s; %s", error->message, remedy));
}

void op_error_free(struct op_error *error)
{
	if (error)
		free(error->message);
	free(error);
}
