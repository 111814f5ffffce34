// The entry point for -Xrunjprof, and the agent for JVMs that have JVMPI.
#include <dlfcn.h>
#include <pthread.h>

#include "agents/jprof/agent.h"
#include "agents/jprof/jvmpi_methods.h"
#include "libop/base/clock.h"
#include "libop/session/scopes.h"

static struct jvmpi *jvmpi;
// Never held during a call into the JVM, which may send an event from within it.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int by_offset(const void *left, const void *right)
{
	const struct jvmpi_line *a = left;
	const struct jvmpi_line *b = right;

	return OP_COMPARE(a->offset, b->offset) ?: OP_COMPARE(a->line, b->line);
}

// Each entry of the table covers the code up to the next.
static void add_lines(struct op_buffer *scopes, const struct jvmpi_code *given)
{
	size_t count = given->lines ? OP_MAX(given->line_count, 0) : 0;
	op_auto_free struct jvmpi_line *lines = count ? calloc(count, sizeof(*lines)) : NULL;
	struct op_scope_range last = { 0 };
	struct op_scope scope = { 0 };

	if (!lines)
		return;
	memcpy(lines, given->lines, count * sizeof(*lines));
	qsort(lines, count, sizeof(*lines), by_offset);
	for (size_t i = 0; i < count && lines[i].offset < given->size; i++) {
		op_scopes_put(scopes, &last, OP_MAX(lines[i].offset, 0), &scope,
			      scope.position > 0);
		scope.position = lines[i].line;
	}
	op_scopes_put(scopes, &last, given->size, &scope, scope.position > 0);
}

// The method's id in the log. Its record goes in the chunk if the log lacks it.
static uint64_t refer(const struct jprof_known_method *method, struct op_buffer *chunk)
{
	static uint64_t last_id;

	if (method->log_id)
		return method->log_id;
	op_method_put(chunk, &(struct op_method){ .id = ++last_id,
						  .name = method->name,
						  .file = method->file,
						  .flags = OP_METHOD_POSITIONS_ARE_LINES });
	return last_id;
}

static void write_code(struct op_log_writer *log, const struct jvmpi_code *given, uint64_t time)
{
	struct jprof_known_method *method = jprof_method_recall(given->method);
	op_auto(op_buffer) struct op_buffer chunk = { 0 };
	op_auto(op_buffer) struct op_buffer methods = { 0 };
	op_auto(op_buffer) struct op_buffer scopes = { 0 };
	// Even nameless code is logged, because it ends whatever was at its address.
	struct op_code code = { .time = time,
				.address = (uintptr_t)given->address,
				.size = given->size,
				.name = method ? method->name : "unnamed method" };
	uint64_t log_id = 0;

	op_log_chunk_begin(&chunk);
	if (!jprof.options.omit_code)
		code.bytes = (struct op_bytes){ given->address, code.size };
	if (method) {
		method->address = method->compilations++ ? 0 : code.address;
		log_id = refer(method, &chunk);
		op_buffer_varint(&methods, log_id);
		add_lines(&scopes, given);
	}
	if (!methods.failed && !scopes.failed) {
		code.methods = op_buffer_bytes(&methods);
		code.scopes = op_buffer_bytes(&scopes);
	}
	op_code_put(&chunk, &code);
	if (op_log_write_chunk(log, &chunk) && method)
		method->log_id = log_id;
}

// A class may have been loaded before the agent. And its id is its address, which changes, so
// that the event of one class can make us forget another.
static void request_class(jmethodID method)
{
	pthread_mutex_lock(&lock);
	bool known = jprof_method_recall(method);
	pthread_mutex_unlock(&lock);
	if (known)
		return;
	jvmpi->disable_gc();
	void *class = jvmpi->class_of(method);
	if (class)
		jvmpi->request(JVMPI_CLASS_LOAD, class);
	jvmpi->enable_gc();
}

// The event does not say which compilation ends. If that is in doubt, the next load there ends it.
static void write_unload(struct op_log_writer *log, jmethodID id, uint64_t time)
{
	struct jprof_known_method *method = jprof_method_recall(id);

	if (!method || !method->compilations)
		return;
	if (!--method->compilations && method->address)
		op_log_write(log, &(struct op_log_record){ .type = OP_RECORD_UNLOAD,
							   .time = time,
							   .address = method->address });
}

static void on_event(const struct jvmpi_event *event)
{
	uint64_t time = op_now();
	jint type = event->type & ~JVMPI_REQUESTED;
	struct op_log_writer *log = jprof_log();

	if (!log)
		return;
	if (type == JVMPI_SHUTDOWN) {
		op_log_writer_finish(log);
		return;
	}
	if (type == JVMPI_CODE_LOAD)
		request_class(event->code.method);
	pthread_mutex_lock(&lock);
	if (type == JVMPI_CLASS_LOAD)
		jprof_class_remember(&event->class);
	else if (type == JVMPI_CLASS_UNLOAD)
		jprof_class_forget(event->unloaded_class);
	else if (type == JVMPI_CODE_LOAD && event->code.address && event->code.size > 0)
		write_code(log, &event->code, time);
	else if (type == JVMPI_CODE_UNLOAD)
		write_unload(log, event->unloaded_method, time);
	pthread_mutex_unlock(&lock);
}

// Any result but JNI_OK would stop the JVM from starting.
static jint JNICALL on_load(JavaVM *vm, char *options, void *reserved)
{
	static const jint optional[] = { JVMPI_CLASS_LOAD, JVMPI_CLASS_UNLOAD, JVMPI_CODE_UNLOAD,
					 JVMPI_SHUTDOWN };
	void *table = NULL;

	if (jprof.jvmti || (*vm)->GetEnv(vm, &table, JVMPI_VERSION) != JNI_OK)
		return Agent_OnLoad(vm, options, reserved);
	jprof_options_parse(&jprof.options, options);
	jvmpi = table;
	jvmpi->notify = on_event;
	for (size_t i = 0; i < OP_LENGTH(optional); i++)
		jvmpi->enable(optional[i], NULL);
	if (jvmpi->enable(JVMPI_CODE_LOAD, NULL))
		jprof_say("this JVM does not report compiled methods; they will have no names");
	return JNI_OK;
}

// JVM_GetManagement came with JDK 5, as JVMTI did.
static bool is_hotspot_with_jvmti(void)
{
	void *library = dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD);

	if (!library)
		return false;
	bool found = dlsym(library, "gHotSpotVMStructs") && dlsym(library, "JVM_GetManagement");
	dlclose(library);
	return found;
}

// HotSpot calls JVM_OnLoad late in its start-up, when it may refuse to hand out JVMTI. If dlsym()
// finds no such entry, it calls Agent_OnLoad at the usual time instead.
static __attribute__((used)) __typeof__(on_load) *choose_entry(void)
{
	return is_hotspot_with_jvmti() ? NULL : on_load;
}

JNIEXPORT jint JNICALL JVM_OnLoad(JavaVM *vm, char *options, void *reserved)
	__attribute__((ifunc("choose_entry")));
