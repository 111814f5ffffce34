// What is safe in NODE_OPTIONS depends on the version of Node, so operf asks first.
#pragma once

#include <stdbool.h>

// Whether the program is called node or nodejs.
bool operf_is_node(const char *command);

// The major version of the Node that `command` would probably run: the command itself if it is
// Node, else the node on PATH. It runs that with --version and these NODE_OPTIONS,
// for at most two seconds. 0 if there is none, or it rejects the options or gives no answer.
unsigned operf_node_version(const char *command, const char *options);
