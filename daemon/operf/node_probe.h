// Node refuses to start with an option in NODE_OPTIONS that it does not know, so operf asks first.
#pragma once

#include <stdbool.h>

// Whether the Node that `command` would probably run rejects these NODE_OPTIONS: the command itself
// if it is called node or nodejs, else the node on PATH. It runs that with --version, for at most
// two seconds. False if there is none, or no answer.
bool operf_node_rejects(const char *command, const char *options);
