#include "agents/jprof/code_events.h"

#include <pthread.h>

#include "agents/jprof/agent.h"
#include "agents/jprof/frames.h"
#include "agents/jprof/replay.h"
#include "agents/jprof/scopes.h"
#include "libop/base/clock.h"
#include "libop/base/text.h"

// The lock is held until the chunk is written, so that a method's record precedes its uses.
// Stubs do without it: their thread may hold a JVM lock that the JVMTI calls made here need.
static struct {
	pthread_mutex_t lock;
	const struct op_log_writer *log; // the one that `methods` is about
	uint32_t segment; // of that log
	struct jprof_methods methods;
	struct op_buffer chunk;
	struct op_buffer name;
	struct op_buffer scopes;
} loads = { .lock = PTHREAD_MUTEX_INITIALIZER };

static struct op_code new_code(const void *address, jint size)
{
	struct op_code code = { .time = op_now(), .address = (uintptr_t)address };

	code.size = address ? OP_MAX(size, 0) : 0;
	if (!jprof.options.omit_code)
		code.bytes = (struct op_bytes){ address, code.size };
	return code;
}

// Every piece of code reaches the log through here.
static bool write_code(struct op_log_writer *log, struct op_buffer *chunk, struct op_code *code)
{
	op_auto(op_buffer) struct op_buffer layout = { 0 };

	jprof_frames_describe(code, &layout);
	if (jprof.attached && code->kind == OP_CODE_METHOD)
		jprof_replay_judge_scopes(code);
	op_code_put(chunk, code);
	return op_log_write_chunk(log, chunk);
}

// Since JDK 21 a compiler thread writes stubs while the JVM starts, and a replay lists the one in
// progress with a null end. Its size is then that end less its address, cut to 32 bits: up to 2 GB,
// which must be neither read nor claimed. The finished stub gets an event of its own.
static bool is_unfinished(const struct op_code *stub)
{
	return !(uint32_t)(stub->address + stub->size);
}

void JNICALL jprof_on_stub(jvmtiEnv *jvmti, const char *name, const void *address, jint size)
{
	struct op_code code = new_code(address, size);
	op_auto(op_buffer) struct op_buffer chunk = { 0 };
	struct op_log_writer *log = jprof_log();

	(void)jvmti;
	code.name = name && *name ? name : "unnamed stub";
	code.kind = op_equal(code.name, "Interpreter") ? OP_CODE_INTERPRETER : OP_CODE_STUB;
	if (!log || !code.size || is_unfinished(&code) || !jprof_replay_admit(&code))
		return;
	op_log_chunk_begin(&chunk);
	write_code(log, &chunk, &code);
}

static void write_method(struct op_log_writer *log, const struct jprof_compilation *compilation,
			 struct op_code *code)
{
	if (!op_log_writer_is_active(log))
		return;
	if (loads.log != log) {
		loads.log = log;
		jprof_methods_forget(&loads.methods);
		loads.methods.last_id = 0;
	}
	uint32_t segment = op_log_writer_segment(log);
	if (loads.segment != segment)
		jprof_methods_forget(&loads.methods);
	loads.segment = segment;
	op_log_chunk_begin(&loads.chunk);
	jprof_scopes_build(compilation, &loads.methods, &loads.chunk, &loads.scopes);
	if (!loads.scopes.failed && !loads.methods.list.failed) {
		code->methods = op_buffer_bytes(&loads.methods.list);
		code->scopes = op_buffer_bytes(&loads.scopes);
	}
	// Even nameless code is logged, because it ends whatever was at its address.
	jprof_method_name(compilation->method, &loads.name);
	code->name = op_buffer_as_text(&loads.name);
	if (!*code->name)
		code->name = "unnamed method";
	if (!write_code(log, &loads.chunk, code))
		jprof_methods_forget(&loads.methods);
}

void JNICALL jprof_on_method_load(jvmtiEnv *jvmti, jmethodID method, jint size, const void *address,
				  jint map_length, const jvmtiAddrLocationMap *map,
				  const void *compile_info)
{
	struct op_code code = new_code(address, size);
	struct op_log_writer *log = jprof_log();
	struct jprof_compilation compilation = { .method = method,
						 .address = code.address,
						 .size = code.size,
						 .map = map,
						 .map_length = OP_MAX(map_length, 0),
						 .compile_info = compile_info };

	(void)jvmti;
	if (!log || !code.size)
		return;
	code.kind = jprof_method_is_native(method) ? OP_CODE_NATIVE_WRAPPER : OP_CODE_METHOD;
	if (!jprof_replay_admit(&code))
		return;
	pthread_mutex_lock(&loads.lock);
	write_method(log, &compilation, &code);
	pthread_mutex_unlock(&loads.lock);
}

// The method's class may be gone, so only the address can be used.
void JNICALL jprof_on_method_unload(jvmtiEnv *jvmti, jmethodID method, const void *address)
{
	struct op_log_record unload = { .type = OP_RECORD_UNLOAD,
					.time = op_now(),
					.address = (uintptr_t)address };
	struct op_log_writer *log = jprof_log();

	(void)jvmti;
	(void)method;
	if (log)
		op_log_write(log, &unload);
}
