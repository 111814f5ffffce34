// Single requests to Pyroscope's /ingest. Certificates are always verified, and no redirect is
// followed.
#pragma once

#include "libop/control/settings.h"

struct op_push_reply {
	int32_t status; // HTTP's, or 0 if no answer came
	uint32_t retry_after; // seconds, or 0
	char text[256]; // what went wrong, for people; never the credentials
};

struct op_push_client;

// Reads the files that the settings name, and no more of them later.
OP_CHECK struct op_error *op_push_client_new(const struct op_settings *settings,
					     struct op_push_client **client);
void op_push_client_free(struct op_push_client *client);
OP_DEFINE_AUTO(op_push_client)

// `name` is "service{key=value,...}", and the times are seconds since 1970.
struct op_push_request {
	const char *name;
	uint64_t from;
	uint64_t until;
	struct op_bytes pprof;
};

void op_push_client_post(struct op_push_client *client, const struct op_push_request *request,
			 struct op_push_reply *reply);
