// The names that V8, CPython and .NET give their generated code. op_demangle() shows them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum op_runtime { OP_RUNTIME_NONE, OP_RUNTIME_V8, OP_RUNTIME_CPYTHON, OP_RUNTIME_DOTNET };

enum op_runtime op_runtime_of_name(const char *name);

struct op_runtime_name {
	enum op_runtime runtime;
	bool stub; // the runtime's own code, and no function of the program
	// The same for every tier, and itself such a name: "JS:*f /a.js:1:2" gives "JS:f
	// /a.js:1:2".
	char *stable;
	char *full; // "f (/a.js:1:2)", "int32 Space.Class.Run(string)"
	char *brief; // "f (a.js:1)", "Space.Class.Run"
	char *file; // or NULL
	uint32_t line; // where the function begins, or 0
};

// Fills a zeroed `parsed`. False, with nothing to clean up, if the name is none of these runtimes'.
bool op_runtime_name_parse(const char *name, struct op_runtime_name *parsed);
void op_runtime_name_cleanup(struct op_runtime_name *parsed);
