#include "libop/proc/usage.h"

#include <ctype.h>
#include <stdio.h>

#include "libop/base/text.h"
#include "libop/proc/task.h"

#define SIZE_LIMIT (UINT64_C(1) << 62)

static bool take_size(const char *text, const char *suffix, uint64_t unit, uint64_t *size)
{
	char *end;

	text += strspn(text, " \t");
	if (!isdigit((unsigned char)*text))
		return false;
	uint64_t count = strtoull(text, &end, 10);
	if (count >= SIZE_LIMIT / unit || !op_after_prefix(end, suffix))
		return false;
	*size = count * unit;
	return true;
}

static bool take_field(const char *line, const char *key, uint64_t *size)
{
	const char *rest = op_after_prefix(line, key);

	return rest && *rest == ':' && take_size(rest + 1, " kB", 1024, size);
}

bool op_size_field_parse(const char *text, const char *key, uint64_t *size)
{
	for (const char *at = text; (at = strstr(at, key)); at++)
		if ((at == text || at[-1] == '\n') && take_field(at, key, size))
			return true;
	return false;
}

bool op_size_file_parse(const char *text, uint64_t *size)
{
	return take_size(text, "\n", 1, size);
}

const struct op_mapping_usage *op_smaps_parser_feed(struct op_smaps_parser *parser,
						    const char *line)
{
	struct op_mapping_usage *usage = &parser->usage;
	uint64_t size;

	if (!isupper((unsigned char)*line)) {
		free(parser->header);
		parser->header = op_strdup(line);
		*usage = (struct op_mapping_usage){ 0 };
		if (op_mapping_parse(parser->header, &usage->mapping, &usage->executable))
			usage->accessible = !op_after_prefix(strchr(line, ' '), " ---");
		else
			free(op_take(&parser->header));
	} else if (take_field(line, "Rss", &size)) {
		usage->resident = size;
	} else if (take_field(line, "Pss", &size)) {
		usage->proportional = size;
	} else if (take_field(line, "AnonHugePages", &size) || take_field(line, "Locked", &size)) {
		usage->unasked = OP_MAX(usage->unasked, size);
	} else if (parser->header && op_after_prefix(line, "VmFlags:")) {
		return usage;
	}
	return NULL;
}

void op_smaps_parser_cleanup(struct op_smaps_parser *parser)
{
	free(op_take(&parser->header));
}

bool op_proc_each_usage(pid_t tid, void (*visit)(void *, const struct op_mapping_usage *),
			void *context)
{
	op_auto(op_smaps_parser) struct op_smaps_parser parser = { 0 };
	FILE *file = fopen(op_proc_path(tid, "smaps").text, "re");
	op_auto_free char *line = NULL;
	size_t capacity = 0;
	char first;

	if (!file)
		return false;
	while (getline(&line, &capacity, file) > 0) {
		line[strcspn(line, "\n")] = 0;
		const struct op_mapping_usage *usage = op_smaps_parser_feed(&parser, line);
		if (usage)
			visit(context, usage);
	}
	// The file just ends early when the address space goes, and is empty from then on.
	bool whole = !ferror(file) && pread(fileno(file), &first, 1, 0) == 1;
	fclose(file);
	return whole;
}

bool op_blocked_stack_parse(const char *text, uint64_t *stack_pointer, uint64_t *pc)
{
	// The last two words are the stack pointer and the program counter.
	const char *last = strrchr(text, ' ');
	const char *word = last ? memrchr(text, ' ', last - text) : NULL;

	*stack_pointer = word ? strtoull(word, NULL, 16) : 0;
	*pc = word ? strtoull(last, NULL, 16) : 0;
	return *stack_pointer;
}
