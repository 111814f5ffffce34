#include "libop/control/checks.h"

#include <elf.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/units.h"
#include "libop/base/io.h"

struct op_error *op_check_choices(const op_strings *items, const char *choices)
{
	op_auto_free char *all = op_format(", %s,", choices);

	op_vector_each(item, items) {
		op_auto_free char *wanted = op_format(", %s,", *item);

		if (strchr(*item, ',') || !strstr(all, wanted))
			return op_error_new("'%s' is unknown; choose from %s", *item, choices);
	}
	return NULL;
}

struct op_error *op_check_vmlinux(const char *path)
{
	op_auto_close int fd = -1;
	char magic[SELFMAG];

	OP_TRY(op_open_regular(AT_FDCWD, path, 0, &fd, NULL));
	if (op_read_at(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
		return op_error_new("%s is not an ELF file; give the uncompressed vmlinux, not "
				    "vmlinuz",
				    path);
	return NULL;
}

struct op_error *op_parse_memory_period(const char *text, uint64_t *period)
{
	OP_TRY(op_parse_duration(text, OP_MILLISECOND, period));
	if (*period < 50 * OP_MILLISECOND)
		return op_error_new("the shortest period is 50 ms; give 50 or more");
	if (*period > 86400 * OP_SECOND)
		return op_error_new("the longest period is a day; give less");
	return NULL;
}
