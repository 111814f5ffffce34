// The columns of a SAMPLES record, in their order on disk. Like values compress best together.
#pragma once

enum op_sample_column {
	OP_COLUMN_CONTEXT,
	OP_COLUMN_END,
	OP_COLUMN_CPU, // plus one
	OP_COLUMN_TIME, // zigzag microseconds since the previous sample, or since 0
	OP_COLUMN_WEIGHT, // zigzag difference from the previous sample's, or from 0
	OP_COLUMN_OBSERVATIONS,
	// The deepest node that the stack shares with earlier ones: twice its id, or twice its
	// distance below the newest node plus one.
	OP_COLUMN_ANCHOR,
	OP_COLUMN_GROWTH, // how many new nodes hang below the anchor
	OP_COLUMN_FRAME, // of each new node; 0 is one more than any frame used so far
	OP_COLUMN_COUNT
};

// A frame's kind shares a varint with its owner.
enum { OP_FRAME_KIND_BITS = 3 };
