// The packets that any user can send to the daemon.
#include "libop/control/channel.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_request request;

	if (!op_request_parse((struct op_bytes){ data, size }, &request))
		return 0;
	size_t length = strnlen(request.argument, sizeof(request.argument));
	FUZZ_CHECK(request.type < OP_REQUEST_COUNT);
	FUZZ_CHECK(length < sizeof(request.argument) && length < size);
	FUZZ_CHECK(!memcmp(request.argument, data + size - length, length));
	return 0;
}

void fuzz_seeds(void)
{
	fuzz_add_text_seed("dump");
	fuzz_add_text_seed("status");
	fuzz_add_text_seed("save before the change");
}
