#include "agents/jprof/replay.h"

#include <pthread.h>

#include "agents/jprof/frames.h"

enum { COMPILE_ID_LIMIT = 1 << 26 };

struct range {
	uint64_t start;
	uint64_t end;
};

static struct {
	pthread_mutex_t lock;
	enum { WAITING, RUNNING, DONE } phase;
	pthread_t thread;
	struct op_buffer logged; // a struct range for each of the few thousand pieces so far
	struct op_buffer methods; // the same for replayed methods, of which there may be far more
} replay = { .lock = PTHREAD_MUTEX_INITIALIZER };

void jprof_replay_expect(void)
{
	pthread_mutex_lock(&replay.lock);
	replay.phase = WAITING;
	op_buffer_clear(&replay.logged);
	pthread_mutex_unlock(&replay.lock);
}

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
	op_buffer_cleanup(&replay.methods);
	replay.logged = replay.methods = (struct op_buffer){ 0 };
	pthread_mutex_unlock(&replay.lock);
}

static bool is_blob(const struct op_code *code)
{
	return code->kind == OP_CODE_STUB || code->kind == OP_CODE_INTERPRETER;
}

// The JVM replays the stubs in a blob before the blob itself.
static bool admit_replayed(struct op_code *code, struct range range, const struct op_buffer *ranges)
{
	const struct range *logged = (const struct range *)ranges->data;

	code->flags |= OP_CODE_REPLAYED;
	for (size_t i = 0; i < ranges->size / sizeof(*logged); i++) {
		if (logged[i].end <= range.start || range.end <= logged[i].start)
			continue;
		if (logged[i].start == range.start && logged[i].end == range.end)
			return false;
		if (is_blob(code) && (range.start < logged[i].start || logged[i].end < range.end))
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
		admitted = admit_replayed(code, range, &replay.logged) &&
			   (!is_blob(code) || admit_replayed(code, range, &replay.methods));
	if (admitted && replay.phase != DONE)
		op_buffer_add(code->flags & OP_CODE_REPLAYED && !is_blob(code) ? &replay.methods :
										 &replay.logged,
			      &range, sizeof(range));
	pthread_mutex_unlock(&replay.lock);
	return admitted;
}

void jprof_replay_judge_scopes(struct op_code *code)
{
	static struct op_buffer exact; // a bit for each compile id whose event came by itself
	size_t byte = code->compile_id / 8;
	unsigned bit = 1U << code->compile_id % 8;

	if (code->flags & OP_CODE_REPLAYED) {
		if (!jprof_frames_are_always_exact() &&
		    !(byte < exact.size && exact.data[byte] & bit))
			code->flags |= OP_CODE_SAFEPOINTS_ONLY;
	} else if (code->compile_id && code->compile_id < COMPILE_ID_LIMIT) {
		while (exact.size <= byte && !exact.failed)
			op_buffer_add(&exact, "", 1);
		if (byte < exact.size)
			exact.data[byte] |= bit;
	}
}
