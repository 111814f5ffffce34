// Writes libopagent's calls to a jprof log. The caller keeps threads apart.
// All zeros is a journal without a log. Functions return 0 or an errno value.
#pragma once

#include "agents/opagent/opagent.h"
#include "libop/jit/log_writer.h"

struct opagent_journal {
	struct op_log_writer *log;
	void *loads; // a tsearch() tree of the live code
	void *files; // a tsearch() tree of the source files in the log
	uint64_t file_count;
};

int opagent_journal_open(struct opagent_journal *journal);
// In a forked child, this leaves the parent's log as it is.
void opagent_journal_cleanup(struct opagent_journal *journal);

int opagent_journal_load(struct opagent_journal *journal, const char *name, uint64_t address,
			 const void *bytes, uint32_t size);
int opagent_journal_lines(struct opagent_journal *journal, const void *pointer,
			  const struct debug_line_info *lines, size_t count);
int opagent_journal_unload(struct opagent_journal *journal, uint64_t address);
