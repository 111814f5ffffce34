// Reads a Java method's name and lines from a running JVM, given its Method pointer.
#pragma once

#include "libop/hotspot/tables.h"
#include "libop/session/code.h"

enum { OP_HOTSPOT_WITNESSES = 5, OP_HOTSPOT_WITNESSED_LIMIT = 1024 };

// What a Method pointer meant when it was read. Its class may be unloaded, and the memory reused.
struct op_hotspot_method_mark {
	uint64_t bytecodes; // their address
	uint32_t bytecode_size;
	// While these bytes keep their hash, the pointer means the same.
	struct op_memory_span witnesses[OP_HOTSPOT_WITNESSES];
	uint64_t hash;
};

// Holds the strings of the method last read. All zeros is ready for use.
struct op_hotspot_method_reader {
	struct op_buffer name;
	struct op_buffer file;
	struct op_buffer lines;
	struct op_buffer scratch;
	struct op_buffer witnessed;
};

bool op_hotspot_methods_are_understood(const struct op_hotspot_tables *tables);
// False if there is no method at the address. `method->id` is left 0.
bool op_hotspot_read_method(struct op_hotspot_method_reader *reader,
			    const struct op_hotspot_tables *tables, uint64_t address,
			    struct op_method *method, struct op_hotspot_method_mark *mark);
void op_hotspot_method_reader_cleanup(struct op_hotspot_method_reader *reader);

// One number of HotSpot's compressed streams, whose coding depends on the JVM.
uint32_t op_hotspot_packed_number(const struct op_hotspot_tables *tables, struct op_cursor *stream);
