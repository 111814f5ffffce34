// The stream of code events. Every kind of JIT log is read through this, and nothing downstream
// knows which kind it was.
//
// Most code is never sampled, so an event is small, and the rest is fetched on demand.
#pragma once

#include "libop/base/error.h"
#include "libop/session/code.h"

enum op_code_event_type {
	OP_CODE_LOADED, // address, size, flags, cookie. It ends whatever it overlaps.
	OP_CODE_UNLOADED, // address
	OP_CODE_MOVED, // address, new_address
	OP_CODE_THREAD_NAMED, // tid as the process sees it, text
	OP_CODE_SAMPLING, // cookie: a record about the samples that the runtime takes itself
	OP_CODE_EXITING, // the process waits briefly for release()
	OP_CODE_CONTINUED, // the writer goes on in another file, which restates the live code
	OP_CODE_CLOSED, // the writer has stopped
};

// `text` is valid until the source's next call of next().
struct op_code_event {
	enum op_code_event_type type;
	uint64_t time; // on the writer's CLOCK_MONOTONIC, or 0 if the source has no times
	uint64_t address;
	uint64_t new_address;
	uint32_t size;
	uint32_t flags; // as in struct op_code
	uint64_t cookie; // below 2^56
	uint32_t tid;
	const char *text;
};

struct op_code_source;
struct op_log_record;

struct op_code_source_type {
	// False if there is no event for now. A growing log may have more later.
	bool (*next)(struct op_code_source *source, struct op_code_event *event);
	// The code behind a cookie, valid until the next call of code().
	bool (*code)(struct op_code_source *source, uint64_t cookie, struct op_code *code);
	// A method that such code refers to, valid until the next call of method(). NULL for a
	// source that stores its methods in the slice itself, and refers to them by those ids.
	bool (*method)(struct op_code_source *source, uint64_t id, struct op_method *method);
	// The record behind the cookie of OP_CODE_SAMPLING, valid until the next such call. NULL
	// for a source without that event.
	bool (*sampling)(struct op_code_source *source, uint64_t cookie,
			 struct op_log_record *record);
	// For a source whose times are guesses; else NULL. New code is taking addresses from old
	// code of this type of source. True if their names differ. May change the new one's cookie.
	bool (*contest)(uint64_t old_cookie, uint64_t *cookie);
	// A new source of the code so far, for a child that the process forked at `time` on the
	// writer's clock; or NULL. May be NULL.
	struct op_code_source *(*inherit)(struct op_code_source *source, uint64_t time);
	// Lets an exiting process go on. May be NULL.
	void (*release)(struct op_code_source *source);
	// What had to be skipped so far, as a warning for the user, or NULL.
	struct op_error *(*damage)(struct op_code_source *source);
	void (*free)(struct op_code_source *source);
};

// The first member of each reader's own struct.
struct op_code_source {
	const struct op_code_source_type *type;
	// Its code counts only where no other source has any. Settled before its first event.
	bool secondary;
	// Its code may end unannounced: it reads a live process, or its writer has stopped early.
	bool omits_unloads;
	int64_t clock_offset; // what its times are ahead of ours; set by whoever follows it
	// Its code comes without bytes, which must be read from the process.
	bool omits_bytes;
	// It is an ancestor's, and counts only where the process's own sources have no code.
	bool inherited;
	bool past_fork; // it is inherited, and may have code that the ancestor made after the fork
	size_t indexed; // entries in the reader's own tables, if they can outnumber its code
	size_t index_limit; // with more of those it stops; whoever follows it may set this
};

static inline void op_code_source_free(struct op_code_source *source)
{
	source->type->free(source);
}
OP_DEFINE_AUTO(op_code_source)
