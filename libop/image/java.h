// Java's method names, for demangle.c.
#pragma once

#include "libop/base/buffer.h"

// Appends "void pkg.Cls.run(int)" or, if `brief`, "pkg.Cls.run". False if the name is not of the
// form "Lpkg/Cls;run(I)V", and then what was appended is of no use.
bool op_java_demangle(const char *name, bool brief, struct op_buffer *out);
// Appends "java.util.Map$Entry[]" for "[Ljava/util/Map$Entry;". False, perhaps after appending a
// part, if it is no signature of a type.
bool op_java_demangle_type(const char *signature, struct op_buffer *out);
