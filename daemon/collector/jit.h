// A process's generated code: follows its sources, and copies into the slice what stacks touch.
#pragma once

#include "daemon/collector/context.h"
#include "libop/jit/code_table.h"

// The process's state, which this creates if need be.
struct op_jit *op_jit_of(struct op_collector_context *context, struct op_process *process);
// Takes the source. `key` tells it from the process's others; `log` is the name under which
// op_jit_free() may remove it from the jprof directory, or NULL.
void op_jit_add_source(struct op_jit *jit, struct op_code_source *source, uint64_t key,
		       const char *log);
// Gives a forked child the names of its parent's code, where the sources allow it.
void op_jit_inherit(struct op_process *child, const struct op_jit *parent);
struct op_code_source *op_jit_source(const struct op_jit *jit, uint64_t key); // or NULL
// How many sources may yet report code.
size_t op_jit_source_count(const struct op_jit *jit);
// Whether one of them is our own agent's log.
bool op_jit_has_open_log(const struct op_jit *jit);
// True once for each log that went on, before `time`, in a segment that nobody announced.
bool op_jit_misses_segment(struct op_jit *jit, uint64_t time);
// Whether it has sources, and all are its ancestors'.
bool op_jit_is_all_inherited(const struct op_jit *jit);
// For the limits: all its sources, and their pieces of code.
size_t op_jit_held_sources(const struct op_jit *jit);
size_t op_jit_held_code(const struct op_jit *jit);
void op_jit_free(struct op_jit *jit);

// Brings the code up to a sample's time.
void op_jit_advance(struct op_jit *jit, uint64_t time);
// The code at an address, which is then in the slice under its id; or NULL.
const struct op_live_code *op_jit_find(struct op_jit *jit, uint64_t address);
// As op_code_table_load() and op_code_table_end().
void op_jit_load(struct op_jit *jit, const struct op_code_source *source, uint64_t address,
		 uint32_t size);
void op_jit_end(struct op_jit *jit, const struct op_live_code *live);
// A frame was stored as anonymous. If code is reported there soon after, it gets that frame too.
void op_jit_note_unowned(struct op_jit *jit, uint64_t address, uint64_t time);

// Never 0. It changes whenever code that op_jit_find() gave may have ended.
uint64_t op_jit_epoch(const struct op_jit *jit);
// True when op_jit_forget() is due.
bool op_jit_wants_to_forget(const struct op_jit *jit);
// Frees code that has ended, or with `all` everything that belongs to the slice. Pointers that
// op_jit_find() gave become invalid.
void op_jit_forget(struct op_jit *jit, bool all);

// Reads what is new, passes on warnings, and lets the process exit if it waits for us. `handled`
// is the time up to which its samples are stored. True if it still waits.
bool op_jit_attend(struct op_jit *jit, uint64_t handled);
