#include "daemon/operf/litter.h"

#include <errno.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/image/runtime_names.h"

// CPython appends to a map that an earlier process with its pid left, so the birth counts.
static bool is_new(const struct operf_litter *litter, int fd)
{
	struct statx status;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_BTIME | STATX_MTIME, &status))
		return false;
	struct statx_timestamp time =
		status.stx_mask & STATX_BTIME ? status.stx_btime : status.stx_mtime;
	return (uint64_t)time.tv_sec * OP_SECOND + time.tv_nsec >= litter->since;
}

// The first name in a map tells who wrote it. A runtime that ended early leaves an empty one.
static bool is_requested_map(const struct operf_litter *litter, int fd)
{
	char line[256] = "";
	ssize_t length = read(fd, line, sizeof(line) - 1);
	const char *size = strchr(line, ' ');
	const char *name = size ? strchr(size + 1, ' ') : NULL;

	if (!name)
		return !length;
	enum op_runtime runtime = op_runtime_of_name(name + 1);
	return (runtime == OP_RUNTIME_V8 && litter->node_maps) ||
	       (runtime == OP_RUNTIME_CPYTHON && litter->python_maps);
}

// Frees the path.
static void remove_file(const struct operf_litter *litter, char *path, bool is_map,
			struct op_error **failure)
{
	op_auto_close int fd = -1;
	op_auto(op_error) struct op_error *absent =
		op_open_regular(AT_FDCWD, path, O_NOFOLLOW, &fd, NULL);

	if (!absent && is_new(litter, fd) && (!is_map || is_requested_map(litter, fd)) &&
	    unlink(path) && errno != ENOENT && !*failure)
		*failure = op_error_sys(errno, "cannot remove %s", path);
	free(path);
}

struct op_error *operf_litter_remove(const struct operf_litter *litter)
{
	struct op_error *failure = NULL;

	op_map_each(slot, &litter->tgids) {
		unsigned tgid = (unsigned)slot->key;

		if (litter->node_maps || litter->python_maps)
			remove_file(litter, op_format("/tmp/perf-%u.map", tgid), true, &failure);
		if (litter->dotnet_directory)
			remove_file(litter,
				    op_format("%s/jit-%u.dump", litter->dotnet_directory, tgid),
				    false, &failure);
	}
	return failure;
}

void operf_litter_cleanup(struct operf_litter *litter)
{
	free(litter->dotnet_directory);
	op_map_cleanup(&litter->tgids);
}
