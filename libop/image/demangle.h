// Symbol names as people read them: C++, Rust, D, Java and those of runtime_names.h. Each function
// gives a string that the caller frees, which is a copy of the name if that is not mangled. A
// suffix like "@plt" is kept.
#pragma once

#include "libop/base/error.h"

enum op_demangle_mode {
	OP_DEMANGLE_NONE,
	OP_DEMANGLE_NORMAL,
	OP_DEMANGLE_SMART, // also drops the C++ library's default template arguments
};

enum { OP_DEMANGLE_LIMIT = 64 << 10 }; // a name that would be longer than this stays mangled

// "none", "normal" or "smart".
OP_CHECK struct op_error *op_demangle_parse_mode(const char *text, enum op_demangle_mode *mode);

// "Lpkg/Cls;run(I)V" gives "void pkg.Cls.run(int)", and "_ZN1a1fEi" gives "a::f(int)".
char *op_demangle(const char *name, enum op_demangle_mode mode);
// For stacks, without parameters or result: "pkg.Cls.run" and "a::f".
char *op_demangle_short(const char *name, enum op_demangle_mode mode);

// A raw Java method or class name without the counters and addresses that lambdas and hidden
// classes get anew in each run: "LA$$Lambda$12.0x0000000800c01000;run()V" gives
// "LA$$Lambda;run()V".
char *op_java_normalize(const char *name);
