#include "daemon/wall/kernel_stack.h"

#include "libop/base/file.h"
#include "libop/image/kallsyms.h"
#include "libop/proc/task.h"

enum { AMBIGUOUS = 1 };

uint64_t op_kernel_stack_key(const char *name, uint64_t size, const char *module)
{
	return op_hash(name, strlen(name)) ^
	       op_hash_u64(module ? op_hash(module, strlen(module)) : size);
}

static void add_name(struct op_map *names, uint64_t key, uint64_t address)
{
	op_map_put(names, key, op_map_get(names, key) ? AMBIGUOUS : address);
}

void op_kernel_stack_load_names(struct op_map *names)
{
	op_auto(op_kallsyms) struct op_kallsyms reader = { 0 };
	op_auto_close int root = open("/", O_PATH | O_CLOEXEC);
	char text[OP_PROC_TEXT_SIZE];
	char name[OP_KERNEL_NAME_SIZE] = ""; // of the function whose size the next address gives
	uint64_t start = 0;

	if (!op_proc_read_start(getpid(), "stack", text))
		return;
	op_error_free(op_kallsyms_open(&reader, root));
	for (struct op_kallsyms_line line; op_kallsyms_next(&reader, &line);) {
		if (line.module && line.is_code)
			add_name(names, op_kernel_stack_key(line.name, 0, line.module),
				 line.address);
		// The kernel prints the first of a function's names.
		if (line.module || line.address <= start)
			continue;
		if (*name)
			add_name(names, op_kernel_stack_key(name, line.address - start, NULL),
				 start);
		start = line.address;
		// Padding before each function doubles the symbols, and is never on a stack.
		snprintf(name, sizeof(name), "%s",
			 line.is_code && strncmp(line.name, "__pfx_", 6) != 0 ? line.name : "");
	}
}

// "[<0>] NAME+0xOFFSET/0xSIZE", and for a module " [MODULE]" or " [MODULE BUILD-ID]".
static uint64_t parse_frame(const struct op_map *names, char *line)
{
	strsep(&line, " ");
	const char *name = strsep(&line, "+");

	if (!line)
		return 0;
	uint64_t offset = strtoull(line, &line, 16);
	uint64_t size = *line == '/' ? strtoull(line + 1, &line, 16) : 0;
	strsep(&line, "[");
	uint64_t start = op_map_get(names, op_kernel_stack_key(name, size, strsep(&line, " ]")));

	return start > AMBIGUOUS && offset <= size ? start + offset : 0;
}

size_t op_kernel_stack_parse(const struct op_map *names, char *text,
			     uint64_t chain[OP_KERNEL_STACK_LIMIT])
{
	size_t depth = 0;

	while (text && depth < OP_KERNEL_STACK_LIMIT) {
		chain[depth] = parse_frame(names, strsep(&text, "\n"));
		depth += chain[depth] != 0;
	}
	return depth;
}
