#include "daemon/collector/jvm_code.h"

#include "daemon/collector/jvm.h"
#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/hotspot/debug_info.h"
#include "libop/hotspot/flags.h"
#include "libop/hotspot/routines.h"

// Code that was replaced this soon after it was last seen leaves the samples between in doubt.
// More frequent rounds narrow that, for a while.
#define QUICK_REUSE OP_SECOND
#define HURRY (5 * OP_SECOND)
#define SOURCE_KEY UINT64_MAX

struct jvm_code {
	struct op_code_source source;
	struct op_collector_context *context;
	struct op_process *process;
	const struct op_hotspot_tables *tables;
	struct op_hotspot_cache cache;
	bool has_exact_scopes;
	bool looked_for_routines;
	uint64_t routines; // the address of their list, or 0

	// The code last read.
	struct op_hotspot_blob blob;
	struct op_hotspot_routine routine;
	struct op_code code;
	struct op_hotspot_debug_info debug_info;
	struct op_buffer name;
	struct op_buffer bytes;
	struct op_buffer methods;
	struct op_buffer layout;
};

static void identify_stub(struct jvm_code *jvm, uint64_t address, const char *blob_name)
{
	struct op_hotspot_routine *routine = &jvm->routine;
	// Only plain buffers hold routines, and those have no frame size.
	bool may_have_routines = !jvm->blob.layout.frame_size;

	if (may_have_routines && !jvm->looked_for_routines) {
		jvm->looked_for_routines = true;
		jvm->routines = op_jvm_symbol(jvm->context, jvm->process, OP_HOTSPOT_ROUTINE_LIST);
	}
	op_hotspot_find_routine(&jvm->tables->memory, may_have_routines ? jvm->routines : 0,
				&jvm->blob, address, routine);
	if (!*routine->name)
		memcpy(routine->name, blob_name, sizeof(routine->name));
	jvm->code.name = routine->name;
	jvm->code.kind = op_equal(blob_name, "Interpreter") ? OP_CODE_INTERPRETER : OP_CODE_STUB;
	jvm->code.address = routine->start;
	jvm->code.size = routine->end - routine->start;
}

// Sets what the blob's header says.
static bool identify(struct jvm_code *jvm, uint64_t address)
{
	struct op_hotspot_blob *blob = &jvm->blob;
	struct op_code *code = &jvm->code;
	char name[OP_HOTSPOT_NAME_SIZE];

	*code = (struct op_code){ .time = jvm->context->horizon, .flags = OP_CODE_REPLAYED };
	if (!op_hotspot_find_blob(&jvm->cache, address, blob) ||
	    !op_hotspot_string(&jvm->tables->memory,
			       op_hotspot_blob_field(jvm->tables, blob, OP_HS_BLOB_NAME), name,
			       sizeof(name)) ||
	    !*name)
		return false;
	if (!op_equal(name, "nmethod") && !op_equal(name, "native nmethod")) {
		identify_stub(jvm, address, name);
		return true;
	}
	op_hotspot_describe_method(jvm->tables, blob);
	code->kind = op_equal(name, "nmethod") ? OP_CODE_METHOD : OP_CODE_NATIVE_WRAPPER;
	code->address = blob->code_start;
	code->size = blob->code_end - blob->code_start;
	code->tier = blob->tier;
	code->compile_id = blob->compile_id;
	code->flags |= blob->is_osr ? OP_CODE_OSR : 0;
	return true;
}

static bool is_method(const struct op_code *code)
{
	return code->kind == OP_CODE_METHOD || code->kind == OP_CODE_NATIVE_WRAPPER;
}

static bool read_method(struct jvm_code *jvm)
{
	struct op_hotspot_debug_info *info = &jvm->debug_info;
	struct op_code *code = &jvm->code;
	const char *name;

	op_buffer_clear(&jvm->name);
	op_buffer_clear(&jvm->methods);
	if (!op_jvm_method(jvm->context, jvm->process, jvm->blob.method, true, &name))
		return false;
	op_buffer_text(&jvm->name, name);
	op_hotspot_debug_info_read(info, jvm->tables, &jvm->blob);
	op_vector_each(method, &info->methods)
		op_buffer_varint(&jvm->methods,
				 op_jvm_method(jvm->context, jvm->process, *method, false, &name));
	code->name = op_buffer_as_text(&jvm->name);
	code->methods = op_buffer_bytes(&jvm->methods);
	code->scopes = op_buffer_bytes(&info->scopes);
	if (code->scopes.size && !jvm->has_exact_scopes)
		code->flags |= OP_CODE_SAFEPOINTS_ONLY;
	return true;
}

// Reads the rest of what identify() found.
static bool read_contents(struct jvm_code *jvm)
{
	struct op_code *code = &jvm->code;

	op_buffer_clear(&jvm->bytes);
	op_buffer_clear(&jvm->layout);
	if (code->size > OP_CODE_SIZE_LIMIT ||
	    !op_memory_append(&jvm->tables->memory, code->address, code->size, &jvm->bytes) ||
	    (is_method(code) && !read_method(jvm)))
		return false;
	op_hotspot_layout_put(&jvm->layout, &jvm->blob.layout);
	code->bytes = op_buffer_bytes(&jvm->bytes);
	code->layout = op_buffer_bytes(&jvm->layout);
	// If the blob is the same after all these reads, they were of one compilation.
	return !is_method(code) ||
	       op_hotspot_holds_compilation(jvm->tables, op_jvm_fresh_memory(jvm->process),
					    jvm->blob.address, code->compile_id);
}

static bool no_event(struct op_code_source *source, struct op_code_event *event)
{
	(void)source;
	(void)event;
	return false;
}

// The cookie is the code's address. It is asked for at once, and again for each new slice.
static bool give_code(struct op_code_source *source, uint64_t cookie, struct op_code *code)
{
	struct jvm_code *jvm = (struct jvm_code *)source;
	bool is_read = jvm->code.bytes.size && jvm->code.address == cookie;

	if (!is_read &&
	    !(identify(jvm, cookie) && jvm->code.address == cookie && read_contents(jvm)))
		return false;
	*code = jvm->code;
	jvm->code.bytes.size = 0;
	return true;
}

static struct op_error *no_damage(struct op_code_source *source)
{
	(void)source;
	return NULL;
}

static void free_source(struct op_code_source *source)
{
	struct jvm_code *jvm = (struct jvm_code *)source;

	op_hotspot_debug_info_cleanup(&jvm->debug_info);
	op_buffer_cleanup(&jvm->name);
	op_buffer_cleanup(&jvm->bytes);
	op_buffer_cleanup(&jvm->methods);
	op_buffer_cleanup(&jvm->layout);
	free(jvm);
}

static struct jvm_code *source_of(struct op_collector_context *context, struct op_process *process)
{
	static const struct op_code_source_type type = {
		.next = no_event, .code = give_code, .damage = no_damage, .free = free_source
	};
	struct op_code_source *known =
		process->jit ? op_jit_source(process->jit, SOURCE_KEY) : NULL;
	const struct op_hotspot_tables *tables = op_jvm_tables(context, process);
	struct op_hotspot_cache cache;

	if (tables)
		context->reading_until = context->horizon + OP_SECOND;
	if (!tables || known)
		return tables ? (struct jvm_code *)known : NULL;
	if (!op_hotspot_cache_is_understood(tables))
		op_jvm_note_unknown(context, process);
	if (!op_hotspot_cache_is_understood(tables) || !op_hotspot_cache_open(&cache, tables))
		return NULL;
	struct jvm_code *jvm = op_new(struct jvm_code);
	jvm->source = (struct op_code_source){ &type, .omits_unloads = true };
	jvm->context = context;
	jvm->process = process;
	jvm->tables = tables;
	jvm->cache = cache;
	jvm->has_exact_scopes = op_hotspot_flag_is_on(tables, "DebugNonSafepoints");
	op_jit_add_source(op_jit_of(context, process), &jvm->source, SOURCE_KEY, NULL);
	return (struct jvm_code *)op_jit_source(process->jit, SOURCE_KEY);
}

static void trust(const struct op_live_code *code, uint64_t blob, uint64_t now)
{
	// These three fields are ours, though the table holds them.
	struct op_live_code *live = (struct op_live_code *)code;

	live->blob = blob;
	live->checked = now;
	live->trusted_until = op_jvm_trust(live->code.time, now);
}

const struct op_live_code *op_jvm_code_find(struct op_collector_context *context,
					    struct op_process *process, uint64_t address)
{
	if (process->jit && op_jit_has_open_log(process->jit))
		return NULL;
	struct jvm_code *jvm = source_of(context, process);
	if (!jvm || !identify(jvm, address) || !read_contents(jvm))
		return NULL;
	uint64_t blob = jvm->blob.address;
	op_jit_load(process->jit, &jvm->source, jvm->code.address, jvm->code.size);
	const struct op_live_code *live = op_jit_find(process->jit, address);
	if (live && live->source == &jvm->source)
		trust(live, blob, context->horizon);
	return live;
}

static bool is_same(const struct op_code *now, const struct op_code *before)
{
	return is_method(before) ? is_method(now) && now->compile_id == before->compile_id :
				   !is_method(now);
}

bool op_jvm_code_check(struct op_collector_context *context, struct op_process *process,
		       const struct op_live_code *live, uint64_t address)
{
	struct jvm_code *jvm = op_hotspot_owns(&live->code) ? source_of(context, process) : NULL;
	uint64_t now = context->horizon;

	if (jvm && live->blob && is_method(&live->code) &&
	    op_hotspot_holds_compilation(jvm->tables, op_jvm_fresh_memory(process), live->blob,
					 live->code.compile_id)) {
		trust(live, live->blob, now);
		return true;
	}
	struct op_hotspot_blob blob;
	bool is_stub = !is_method(&live->code);
	// A sample ran there, so if the JVM has gone or the place is free, it ran the code we know.
	if (!jvm || !op_hotspot_find_blob(&jvm->cache, address, &blob)) {
		trust(live, live->blob, now);
		((struct op_live_code *)live)->trusted_until = now;
		return true;
	}
	if ((is_stub && blob.address == live->blob) || !identify(jvm, address) ||
	    is_same(&jvm->code, &live->code)) {
		trust(live, blob.address, now);
		return true;
	}
	if (now - live->checked < QUICK_REUSE)
		context->hurry_until = now + HURRY;
	op_jit_end(process->jit, live);
	return false;
}
