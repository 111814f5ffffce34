// Each trial does what a profiler would, on this process or a child of it, and leaves nothing
// behind. An error names the cause and the remedy.
#pragma once

#include "libop/base/error.h"

// events.c: what perf_event allows.
int check_probe_cycles(void); // 0 or an errno value
struct op_error *check_seccomp(void);
struct op_error *check_counters(void);
struct op_error *check_own_programs(void);
struct op_error *check_kernel_time(void);
struct op_error *check_whole_system(void);
struct op_error *check_cgroup(void);
struct op_error *check_cgroup_ids(void);
struct op_error *check_context_switches(void);
struct op_error *check_default_rate(void);
struct op_error *check_locked_memory(void);
struct op_error *check_descriptors(void);

// surroundings.c: other processes, the kernel's names, and our own files.
struct op_error *check_kernel_names(void);
struct op_error *check_reading_child(void);
struct op_error *check_reading_stranger(void);
struct op_error *check_other_users(void);
struct op_error *check_exit_statistics(void);
struct op_error *check_installation(void);
struct op_error *check_session_dir(void);
