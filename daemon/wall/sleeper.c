#include "daemon/wall/sleeper.h"

#include <sys/uio.h>

#include "libop/event/machine.h"
#include "libop/event/open.h"
#include "libop/proc/task.h"
#include "libop/proc/usage.h"

static void read_user_stack(const struct op_sleeper_reader *reader, uint32_t tid, uint64_t sp,
			    uint64_t pc, struct op_sleeper *sleeper)
{
	const struct op_cpu *cpu = OP_HOST_CPU;
	size_t size = op_stack_tops_trim(reader->tops, tid, sp, sizeof(sleeper->stack));
	// The copy ends where the memory does.
	ssize_t copied = process_vm_readv((pid_t)tid, &(struct iovec){ sleeper->stack, size }, 1,
					  &(struct iovec){ (void *)(uintptr_t)sp, size }, 1, 0);

	for (int i = 0; i < __builtin_popcountll(cpu->perf_mask); i++)
		sleeper->registers[i] = cpu->from_perf[i] == cpu->sp ? sp :
					cpu->from_perf[i] == cpu->pc ? pc :
								       0;
	sleeper->denied = copied < 0 && op_event_is_forbidden(errno);
	sleeper->sample.abi = OP_ABI_64;
	sleeper->sample.registers = sleeper->registers;
	sleeper->sample.stack = (struct op_bytes){ sleeper->stack, OP_MAX(copied, 0) };
}

static void read_kernel_stack(const struct op_sleeper_reader *reader, uint32_t tid,
			      struct op_sleeper *sleeper)
{
	struct op_trace_sample *sample = &sleeper->sample;
	char text[OP_PROC_TEXT_SIZE];

	op_proc_read_start((pid_t)tid, "stack", text);
	sample->kernel_chain = sleeper->kernel_chain;
	sample->kernel_depth =
		op_kernel_stack_parse(&reader->kernel_names, text, sleeper->kernel_chain);
	sample->in_kernel = sample->kernel_depth;
	if (sample->in_kernel)
		sample->ip = sleeper->kernel_chain[0] - 1;
}

enum op_sleeper_result op_sleeper_read(const struct op_sleeper_reader *reader, uint32_t tid,
				       struct op_sleeper *sleeper)
{
	char text[OP_PROC_TEXT_SIZE];
	struct op_task_stat stat;
	uint64_t sp;

	if (!op_proc_stat((pid_t)tid, &stat))
		return errno == ENOENT || errno == ESRCH ? OP_SLEEPER_GONE : OP_SLEEPER_AWAKE;
	if (op_task_is_dead(&stat))
		return OP_SLEEPER_GONE;
	if (stat.state == 'R')
		return OP_SLEEPER_AWAKE;
	sleeper->sample = (struct op_trace_sample){ 0 };
	sleeper->uninterruptible = stat.state == 'D';
	sleeper->denied =
		!op_proc_read_start((pid_t)tid, "syscall", text) && op_event_is_forbidden(errno);
	if (*text == 'r') // "running"
		return OP_SLEEPER_AWAKE;
	if (op_blocked_stack_parse(text, &sp, &sleeper->sample.ip) && reader->with_stacks)
		read_user_stack(reader, tid, sp, sleeper->sample.ip, sleeper);
	if (reader->kernel_names.count)
		read_kernel_stack(reader, tid, sleeper);
	return OP_SLEEPER_FOUND;
}

struct op_error *op_sleeper_explain_denial(uint32_t tgid)
{
	long scope = op_kernel_setting("yama/ptrace_scope", 0);
	struct op_error *error = op_error_new("the stacks of process %u cannot be read while it "
					      "sleeps, so that time is shown as [no stack]",
					      tgid);

	if (scope)
		return op_error_remedy(error,
				       "kernel.yama.ptrace_scope is %ld: at 1, start the program "
				       "under operf; at 1 or 2, run as root or with CAP_SYS_PTRACE",
				       scope);
	return op_error_remedy(error, "it is another user's or is not dumpable: run as root");
}
