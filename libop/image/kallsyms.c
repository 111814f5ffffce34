#include "libop/image/kallsyms.h"

#include <errno.h>
#include <fcntl.h>

// Parses "ADDRESS TYPE NAME [MODULE]" in place. False if it is malformed or a name is too long.
static bool parse_line(char *text, struct op_kallsyms_line *line)
{
	char *end;

	line->address = strtoull(text, &end, 16);
	if (end == text || end[0] != ' ' || !end[1] || end[2] != ' ')
		return false;
	line->is_code = strchr("tTwW", end[1]);
	char *name = end + 3;
	size_t length = strcspn(name, "\t\n");
	char *module = name[length] == '\t' && name[length + 1] == '[' ? name + length + 2 : NULL;
	name[length] = 0;
	line->name = name;
	line->module = module;
	if (module) {
		end = strchr(module, ']');
		if (!end || end == module || end - module >= OP_MODULE_NAME_SIZE)
			return false;
		*end = 0;
	}
	return length && length < OP_KERNEL_NAME_SIZE;
}

struct op_error *op_kallsyms_open(struct op_kallsyms *reader, int root)
{
	int fd = openat(root, "proc/kallsyms", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return op_error_sys(errno, "cannot open /proc/kallsyms");
	reader->file = fdopen(fd, "r");
	if (!reader->file)
		op_out_of_memory();
	// The file claims a block size of 1 KiB, which would cost thousands of needless reads.
	setvbuf(reader->file, reader->block, _IOFBF, sizeof(reader->block));
	return NULL;
}

bool op_kallsyms_next(struct op_kallsyms *reader, struct op_kallsyms_line *line)
{
	while (reader->file && fgets_unlocked(reader->text, sizeof(reader->text), reader->file))
		if (parse_line(reader->text, line))
			return true;
	return false;
}

void op_kallsyms_cleanup(struct op_kallsyms *reader)
{
	if (reader->file)
		fclose(reader->file);
	reader->file = NULL;
}
