#include "daemon/collector/spent_logs.h"

enum { REMEMBERED_LIMIT = 256 }; // the rest are left to the cleaner

static bool is_gone(struct op_log_dir *dir, const char *name)
{
	return op_log_dir_remove_closed(dir, name) || !op_log_dir_has(dir, name);
}

void op_spent_logs_add(struct op_spent_logs *spent, struct op_log_dir *dir, const char *name)
{
	if (!is_gone(dir, name) && spent->names.count < REMEMBERED_LIMIT)
		op_vector_push(&spent->names, op_strdup(name));
}

void op_spent_logs_retry(struct op_spent_logs *spent, struct op_log_dir *dir)
{
	size_t kept = 0;

	op_vector_each(name, &spent->names) {
		if (is_gone(dir, *name))
			free(*name);
		else
			spent->names.items[kept++] = *name;
	}
	spent->names.count = kept;
}
