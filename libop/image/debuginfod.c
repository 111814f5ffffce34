#include "libop/image/debuginfod.h"

#include "libop/base/activity.h"
#include "libop/base/alloc.h"

#ifdef HAVE_ELFUTILS_DEBUGINFOD_H

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

// Loaded on demand: linking it would add curl and thirty more libraries to every command's start.
static char *fetch(const char *function, struct op_bytes build_id)
{
	static debuginfod_client *client; // kept, so that its connections are used again
	const char *urls = getenv("DEBUGINFOD_URLS");
	void *library =
		urls && *urls && build_id.size ? dlopen("libdebuginfod.so.1", RTLD_NOW) : NULL;
	char *path = NULL;

	if (!library)
		return NULL;
	__typeof__(&debuginfod_begin) begin = dlsym(library, "debuginfod_begin");
	__typeof__(&debuginfod_find_debuginfo) find = dlsym(library, function);
	if (!client && begin)
		client = begin();
	op_auto(op_activity) struct op_activity fetching = { .what = "asking debuginfod" };
	op_activity_begin(&fetching);
	op_auto_close int fd =
		client && find ? find(client, build_id.data, (int)build_id.size, &path) : -1;
	return fd >= 0 ? path : NULL;
}

#else

static char *fetch(const char *function, struct op_bytes build_id)
{
	(void)function;
	(void)build_id;
	return NULL;
}

#endif

char *op_debuginfod_debug_file(struct op_bytes build_id)
{
	return fetch("debuginfod_find_debuginfo", build_id);
}

char *op_debuginfod_executable(struct op_bytes build_id)
{
	return fetch("debuginfod_find_executable", build_id);
}
