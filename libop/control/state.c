#include "libop/control/state.h"

#include <ctype.h>
#include <inttypes.h>

void op_daemon_state_render(const struct op_daemon_state *state, struct op_buffer *out)
{
	for (int figure = 0; figure < OP_FIGURE_COUNT; figure++)
		op_buffer_printf(out, "%" PRIu64 " ", state->figures[figure]);
	op_buffer_text(out, "\n");
}

const char *op_daemon_state_parse(const char *reply, struct op_daemon_state *state)
{
	for (int figure = 0; figure < OP_FIGURE_COUNT; figure++) {
		char *end;

		state->figures[figure] = strtoull(reply, &end, 10);
		if (!isdigit((unsigned char)*reply) || *end != ' ')
			return NULL;
		reply = end + 1;
	}
	return *reply == '\n' ? reply + 1 : NULL;
}
