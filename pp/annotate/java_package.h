// Tells which package a source file of a JVM language belongs to.
#pragma once

#include "libop/base/cursor.h"

// Whether the file's `package` line, or its lack of one, fits a name like "pkg/sub/Class.java".
bool op_java_package_matches(struct op_bytes source, const char *recorded_name);
