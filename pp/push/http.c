#include "pp/push/http.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdio.h>

#include "libop/base/text.h"
#include "libop/control/push.h"

enum { CONNECT_SECONDS = 10, REQUEST_SECONDS = 60, KEPT_ANSWER = 32 << 10 };

struct op_push_client {
	CURL *curl;
	struct curl_slist *headers;
	char *endpoint;
	char *credentials;
	const char *secret; // the part of them that no log may show, or NULL
	struct op_buffer answer;
	char failure[CURL_ERROR_SIZE];
};

#define SET(client, option, value)                                                \
	do {                                                                      \
		CURLcode code_ = curl_easy_setopt((client)->curl, option, value); \
		if (code_)                                                        \
			return op_error_new("libcurl refuses " #option ": %s",    \
					    curl_easy_strerror(code_));           \
	} while (0)

void op_push_client_free(struct op_push_client *client)
{
	curl_easy_cleanup(client->curl);
	curl_slist_free_all(client->headers);
	op_buffer_cleanup(&client->answer);
	free(client->endpoint);
	free(client->credentials);
	free(client);
}

static size_t keep_answer(char *data, size_t size, size_t count, void *context)
{
	struct op_buffer *answer = context;

	op_buffer_add(answer, data, OP_MIN(size * count, KEPT_ANSWER - answer->size));
	return size * count;
}

static void add_header(struct op_push_client *client, const char *name, const char *value)
{
	op_auto_free char *line = op_format("%s: %s", name, value);

	client->headers = curl_slist_append(client->headers, line);
	if (!client->headers)
		op_out_of_memory();
}

static char *endpoint_of(const char *url)
{
	op_auto_free char *base = op_strdup(url);

	while (op_has_suffix(base, "/"))
		base[strlen(base) - 1] = 0;
	const char *path = strchr(strstr(base, "//") + 2, '/');
	return op_format("%s%s", base, path && op_has_suffix(path, "/ingest") ? "" : "/ingest");
}

static struct op_error *use_credentials(struct op_push_client *client, const char *path)
{
	OP_TRY(op_push_read_credentials(path, &client->credentials));
	client->secret = op_after_prefix(client->credentials, "Bearer ");
	if (client->secret) {
		add_header(client, "Authorization", client->credentials);
		return NULL;
	}
	char *password = strchr(client->credentials, ':');
	*password++ = 0;
	client->secret = password;
	SET(client, CURLOPT_USERNAME, client->credentials);
	SET(client, CURLOPT_PASSWORD, password);
	return NULL;
}

static struct op_error *trust_only(struct op_push_client *client, const char *path)
{
	op_auto(op_buffer) struct op_buffer pem = { 0 };

	OP_TRY(op_push_read_authorities(path, &pem));
	struct curl_blob blob = { pem.data, pem.size, CURL_BLOB_COPY };
	SET(client, CURLOPT_CAINFO_BLOB, &blob);
	// Only a TLS library that has no such directory refuses this.
	curl_easy_setopt(client->curl, CURLOPT_CAPATH, NULL);
	return NULL;
}

static struct op_error *set_constants(struct op_push_client *client)
{
	SET(client, CURLOPT_USERAGENT, "opscope/" PACKAGE_VERSION);
	SET(client, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
	SET(client, CURLOPT_TIMEOUT, (long)REQUEST_SECONDS);
	SET(client, CURLOPT_ERRORBUFFER, client->failure);
	SET(client, CURLOPT_WRITEFUNCTION, keep_answer);
	SET(client, CURLOPT_WRITEDATA, &client->answer);
	SET(client, CURLOPT_HTTPHEADER, client->headers);
	return NULL;
}

struct op_error *op_push_client_new(const struct op_settings *settings,
				    struct op_push_client **result)
{
	op_auto(op_push_client) struct op_push_client *client = op_new(struct op_push_client);
	char *const *values = settings->values;

	client->curl = curl_global_init(CURL_GLOBAL_DEFAULT) ? NULL : curl_easy_init();
	if (!client->curl)
		return op_error_new("cannot start libcurl");
	client->endpoint = endpoint_of(values[OP_SETTING_PUSH]);
	add_header(client, "Content-Type", "application/octet-stream");
	if (values[OP_SETTING_PUSH_TENANT])
		add_header(client, "X-Scope-OrgID", values[OP_SETTING_PUSH_TENANT]);
	if (values[OP_SETTING_PUSH_CREDENTIALS])
		OP_TRY(use_credentials(client, values[OP_SETTING_PUSH_CREDENTIALS]));
	if (values[OP_SETTING_PUSH_CA])
		OP_TRY(trust_only(client, values[OP_SETTING_PUSH_CA]));
	if (op_push_url_is_loopback(client->endpoint))
		SET(client, CURLOPT_PROXY, "");
	OP_TRY(set_constants(client));
	*result = op_take(&client);
	return NULL;
}

static struct op_error *perform(struct op_push_client *client,
				const struct op_push_request *request)
{
	char *name = curl_easy_escape(client->curl, request->name, 0);

	if (!name)
		op_out_of_memory();
	op_auto_free char *url = op_format("%s?name=%s&from=%" PRIu64 "&until=%" PRIu64
					   "&format=pprof&spyName=opscope",
					   client->endpoint, name, request->from, request->until);
	curl_free(name);
	SET(client, CURLOPT_URL, url);
	SET(client, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->pprof.size);
	SET(client, CURLOPT_POSTFIELDS, (const char *)request->pprof.data);
	op_buffer_clear(&client->answer);
	CURLcode code = curl_easy_perform(client->curl);
	if (code)
		return op_error_new("%s",
				    *client->failure ? client->failure : curl_easy_strerror(code));
	return NULL;
}

// Some servers repeat the request's headers in their answer.
static const char *explanation(struct op_push_client *client, long status)
{
	const char *answer = op_buffer_as_text(&client->answer);

	if (status / 100 == 3)
		return "redirects are not followed; give the final address to --push";
	if (status == 401 || status == 403)
		return "check --push-credentials and --push-tenant";
	if (client->secret && (strstr(answer, client->secret) || strstr(answer, "Basic ")))
		return "the answer is withheld, as it repeats the credentials";
	return answer;
}

void op_push_client_post(struct op_push_client *client, const struct op_push_request *request,
			 struct op_push_reply *reply)
{
	op_auto(op_error) struct op_error *error = perform(client, request);
	curl_off_t wait = 0;
	long status = 0;

	// A status counts even if the rest of the answer was cut off.
	curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_getinfo(client->curl, CURLINFO_RETRY_AFTER, &wait);
	memset(reply, 0, sizeof(*reply));
	if (error && status < 200) {
		snprintf(reply->text, sizeof(reply->text), "%s", error->message);
		return;
	}
	reply->status = (int32_t)status;
	reply->retry_after = OP_MIN(OP_MAX(wait, 0), INT32_MAX);
	const char *why = explanation(client, status);
	snprintf(reply->text, sizeof(reply->text), "HTTP %ld%s%.*s", status, *why ? ": " : "",
		 (int)strcspn(why, "\r\n"), why);
}
