/* Tells the profiler about code that a program generates. See libopagent(3).
 *
 * Any thread may call these functions, and so may a forked child; a signal handler may not.
 * They copy their arguments. Those that take a handle return 0, or -1 with errno set.
 */
#ifndef OPAGENT_H
#define OPAGENT_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void *op_agent_t;

/* The code from `vma` up to the next entry's address came from this line. */
struct debug_line_info {
	unsigned long vma;
	unsigned int lineno;
	const char *filename;
};

/* Returns a handle, or NULL with errno set. */
op_agent_t op_open_agent(void);
int op_close_agent(op_agent_t handle);

/* `size` bytes will run at `vma`, in place of any code that they overlap. `code` points to those
 * bytes or to a copy, or is NULL. */
int op_write_native_code(op_agent_t handle, const char *name, uint64_t vma, const void *code,
			 unsigned int size);
/* Gives all the lines of code that was announced with the same `code` pointer. */
int op_write_debug_line_info(op_agent_t handle, const void *code, size_t count,
			     const struct debug_line_info *lines);
/* The code that starts at `vma` is gone. */
int op_unload_native_code(op_agent_t handle, uint64_t vma);

/* The version of this interface. */
int op_major_version(void);
int op_minor_version(void);

#ifdef __cplusplus
}
#endif

#endif
