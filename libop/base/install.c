#include "libop/base/install.h"

#include "libop/base/file.h"

// Relative directories start from the running program's.
static struct op_error *find(const char *name, const char *const *directories, char **path)
{
	op_auto_free char *home = op_read_link(AT_FDCWD, "/proc/self/exe");

	if (!home)
		return op_error_new("cannot find %s: /proc is not mounted", name);
	*strrchr(home, '/') = 0;
	for (const char *const *directory = directories; *directory; directory++) {
		op_auto_free char *candidate =
			op_format("%s/%s", **directory == '/' ? "" : home, *directory);
		op_auto_free char *resolved = realpath(candidate, NULL);

		*path = resolved ? op_format("%s/%s", resolved, name) : NULL;
		if (*path && !access(*path, R_OK))
			return NULL;
		free(op_take(path));
	}
	return op_error_new("cannot find %s near %s; install opscope again", name, home);
}

struct op_error *op_find_program(const char *name, char **path)
{
	return find(name, (const char *const[]){ ".", OP_BINDIR, NULL }, path);
}

struct op_error *op_find_library(const char *name, char **path)
{
	return find(name, (const char *const[]){ ".libs", "../lib", OP_LIBDIR, NULL }, path);
}
