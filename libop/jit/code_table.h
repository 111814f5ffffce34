// Which generated code occupies which addresses of one process, as time advances.
#pragma once

#include "libop/jit/source.h"

enum {
	OP_CODE_SOURCE_LIMIT = 64,
	OP_LIVE_CODE_LIMIT = 8 << 20, // loads beyond it are ignored
	OP_CODE_EVENT_RATE = 100000, // a second
};

// Code that a stack has touched. The table keeps this much of it.
struct op_live_code {
	struct op_code code; // without `methods` and `scopes`
	bool ended; // then `code` is empty; the struct lasts until op_code_table_untouch()
	const struct op_code_source *source;
	uint64_t entry;
	// For whoever checks that the code is still there, if its source omits unloads.
	uint64_t checked;
	uint64_t trusted_until;
	uint64_t blob;
};

struct op_code_listener {
	// A stack touches this code for the first time. Sets code->id.
	void (*touched)(void *context, struct op_code_source *source, struct op_code *code);
	// Code has just taken its addresses.
	void (*loaded)(void *context, const struct op_code_event *event);
	// An event that is not about code. A thread's name and a sample come at their time, and any
	// other when it is read, which may be earlier.
	void (*other)(void *context, struct op_code_source *source,
		      const struct op_code_event *event);
};

struct op_code_table;

// It reads up to `burst` events at once, and after that OP_CODE_EVENT_RATE.
struct op_code_table *op_code_table_new(const struct op_code_listener *listener, void *context,
					size_t burst);
void op_code_table_free(struct op_code_table *table);

// Borrows the source. `clock_offset` is what its writer's clock is ahead of ours. False when there
// are too many sources.
bool op_code_table_add_source(struct op_code_table *table, struct op_code_source *source,
			      int64_t clock_offset);
// Ends what is left of its code, and gives it back.
void op_code_table_remove_source(struct op_code_table *table, const struct op_code_source *source);
// A source that ran dry is not asked again until this call.
void op_code_table_refresh(struct op_code_table *table);
// Applies the events up to `time`, which never goes back.
void op_code_table_advance(struct op_code_table *table, uint64_t time);
// Reads on without applying anything, so that the listener hears of other events.
void op_code_table_read_ahead(struct op_code_table *table);

// Loads code at once, for a source that has no events. Its cookie is its address.
void op_code_table_load(struct op_code_table *table, const struct op_code_source *source,
			uint64_t address, uint32_t size);
void op_code_table_end(struct op_code_table *table, const struct op_live_code *live);

// The code at an address now, or NULL. Runtimes report code only after it has begun to run, so an
// address that nothing owns belongs to the next load that covers it.
struct op_live_code *op_code_table_find(struct op_code_table *table, uint64_t address);

// Whether events that may be due are unread because of OP_CODE_EVENT_RATE. Nothing is found then,
// since it could be out of date.
bool op_code_table_is_behind(const struct op_code_table *table);
// Whether a load has been ignored because of OP_LIVE_CODE_LIMIT.
bool op_code_table_overflowed(const struct op_code_table *table);
// How many pieces of code and unapplied events it holds.
size_t op_code_table_size(const struct op_code_table *table);
// How many struct op_live_code have ended and wait to be freed.
size_t op_code_table_ended(const struct op_code_table *table);
// Frees those that have ended, and with `all` the others too, which are then touched anew.
void op_code_table_untouch(struct op_code_table *table, bool all);
