#include "pp/export/destination.h"

#include <elf.h>
#include <errno.h>

#include "libop/base/file.h"
#include "libop/base/io.h"
#include "libop/base/text.h"
#include "libop/session/layout.h"

enum { LINK_LIMIT = 40 }; // as in the kernel

// Where opening the path would lead, whether or not the file exists. NULL sets errno.
static char *resolve(const char *path)
{
	op_auto_free char *at = op_absolute_path(path);

	for (int links = 0; links <= LINK_LIMIT; links++) {
		const char *name = op_basename(at);
		op_auto_free char *parent = op_strndup(at, name - at);
		op_auto_free char *directory = realpath(parent, NULL);

		if (!directory)
			return NULL;
		op_auto_free char *link = op_read_link(AT_FDCWD, at);
		if (!link)
			return op_format("%s/%s", directory, name);
		free(at);
		at = *link == '/' ? op_strdup(link) : op_format("%s/%s", directory, link);
	}
	errno = ELOOP;
	return NULL;
}

static bool is_within(const char *resolved, const char *directory, const char *name)
{
	op_auto_free char *path = op_format("%s/%s", directory, name);
	op_auto_free char *real = realpath(path, NULL);
	const char *rest = real ? op_after_prefix(resolved, real) : NULL;

	return rest && (!*rest || *rest == '/');
}

static bool is_in_recording(const char *resolved, const char *session_dir,
			    const struct op_profile *profile)
{
	static const char *const own[] = { "samples", OP_LOG_DIR, OP_LOCK_FILE };
	op_auto_free char *marker =
		op_format("%.*s" OP_INFO_FILE, (int)(op_basename(resolved) - resolved), resolved);

	for (size_t i = 0; i < OP_LENGTH(own); i++)
		if (is_within(resolved, session_dir, own[i]))
			return true;
	op_each_id(id, &profile->slices) {
		if (is_within(resolved, profile->slices.items[id].path, ".."))
			return true;
	}
	return !access(marker, F_OK);
}

// Binaries and debug files are inputs too, wherever they were found.
static bool is_elf(const char *path)
{
	op_auto_close int fd = -1;
	op_auto(op_error) struct op_error *error = op_open_regular(AT_FDCWD, path, 0, &fd, NULL);
	char magic[SELFMAG];

	return !error && op_read_at(fd, magic, SELFMAG, 0) == SELFMAG &&
	       !memcmp(magic, ELFMAG, SELFMAG);
}

struct op_error *op_export_destination(const char *path, const char *session_dir,
				       const struct op_profile *profile, char **target)
{
	op_auto_free char *resolved = resolve(path);

	if (!resolved)
		return op_error_sys(errno, "cannot write %s", path);
	if (is_in_recording(resolved, session_dir, profile))
		return op_error_new("%s is inside a recording; give -o a path outside it", path);
	if (is_elf(resolved))
		return op_error_new(
			"%s is a binary, which a profile may need; give -o another path", path);
	bool dangling = access(path, F_OK) && !faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW);
	*target = op_strdup(dangling ? resolved : path);
	return NULL;
}
