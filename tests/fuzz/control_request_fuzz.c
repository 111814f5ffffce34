// The packets that any user can send to the daemon, and its reply about its state.
#include "libop/control/channel.h"
#include "libop/control/state.h"
#include "tests/fuzz/fuzz.h"

static void check_state(const uint8_t *data, size_t size)
{
	op_auto_free char *reply = op_strndup(size ? (const char *)data : "", size);
	op_auto(op_buffer) struct op_buffer text = { 0 };
	struct op_daemon_state state;
	struct op_daemon_state again;

	if (!op_daemon_state_parse(reply, &state))
		return;
	op_daemon_state_render(&state, &text);
	FUZZ_CHECK(op_daemon_state_parse(op_buffer_as_text(&text), &again));
	FUZZ_CHECK(!memcmp(&state, &again, sizeof(state)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_request request;

	check_state(data, size);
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
	fuzz_add_text_seed("1 0 5000 99000 40 2 0 700 8192 4096 17 \nFREQUENCY=99\n");
	fuzz_add_text_seed("dump");
	fuzz_add_text_seed("status");
	fuzz_add_text_seed("save before the change");
}
