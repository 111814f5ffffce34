#include "agents/jprof/replay.h"

#include <pthread.h>

struct range {
	uint64_t start;
	uint64_t end;
};

static struct {
	pthread_mutex_t lock;
	enum { WAITING, RUNNING, DONE } phase;
	pthread_t thread;
	struct op_buffer logged; // a struct range for each of the few thousand pieces so far
} replay = { .lock = PTHREAD_MUTEX_INITIALIZER };

void jprof_replay(jvmtiEnv *jvmti)
{
	pthread_mutex_lock(&replay.lock);
	replay.phase = RUNNING;
	replay.thread = pthread_self();
	pthread_mutex_unlock(&replay.lock);

	// Methods first: a blob that was freed under the replay then cannot end its successor.
	(*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
	(*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);

	pthread_mutex_lock(&replay.lock);
	replay.phase = DONE;
	op_buffer_cleanup(&replay.logged);
	pthread_mutex_unlock(&replay.lock);
}

// The JVM replays the stubs in a blob before the blob itself.
static bool admit_replayed(struct op_code *code, struct range range)
{
	const struct range *logged = (const struct range *)replay.logged.data;
	bool is_blob = code->kind == OP_CODE_STUB || code->kind == OP_CODE_INTERPRETER;

	code->flags |= OP_CODE_REPLAYED;
	for (size_t i = 0; i < replay.logged.size / sizeof(*logged); i++) {
		if (logged[i].end <= range.start || range.end <= logged[i].start)
			continue;
		if (logged[i].start == range.start && logged[i].end == range.end)
			return false;
		if (is_blob && (range.start < logged[i].start || logged[i].end < range.end))
			code->flags |= OP_CODE_CONTAINER;
	}
	return true;
}

bool jprof_replay_admit(struct op_code *code)
{
	struct range range = { code->address, code->address + code->size };
	bool admitted = true;

	pthread_mutex_lock(&replay.lock);
	if (replay.phase == RUNNING && pthread_equal(replay.thread, pthread_self()))
		admitted = admit_replayed(code, range);
	if (admitted && replay.phase != DONE)
		op_buffer_add(&replay.logged, &range, sizeof(range));
	pthread_mutex_unlock(&replay.lock);
	return admitted;
}
