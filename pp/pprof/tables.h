// Finds the entries of a pprof file. Unpacked, a message can take a hundred times its size, so
// protobuf-c is given one entry at a time, and their sizes and numbers are limited.
#pragma once

#include "libop/base/error.h"
#include "libop/base/intern.h"
#include "libop/base/map.h"
#include "libop/base/cursor.h"
#include "pp/pprof/pprof.pb-c.h"

enum {
	OP_PPROF_ENTRY_LIMIT = 1 << 20, // bytes in one sample, location or string
	OP_PPROF_TABLE_LIMIT = 4 << 20, // strings, mappings, functions and locations together
	OP_PPROF_TYPE_LIMIT = 64,
};

// The numbers of Profile's fields.
enum op_pprof_field_number {
	OP_PPROF_SAMPLE_TYPE = 1,
	OP_PPROF_SAMPLE = 2,
	OP_PPROF_MAPPING = 3,
	OP_PPROF_LOCATION = 4,
	OP_PPROF_FUNCTION = 5,
	OP_PPROF_STRING = 6,
	OP_PPROF_TIME = 9,
	OP_PPROF_DURATION = 10,
	OP_PPROF_PERIOD_TYPE = 11,
	OP_PPROF_PERIOD = 12,
	OP_PPROF_DEFAULT_TYPE = 14,
	OP_PPROF_LAST_FIELD = 15,
};

struct op_pprof_field {
	uint64_t number;
	struct op_bytes whole;
	struct op_bytes contents; // none for a number
};

// False at the end, or with `file->failed` if the field is malformed.
bool op_pprof_next_field(struct op_cursor *file, struct op_pprof_field *field);

// All zeros is empty. It points into the file.
struct op_pprof_tables {
	Pprof__Profile *header; // the sample types and the fields that do not repeat
	struct op_intern texts;
	OP_VECTOR(const char *) strings;
	OP_VECTOR(Pprof__Mapping) mappings;
	OP_VECTOR(Pprof__Function) functions;
	OP_VECTOR(struct op_bytes) locations;
	struct op_map mapping_ids; // each to an index + 1
	struct op_map function_ids;
	struct op_map location_ids;
};

OP_CHECK struct op_error *op_pprof_tables_read(struct op_pprof_tables *tables,
					       struct op_bytes file);
void op_pprof_tables_cleanup(struct op_pprof_tables *tables);

// Unpacks into `*message`, a pointer to the descriptor's type, for op_auto(op_pprof_message).
OP_CHECK struct op_error *op_pprof_unpack(const ProtobufCMessageDescriptor *descriptor,
					  struct op_bytes bytes, void *message);
void op_pprof_message_cleanup(void *message);
