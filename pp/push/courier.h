// The process that talks to the network. It alone holds the credentials, and it cannot read the
// slices: it sees only the profiles that it is handed. It dies with its parent.
#pragma once

#include "pp/push/http.h"

// Forks it, so call this while still root and before any thread starts.
OP_CHECK struct op_error *op_courier_start(const struct op_settings *settings, int *courier);
// Has one request made. An error means that the courier is gone.
OP_CHECK struct op_error *op_courier_post(int courier, const struct op_push_request *request,
					  struct op_push_reply *reply);
