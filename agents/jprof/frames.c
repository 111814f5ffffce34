#include "agents/jprof/frames.h"

#include <dlfcn.h>
#include <pthread.h>

#include "agents/jprof/agent.h"
#include "libop/base/io.h"
#include "libop/hotspot/code_cache.h"
#include "libop/hotspot/flags.h"

static struct op_hotspot_tables tables;
static bool understood;
static bool always_exact;

// The code cache checks each address against what the JVM has committed.
static bool read_own_memory(void *context, uint64_t address, void *data, size_t size)
{
	(void)context;
	if (!address)
		return false;
	memcpy(data, (const void *)(uintptr_t)address, size);
	return true;
}

static uint64_t find_export(void *library, const char *name)
{
	return (uintptr_t)dlsym(library, name);
}

void jprof_frames_start(void *address_in_libjvm)
{
	Dl_info libjvm;
	void *library = dladdr(address_in_libjvm, &libjvm) ?
				dlopen(libjvm.dli_fname, RTLD_LAZY | RTLD_NOLOAD) :
				NULL;

	if (!library)
		return;
	understood = op_hotspot_tables_read(&tables,
					    (struct op_memory_reader){ .read = read_own_memory },
					    find_export, library) &&
		     op_hotspot_cache_is_understood(&tables);
	always_exact = jprof.attached && jprof_frames_flag_is_on("DebugNonSafepoints");
	dlclose(library);
}

bool jprof_frames_flag_is_on(const char *name)
{
	return understood && op_hotspot_flag_is_on(&tables, name);
}

bool jprof_frames_are_always_exact(void)
{
	return always_exact;
}

uint32_t jprof_frames_tid(int memory, uint64_t java_thread)
{
	uint64_t link = op_hotspot_at(&tables, OP_HS_THREAD_OS);
	uint64_t id = op_hotspot_at(&tables, OP_HS_OS_THREAD_ID);
	uintptr_t os_thread = 0;
	uint32_t tid = 0;

	if (op_hotspot_has(&tables, OP_HS_THREAD_OS) &&
	    op_hotspot_has(&tables, OP_HS_OS_THREAD_ID) &&
	    op_read_at(memory, &os_thread, sizeof(os_thread), java_thread + link) > 0)
		op_read_at(memory, &tid, sizeof(tid), os_thread + id);
	return tid;
}

void jprof_frames_touch_stack(void)
{
	enum { SMALLEST_PAGE = 4096, LARGEST_COPY = 65536 };
	uintptr_t here = (uintptr_t)__builtin_frame_address(0);
	pthread_attr_t attributes;
	void *bottom = NULL;
	size_t size = 0;

	if (pthread_getattr_np(pthread_self(), &attributes))
		return;
	pthread_attr_getstack(&attributes, &bottom, &size);
	pthread_attr_destroy(&attributes);
	for (uintptr_t at = here; at - (uintptr_t)bottom < size && at - here < LARGEST_COPY;
	     at += SMALLEST_PAGE)
		(void)*(const volatile char *)at;
}

void jprof_frames_describe(struct op_code *code, struct op_buffer *layout)
{
	struct op_hotspot_cache cache;
	struct op_hotspot_blob blob;
	bool is_method = code->kind == OP_CODE_METHOD || code->kind == OP_CODE_NATIVE_WRAPPER;
	bool found = understood && op_hotspot_cache_open(&cache, &tables) &&
		     op_hotspot_find_blob(&cache, code->address, &blob);

	op_buffer_clear(layout);
	if (!understood) {
		op_hotspot_layout_put(layout, NULL);
	} else if (found && blob.code_start == code->address) {
		if (is_method)
			op_hotspot_describe_method(&tables, &blob);
		op_hotspot_layout_put(layout, &blob.layout);
	} else {
		// One of many routines in a blob, or code outside the cache: no fixed frame.
		found = false;
		op_hotspot_layout_put(layout, &(struct op_hotspot_layout){ 0 });
	}
	code->layout = layout->failed ? (struct op_bytes){ 0 } : op_buffer_bytes(layout);
	if (!found || !is_method)
		return;
	code->tier = blob.tier;
	code->compile_id = blob.compile_id;
	code->flags |= blob.is_osr ? OP_CODE_OSR : 0;
	// Some JVMs leave the method's stubs out of the size that they report.
	code->size = blob.code_end - blob.code_start;
	if (code->bytes.size)
		code->bytes.size = code->size;
}
