// The collector: turns a source's records into slices. Both front ends drive it the same way:
//
//   while (running) { op_collector_wait(...); op_collector_step(...); }
#pragma once

#include <poll.h>

#include "daemon/collector/perf_source.h"
#include "libop/base/map.h"
#include "libop/jit/sampling.h"
#include "libop/session/info.h"
#include "libop/session/layout.h"

// What processes make the collector hold.
enum op_resource {
	OP_RESOURCE_TASKS,
	OP_RESOURCE_MAPPINGS,
	OP_RESOURCE_IMAGES,
	OP_RESOURCE_LOGS,
	OP_RESOURCE_CODE,
	OP_RESOURCE_SITES,
	OP_RESOURCE_BACKLOG,
	OP_RESOURCE_COUNT,
};

struct op_collector_options {
	enum op_scope_kind scope;
	pid_t pid;
	const struct op_event_list *events; // as the source left them
	const char *session_dir; // absolute; the collector makes and owns its jprof directory
	const char *session; // a name; slices are added to it
	mode_t session_mode; // for the session's directory, if it has to be made
	bool remove_logs; // remove closed logs in the jprof directory once they are read
	uint64_t log_quota; // bytes that a user other than root may keep there; 0 for any
	bool adapts_rate; // sample less often under overload
	size_t limits[OP_RESOURCE_COUNT]; // over all processes; 0 for the default
	uint64_t dwarf_limit; // as for op_namer_limit_dwarf()
	struct op_map *tgids; // gains each process that is followed; may be NULL

	const char *producer; // these three become the slice's properties
	const char *command;
	const char *separate;
	const char *vmlinux; // or NULL
	bool no_kernel_symbols;
	const op_strings *only_images; // keep only processes that run these paths; NULL for all
	uint32_t depth_limit; // frames kept of each stack; 0 for all
	uint64_t memory_period; // of the memory trace; 0 for none
	struct op_sampling sampling; // what JVMs were asked for; others are stored too
	const char *cgroup; // that confines OP_SCOPE_SYSTEM, or NULL
	const op_strings *notices; // stored in each slice; may be NULL

	// With a length, the recording is continuous: a slice gives way to the next at that age, at
	// that size, and when the wall clock steps. One that cannot be written is closed.
	uint64_t slice_length;
	uint64_t slice_size;
	void (*slice_closed)(void *listener, const char *path); // may be NULL
	void *listener;
	uint64_t (*wall_clock)(void); // NULL for the machine's

	// Told of each new notice and of each failure to write. `trace` is told details, with a
	// topic from operf's --verbose. Either may be NULL.
	void (*notify)(const char *text);
	void (*trace)(const char *topic, const char *text);
};

struct op_collector;

// Fills in what the collector needs of each sample: the registers and the size of the stack copy.
void op_collector_configure_source(struct op_perf_options *options);

// Borrows the source and all that the options point to. No slice is open yet.
OP_CHECK struct op_error *op_collector_new(const struct op_collector_options *options,
					   struct op_source *source,
					   struct op_collector **collector);
void op_collector_free(struct op_collector *collector);
OP_DEFINE_AUTO(op_collector)

// Opens a slice, creating the session if need be. While none is open, processes are followed and
// samples are dropped. In a continuous recording, the slice says if a failure left a gap before it.
OP_CHECK struct op_error *op_collector_begin_slice(struct op_collector *collector);
// Like op_collector_dump(), then closes the slice. Does nothing if none is open.
OP_CHECK struct op_error *op_collector_end_slice(struct op_collector *collector);

// Makes and claims the jprof directory again, after it was removed.
OP_CHECK struct op_error *op_collector_reclaim_logs(struct op_collector *collector);

// Sleeps until there is work, a signal, or an event on one of the caller's descriptors.
void op_collector_wait(struct op_collector *collector, struct pollfd *fds, size_t count);
// Handles what has arrived, and writes it out about once a second.
void op_collector_step(struct op_collector *collector);
// Returns when everything up to now is on disk, named and converted. Records are taken in
// meanwhile.
OP_CHECK struct op_error *op_collector_dump(struct op_collector *collector);

// The open slice's path, or NULL, and the space that it took at a recent flush.
const char *op_collector_slice(const struct op_collector *collector, struct op_slice_space *space);
// By what the sampling rate is divided now, because of overload.
uint32_t op_collector_slowdown(const struct op_collector *collector);
// Sums since op_collector_new().
struct op_progress op_collector_totals(const struct op_collector *collector);
