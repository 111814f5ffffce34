#include "libop/control/push.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/base/units.h"

#define DIGITS "0123456789"
#define ALPHANUMERIC DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
	LABEL_LIMIT = 20, // Pyroscope takes 30 to a series, with ours and its own
	LABEL_LENGTH_LIMIT = 256,
	TENANT_LIMIT = 150,
	CREDENTIALS_LIMIT = 16 << 10,
	AUTHORITIES_LIMIT = 4 << 20,
	LONGEST_INTERVAL = 3600,
};

static bool made_of(const char *text, const char *allowed)
{
	return !text[strspn(text, allowed)];
}

// The host, without brackets, or NULL if the URL is not one of ours. The caller frees it.
static char *url_host(const char *url)
{
	const char *at = op_after_prefix(url, "https://") ?: op_after_prefix(url, "http://");
	struct in6_addr address;

	if (!at)
		return NULL;
	bool bracketed = *at == '[';
	at += bracketed;
	size_t length = strspn(at, bracketed ? ALPHANUMERIC ":." : ALPHANUMERIC "-._");
	op_auto_free char *host = op_strndup(at, length);
	at += length;
	if (!length || (bracketed && (*at++ != ']' || inet_pton(AF_INET6, host, &address) != 1)))
		return NULL;
	if (*at == ':') {
		size_t digits = strspn(++at, DIGITS);
		unsigned long port = digits ? strtoul(at, NULL, 10) : 0;

		if (!port || port > UINT16_MAX)
			return NULL;
		at += digits;
	}
	if (*at && (*at != '/' || !made_of(at, ALPHANUMERIC "/-._~%+:@")))
		return NULL;
	return op_take(&host);
}

bool op_push_url_is_loopback(const char *url)
{
	op_auto_free char *host = url_host(url);
	struct in_addr address;

	if (host && inet_pton(AF_INET, host, &address) == 1)
		return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return host && (op_equal(host, "localhost") || op_equal(host, "::1"));
}

struct op_error *op_push_url_setting(const char *text, char **stored)
{
	op_auto_free char *host = url_host(text);

	if (!host && strchr(text, '@'))
		return op_error_new("the URL cannot hold a user or a password; put them in a file, "
				    "and give --push-credentials=FILE");
	if (!host)
		return op_error_new("expected http[s]://HOST[:PORT][/PATH], with no query");
	*stored = op_strdup(text);
	return NULL;
}

bool op_push_label_allows(char byte)
{
	return byte > ' ' && byte < 0x7f && !strchr("{},=\"\\", byte);
}

static struct op_error *check_label(const char *label, const op_strings *earlier)
{
	op_auto_free char *key = op_strndup(label, strcspn(label, "="));
	op_auto_free char *prefix = op_format("%s=", key);
	const char *value = op_after_prefix(label, prefix);

	if (strlen(label) > LABEL_LENGTH_LIMIT)
		return op_error_new("a label exceeds %d bytes; shorten it", LABEL_LENGTH_LIMIT);
	if (!value || !*value || !*key)
		return op_error_new("'%s' is not KEY=VALUE", label);
	if (!made_of(key, ALPHANUMERIC "_") || strchr(DIGITS, *key))
		return op_error_new("'%s' cannot be a key; use letters, '_' and, after the first, "
				    "digits",
				    key);
	if (op_after_prefix(key, "__") || op_equal(key, "service_name") ||
	    op_equal(key, "container") || op_equal(key, "process") ||
	    op_equal(key, "pyroscope_spy"))
		return op_error_new("the key '%s' is reserved; choose another", key);
	for (; *value; value++)
		if (!op_push_label_allows(*value))
			return op_error_new("the value of %s must be ASCII, with no space and none "
					    "of { } , = \" \\",
					    key);
	op_vector_each(other, earlier)
		if (op_after_prefix(*other, prefix))
			return op_error_new("the key '%s' is given twice", key);
	return NULL;
}

struct op_error *op_push_labels_setting(const char *text, char **stored)
{
	op_auto(op_strings) op_strings labels = { 0 };

	op_split_list(text, &labels);
	if (!labels.count || labels.count > LABEL_LIMIT)
		return op_error_new("give 1 to %d labels, each as KEY=VALUE", LABEL_LIMIT);
	for (size_t i = 0; i < labels.count; i++)
		OP_TRY(check_label(labels.items[i], &(op_strings){ labels.items, i, i }));
	*stored = op_strdup(text);
	return NULL;
}

struct op_error *op_push_interval_setting(const char *text, char **stored)
{
	uint64_t interval;

	OP_TRY(op_parse_duration(text, 0, &interval));
	if (!interval || interval % OP_SECOND || interval > LONGEST_INTERVAL * OP_SECOND)
		return op_error_new("give whole seconds, from 1s to 1h");
	*stored = op_format("%" PRIu64 "s", interval / OP_SECOND);
	return NULL;
}

struct op_error *op_push_tenant_setting(const char *text, char **stored)
{
	if (strlen(text) > TENANT_LIMIT || !made_of(text, ALPHANUMERIC "!-_.*'()") ||
	    op_equal(text, ".") || op_equal(text, ".."))
		return op_error_new("a tenant is up to %d letters, digits and ! - _ . * ' ( ), and "
				    "is not '.' or '..'",
				    TENANT_LIMIT);
	*stored = op_strdup(text);
	return NULL;
}

struct op_error *op_push_file_setting(const char *text, char **stored)
{
	*stored = op_absolute_path(text);
	return NULL;
}

static bool is_credentials(const struct op_buffer *line)
{
	const char *text = (const char *)line->data;
	const char *token = op_after_prefix(text, "Bearer ");

	for (size_t i = 0; i < line->size; i++)
		if (line->data[i] < ' ' || line->data[i] == 0x7f)
			return false;
	if (token)
		return *token && !strchr(token, ' ');
	const char *colon = strchr(text, ':');
	return colon && colon[1];
}

struct op_error *op_push_read_credentials(const char *path, char **line)
{
	op_auto(op_buffer) struct op_buffer text = { 0 };
	op_auto_close int fd = -1;
	struct stat status;

	OP_TRY(op_open_regular(AT_FDCWD, path, 0, &fd, &status));
	if (status.st_uid != geteuid() || status.st_mode & (S_IRWXG | S_IRWXO))
		return op_error_new("others can use %s; 'chown root' and 'chmod 600' it", path);
	OP_TRY(op_read_stream(fd, path, CREDENTIALS_LIMIT, &text));
	while (text.size && (text.data[text.size - 1] == '\n' || text.data[text.size - 1] == '\r'))
		text.size--;
	if (!*op_buffer_as_text(&text) || !is_credentials(&text))
		return op_error_new("%s must hold one line: USER:PASSWORD, or Bearer TOKEN", path);
	*line = op_strdup(op_buffer_as_text(&text));
	return NULL;
}

struct op_error *op_push_read_authorities(const char *path, struct op_buffer *pem)
{
	OP_TRY(op_read_file(AT_FDCWD, path, AUTHORITIES_LIMIT, pem));
	if (!strstr(op_buffer_as_text(pem), "-----BEGIN CERTIFICATE-----"))
		return op_error_new("%s holds no certificate; give a PEM file", path);
	return NULL;
}

static struct op_error *about_file(const char *option, struct op_error *error)
{
	if (error && error->code == ENOENT)
		error = op_error_remedy(error, "create it, or give %s=default to do without",
					option);
	return op_error_context(error, "%s", option);
}

struct op_error *op_push_verify(const struct op_settings *settings)
{
	const char *url = settings->values[OP_SETTING_PUSH];
	const char *credentials = settings->values[OP_SETTING_PUSH_CREDENTIALS];
	const char *authorities = settings->values[OP_SETTING_PUSH_CA];
	op_auto(op_buffer) struct op_buffer pem = { 0 };
	op_auto_free char *line = NULL;

	if (credentials)
		OP_TRY(about_file("--push-credentials",
				  op_push_read_credentials(credentials, &line)));
	if (authorities)
		OP_TRY(about_file("--push-ca", op_push_read_authorities(authorities, &pem)));
	if (!url)
		return NULL;
	if (!HAVE_LIBCURL)
		return op_error_new("--push: this build has no libcurl; install "
				    "libcurl4-openssl-dev, and build again");
	if (credentials && !op_after_prefix(url, "https:") && !op_push_url_is_loopback(url))
		return op_error_new("--push: the credentials would cross the network unencrypted; "
				    "use https://");
	return NULL;
}

bool op_push_place_read(int fd, struct op_push_place *place)
{
	uint64_t *const fields[] = { &place->from, &place->until, &place->done };
	char text[64] = "";
	char *rest = text;

	if (pread(fd, text, sizeof(text) - 1, 0) <= 0)
		return false;
	for (size_t i = 0; i < OP_LENGTH(fields); i++) {
		const char *word = strsep(&rest, " \n");

		if (!rest || !*word || !made_of(word, DIGITS))
			return false;
		*fields[i] = strtoull(word, NULL, 10);
	}
	return place->from && place->from <= place->until &&
	       place->until - place->from <= LONGEST_INTERVAL &&
	       place->until < INT64_MAX / OP_SECOND;
}

struct op_error *op_push_place_write(int fd, const struct op_push_place *place)
{
	op_auto_free char *text = op_format("%012" PRIu64 " %012" PRIu64 " %012" PRIu64 "\n",
					    place->from, place->until, place->done);

	if (pwrite(fd, text, strlen(text), 0) != (ssize_t)strlen(text))
		return op_error_sys(errno, "cannot note how far pushing has come");
	return NULL;
}

uint64_t op_pushed_until(const char *session_dir)
{
	op_auto_free char *path = op_format("%s/" OP_PUSH_PLACE_FILE, session_dir);
	op_auto_close int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct op_push_place place;

	return fd >= 0 && op_push_place_read(fd, &place) ? place.from : 0;
}
