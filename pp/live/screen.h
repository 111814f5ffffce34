// The text of the live view.
#pragma once

#include "pp/live/window.h"

// Appends at most `rows` lines, which are safe on a terminal and may be of any length.
void op_live_screen(const struct op_window *window, size_t rows, op_strings *lines);
