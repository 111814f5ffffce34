#include "agents/optrace/recorder.h"

#include <sys/mman.h>

struct op_own_modules traced_modules;

// Only the pages in use take memory.
struct recorder *recorder_new(void)
{
	size_t frames = settings_limit(LIMIT_FRAMES) + 1;
	size_t functions = settings_limit(LIMIT_FUNCTIONS);
	size_t arcs = settings_limit(LIMIT_ARCS);
	size_t size = sizeof(struct recorder) + frames * sizeof(struct frame) +
		      functions * sizeof(struct function) + arcs * sizeof(struct arc) +
		      DEFERRED_LIMIT * sizeof(struct deferred);
	struct recorder *recorder = mmap(NULL, size, PROT_READ | PROT_WRITE,
					 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (recorder == MAP_FAILED)
		return NULL;
	madvise(recorder, size, MADV_NOHUGEPAGE);
	recorder->size = size;
	recorder->frames = (struct frame *)(recorder + 1);
	recorder->functions = (struct function *)(recorder->frames + frames);
	recorder->arcs = (struct arc *)(recorder->functions + functions);
	recorder->deferred = (struct deferred *)(recorder->arcs + arcs);
	recorder->top = recorder->frames;
	recorder->last_frame = recorder->frames + frames - 1;
	recorder->frames->function = &recorder->nobody;
	recorder->nobody.outermost = recorder->frames;
	recorder->thread = &recorder->unlisted;
	recorder->attention = settings_use_counter() ? 0 : ATTEND_CLOCK;
	recorder->taken = true;
	return recorder;
}

void recorder_free(struct recorder *recorder)
{
	munmap(recorder, recorder->size);
}

static struct function *find_function(struct recorder *recorder, uintptr_t address)
{
	struct function **bucket = &recorder->function_buckets[bucket_of(address)];
	struct function *function;

	for (function = *bucket; function; function = function->next)
		if (function->address == address)
			return function;
	if (recorder->function_count == settings_limit(LIMIT_FUNCTIONS))
		return NULL;
	function = &recorder->functions[recorder->function_count];
	function->address = address;
	function->module = op_own_modules_find(&traced_modules, address);
	function->outermost = recorder->frames;
	function->next = *bucket;
	// In this order, a signal handler that never returns here leaves the table sound.
	PUBLISH(recorder->function_count, recorder->function_count + 1);
	PUBLISH(*bucket, function);
	return function;
}

struct function *recorder_add_call(struct recorder *recorder, uintptr_t address, struct arc **arc)
{
	struct function *caller = recorder->top->function;
	struct function *callee = find_function(recorder, address);
	struct arc **bucket = arc_bucket(recorder, caller, address);

	*arc = NULL;
	if (!callee) {
		ADD(recorder->missed[LIMIT_FUNCTIONS], 1);
		return &recorder->nobody;
	}
	if (recorder->arc_count == settings_limit(LIMIT_ARCS)) {
		ADD(recorder->missed[LIMIT_ARCS], 1);
		return callee;
	}
	*arc = &recorder->arcs[recorder->arc_count];
	**arc = (struct arc){ caller, address, callee, .next = *bucket };
	PUBLISH(recorder->arc_count, recorder->arc_count + 1);
	PUBLISH(*bucket, *arc);
	return callee;
}

static bool is_unloaded(const struct function *function)
{
	const struct op_own_module *module = ACQUIRE(function->module);

	return module && !module->loaded;
}

void recorder_retire_unloaded(struct recorder *recorder)
{
	for (size_t i = 0; i < 1 << BUCKET_BITS; i++) {
		for (struct arc **link = &recorder->arc_buckets[i]; *link;)
			if (is_unloaded((*link)->callee) || is_unloaded((*link)->caller))
				*link = (*link)->next;
			else
				link = &(*link)->next;
		for (struct function **link = &recorder->function_buckets[i]; *link;)
			if (is_unloaded(*link))
				*link = (*link)->next;
			else
				link = &(*link)->next;
	}
}
