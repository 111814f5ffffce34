// The settings for pushing to Pyroscope, and the file that says how far pushing has come.
// No error here repeats a URL or what a credentials file holds.
#pragma once

#include "libop/control/settings.h"

#define OP_PUSH_PROGRAM "oppush"
#define OP_PUSH_PLACE_FILE "pushed"

// The rows' normalisers.
OP_CHECK struct op_error *op_push_url_setting(const char *text, char **stored);
OP_CHECK struct op_error *op_push_labels_setting(const char *text, char **stored);
OP_CHECK struct op_error *op_push_interval_setting(const char *text, char **stored);
OP_CHECK struct op_error *op_push_tenant_setting(const char *text, char **stored);
OP_CHECK struct op_error *op_push_file_setting(const char *text, char **stored);

// Whether a stored URL names this machine.
bool op_push_url_is_loopback(const char *url);
// Whether Pyroscope's "name{key=value,...}" can hold this byte in a value.
bool op_push_label_allows(char byte);

// Gives "USER:PASSWORD" or "Bearer TOKEN". Refuses a file that others can use.
OP_CHECK struct op_error *op_push_read_credentials(const char *path, char **line);
OP_CHECK struct op_error *op_push_read_authorities(const char *path, struct op_buffer *pem);
// Checks the settings against each other, and the files that they name.
OP_CHECK struct op_error *op_push_verify(const struct op_settings *settings);

// Times are in seconds since 1970. All before `from` is dealt with, and so are the first `done`
// profiles of the interval from there to `until`.
struct op_push_place {
	uint64_t from;
	uint64_t until;
	uint64_t done;
};

// False if the file holds no place.
bool op_push_place_read(int fd, struct op_push_place *place);
// Overwrites the file in place, so it needs no right to the directory and no free space.
OP_CHECK struct op_error *op_push_place_write(int fd, const struct op_push_place *place);
// The `from` of a session directory's place, or 0.
uint64_t op_pushed_until(const char *session_dir);
