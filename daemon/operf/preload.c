#include "daemon/operf/preload.h"

#include <sys/xattr.h>

#include "libop/base/file.h"
#include "libop/base/install.h"
#include "libop/base/text.h"
#include "libop/image/sections.h"

// Ours comes last, so that the user's own choices keep their effect.
static void extend(op_strings *variables, const char *name, const char *item)
{
	const char *list = getenv(name) ?: "";

	op_vector_push(variables, op_format("%s=%s%s%s", name, list, *list ? ":" : "", item));
}

struct op_error *operf_preload(const char *library, op_strings *variables)
{
	const char *sanitizer_options = getenv("ASAN_OPTIONS") ?: "";
	op_auto_free char *path = NULL;

	OP_TRY(op_find_library(library, &path));
	bool has_space = strchr(path, ' ');
	if (strpbrk(path, has_space ? ":;" : ":"))
		return op_error_new(
			"the loader cannot preload %s, because of the ':' or ';' in its "
			"path; install opscope elsewhere",
			path);
	// A space separates the items of LD_PRELOAD, but not those of LD_LIBRARY_PATH.
	extend(variables, "LD_PRELOAD", has_space ? library : path);
	if (has_space) {
		*strrchr(path, '/') = '\0';
		extend(variables, "LD_LIBRARY_PATH", path);
	}
	// AddressSanitizer otherwise refuses to start behind a preloaded library.
	if (!strstr(sanitizer_options, "verify_asan_link_order"))
		extend(variables, "ASAN_OPTIONS", "verify_asan_link_order=0");
	return NULL;
}

static char *find_command(const char *command)
{
	if (strchr(command, '/'))
		return op_strdup(command);
	for (const char *at = getenv("PATH") ?: "/bin:/usr/bin";; at++) {
		int length = (int)strcspn(at, ":");
		op_auto_free char *path =
			op_format("%.*s%s%s", length, at, length ? "/" : "", command);
		struct stat status;

		if (!access(path, X_OK) && !stat(path, &status) && S_ISREG(status.st_mode))
			return op_take(&path);
		at += length;
		if (!*at)
			return NULL;
	}
}

static bool gains_privilege(const char *path)
{
	struct stat status;

	return !stat(path, &status) &&
	       ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
		(status.st_mode & S_ISGID && status.st_gid != getgid()) ||
		(getuid() && getxattr(path, "security.capability", NULL, 0) > 0));
}

static bool is_static(const struct op_elf *elf)
{
	GElf_Phdr header;
	uint64_t address;

	for (int i = 0; gelf_getphdr(op_elf_handle(elf), i, &header); i++)
		if (header.p_type == PT_INTERP)
			return false;
	// The loader has no interpreter either.
	return !op_elf_find_export(elf, "_rtld_global", &address);
}

static bool has_hooks(const struct op_elf *elf)
{
	static const char hook[] = "__cyg_profile_func_enter";
	op_auto(op_buffer) struct op_buffer names = { 0 };
	GElf_Shdr table;

	return op_section_named(elf, ".dynstr", &table) &&
	       op_elf_read_table(elf, table.sh_offset, table.sh_size, &names) && names.size &&
	       memmem(names.data, names.size, hook, sizeof(hook));
}

struct operf_program operf_examine(const char *command)
{
	op_auto_free char *path = find_command(command);
	op_auto(op_elf) struct op_elf *elf = NULL;
	struct operf_program program = { 0 };

	if (!path)
		return program;
	op_error_free(op_elf_open(path, &elf));
	if (gains_privilege(path))
		program.obstacle = "is setuid or setgid or has capabilities, so the loader ignores "
				   "LD_PRELOAD; profile a plain copy of it";
	else if (elf && is_static(elf))
		program.obstacle = "is linked statically, so nothing can be preloaded into it; "
				   "link it without -static";
	else if (elf && op_elf_is_64_bit(elf) != (sizeof(void *) == sizeof(uint64_t)))
		program.obstacle = "has another word size than the library to preload; "
				   "build it for this machine's own";
	program.has_hooks = elf && has_hooks(elf);
	return program;
}
