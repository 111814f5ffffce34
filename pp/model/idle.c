#include "pp/model/idle.h"

#include "libop/base/map.h"
#include "libop/base/text.h"
#include "pp/model/build.h"
#include "pp/model/metrics.h"

#define IDLE_NAME "[idle threads]"
#define REMEDY ": --idle shows "

// Of a thread's time. It leaves room for starting up, and for waking on a timer.
static const double ON_ONE_STACK = 0.99;
static const double ASLEEP = 0.8; // counting the time that it was held up too
// Of the longest life beside it. A JVM starts its service threads a moment after its main one.
static const double WHOLE_LIFE = 0.75;

struct life {
	uint64_t all;
	uint64_t held_up; // waiting for a CPU, or for its JVM to start
	uint64_t longest_wait; // on any one stack
};

// To wait for a lock, however long, is a finding and not idleness.
static bool takes_lock(const struct op_profile_function *function)
{
	static const char *const parts[] = { "lll_lock_wait",	"pthread_mutex_lock",
					     "pthread_rwlock_", "ObjectMonitor5enter",
					     "monitorenter",	"complete_monitor_locking",
					     "Lock;lock",	"Lock$Sync;lock" };

	for (size_t i = 0; i < OP_LENGTH(parts); i++)
		if (strstr(function->name, parts[i]))
			return true;
	return false;
}

// HotSpot's own threads wait here until it has started.
#define STARTING_FUNCTION "wait_init_completed"

enum { BUSY_PATH, STARTING_PATH, ROOT_PATH };

// Numbers each node's path of user functions, which is the same at whatever detail the profile was
// loaded. The caller frees them.
static uint32_t *number_paths(const struct op_profile *profile)
{
	op_auto(op_map) struct op_map steps = { 0 };
	op_auto_free uint32_t *leads_to = op_alloc(profile->functions.count, sizeof(*leads_to));
	uint32_t *paths = op_alloc(profile->nodes.count, sizeof(*paths));

	op_each_id(id, &profile->functions) {
		const struct op_profile_function *function = &profile->functions.items[id];

		// An import may hold threads that were folded already.
		if (takes_lock(function) || strstr(function->name, REMEDY) ||
		    op_equal(function->name, op_marker_name(OP_MARKER_NO_STACK)))
			leads_to[id] = BUSY_PATH;
		else
			leads_to[id] = strstr(function->name, STARTING_FUNCTION) ? STARTING_PATH :
										   ROOT_PATH;
	}
	paths[0] = ROOT_PATH;
	op_each_id(id, &profile->nodes) {
		const struct op_profile_node *node = &profile->nodes.items[id];
		const struct op_profile_symbol *symbol =
			&profile->symbols.items[profile->locations.items[node->location].symbol];
		uint64_t step = op_pair(paths[node->parent], symbol->function);

		if (paths[node->parent] < ROOT_PATH || symbol->origin == OP_ORIGIN_KERNEL) {
			paths[id] = paths[node->parent];
		} else if (leads_to[symbol->function] < ROOT_PATH) {
			paths[id] = leads_to[symbol->function];
		} else {
			paths[id] = op_map_get(&steps, step) ?: ROOT_PATH + 1 + steps.count;
			op_map_put(&steps, step, paths[id]);
		}
	}
	return paths;
}

// By thread. The caller frees them.
static struct life *measure_lives(const struct op_profile *profile)
{
	op_auto_free uint32_t *paths = number_paths(profile);
	op_auto(op_map) struct op_map waits = { 0 };
	struct life *lives = op_alloc(profile->threads.count, sizeof(*lives));

	op_vector_each(sample, &profile->samples) {
		uint32_t thread = profile->contexts.items[sample->context].thread;
		const struct op_thread_info *info = &profile->threads.items[thread].info;
		struct life *life = &lives[thread];

		if (op_context_metric(profile, sample->context) != OP_METRIC_WALL ||
		    (!info->tid && !*info->name))
			continue;
		enum op_state state = op_context_state(profile, sample->context);
		uint64_t key = op_pair(thread, paths[sample->node]);
		uint64_t wait = op_map_get(&waits, key);

		op_weight_add(&life->all, sample->weight);
		if (state == OP_RUNNABLE || paths[sample->node] == STARTING_PATH)
			op_weight_add(&life->held_up, sample->weight);
		if (state != OP_SLEEPING || paths[sample->node] < ROOT_PATH)
			continue;
		op_weight_add(&wait, sample->weight);
		op_map_put(&waits, key, wait);
		life->longest_wait = OP_MAX(life->longest_wait, wait);
	}
	return lives;
}

static bool reaches(uint64_t part, double share, uint64_t whole)
{
	return (double)part >= share * (double)whole;
}

static bool only_waited(const struct life *life)
{
	return life->all && reaches(life->longest_wait, ASLEEP, life->all) &&
	       reaches(life->longest_wait, ON_ONE_STACK, life->all - life->held_up);
}

void op_idle_threads_find(struct op_idle_threads *idle, const struct op_profile *profile)
{
	op_auto_free struct life *lives = measure_lives(profile);
	op_auto_free uint64_t *longest = op_alloc(profile->processes.count, sizeof(*longest));
	op_auto_free bool *worked = op_alloc(profile->processes.count, sizeof(*worked));
	uint64_t longest_of_all = 0;

	op_vector_extend(&idle->is_idle, profile->threads.count);
	op_each_id(id, &profile->threads) {
		uint32_t process = profile->threads.items[id].process;

		if (!profile->threads.items[id].info.tid)
			continue;
		longest[process] = OP_MAX(longest[process], lives[id].all);
		longest_of_all = OP_MAX(longest_of_all, lives[id].all);
		worked[process] |= lives[id].all && !only_waited(&lives[id]);
	}
	op_each_id(id, &profile->threads) {
		uint32_t process = profile->threads.items[id].process;
		// A process that comes, waits and goes, as sleep(1) does, was waited for.
		uint64_t whole = worked[process] ? longest[process] : longest_of_all;

		// In a merged session, a thread is the sum of all that had its name.
		if (!profile->threads.items[id].info.tid)
			whole = op_weight_times(profile->recording.elapsed, profile->denominator);
		idle->is_idle.items[id] =
			only_waited(&lives[id]) && reaches(lives[id].all, WHOLE_LIFE, whole);
	}
}

void op_idle_threads_cleanup(struct op_idle_threads *idle)
{
	op_vector_cleanup(&idle->is_idle);
}

bool op_sample_is_idle(const struct op_idle_threads *idle, const struct op_profile *profile,
		       const struct op_profile_sample *sample)
{
	uint32_t thread = profile->contexts.items[sample->context].thread;

	return thread < idle->is_idle.count && idle->is_idle.items[thread] &&
	       op_context_metric(profile, sample->context) == OP_METRIC_WALL;
}

size_t op_idle_threads_to_fold(const struct op_idle_threads *idle, const struct op_profile *profile)
{
	op_auto(op_map) struct op_map threads = { 0 };
	bool others = false;

	op_vector_each(sample, &profile->samples) {
		if (op_sample_is_idle(idle, profile, sample))
			op_map_put(&threads, profile->contexts.items[sample->context].thread, true);
		else
			others |= op_context_metric(profile, sample->context) == OP_METRIC_WALL;
	}
	return others ? threads.count : 0;
}

char *op_idle_line(size_t count)
{
	if (!count)
		return op_strdup("[idle threads" REMEDY "them]");
	return op_format("[%zu idle thread%s" REMEDY "%s]", count, count == 1 ? "" : "s",
			 count == 1 ? "it" : "them");
}

static uint32_t add_idle_node(struct op_profile *profile, const char *name)
{
	struct op_image_info image = { .kind = OP_IMAGE_SYNTHETIC, .path = IDLE_NAME };
	struct op_profile_symbol symbol = { .origin = OP_ORIGIN_MARKER, .file = "" };

	symbol.function = op_profile_add_function(profile, op_profile_add_image(profile, &image),
						  OP_NAMED_BY_MARKER, name);
	return op_profile_add_node(
		profile, 0, op_profile_add_entry(profile, op_profile_add_symbol(profile, &symbol)));
}

void op_idle_threads_fold(const struct op_idle_threads *idle, struct op_profile *profile,
			  bool counted)
{
	size_t count = op_idle_threads_to_fold(idle, profile);

	if (!count)
		return;
	op_auto_free char *name = op_idle_line(counted ? count : 0);
	op_auto_free uint32_t *stand_ins = op_alloc(profile->threads.count, sizeof(*stand_ins));
	uint32_t node = add_idle_node(profile, name);

	op_vector_each(sample, &profile->samples) {
		if (!op_sample_is_idle(idle, profile, sample))
			continue;
		struct op_profile_context context = profile->contexts.items[sample->context];
		uint32_t *stand_in = &stand_ins[context.thread];

		if (!*stand_in) {
			*stand_in = op_profile_add_thread(
				profile, op_sample_process(profile, sample),
				&(struct op_thread_info){ 0, UINT64_MAX, name });
			profile->threads.items[*stand_in].folded++;
		}
		context.thread = *stand_in;
		context.end = OP_END_UNCHECKED;
		sample->context = op_profile_add_context(profile, context);
		sample->node = node;
	}
}
