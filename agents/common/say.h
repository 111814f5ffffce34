// How a library speaks from inside a program.
#pragma once

// Prints `prefix` and the text as one line on standard error. It leaves the program's streams and
// errno alone, and a failed write raises no signal.
void op_own_say(const char *prefix, const char *format, ...) __attribute__((format(printf, 2, 3)));
