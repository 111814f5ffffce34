// The words that our pprof files use, and that the reader gives their meaning back.
#pragma once

#define OP_PPROF_PROCESS "process"
#define OP_PPROF_PID "pid"
#define OP_PPROF_THREAD "thread"
#define OP_PPROF_TID "tid"
#define OP_PPROF_CGROUP "cgroup"
// The sample type that counts the samples of the period's type. Type T's is "T_samples".
#define OP_PPROF_SAMPLES "samples"
// The types of the events alloc and lock, as Go's profiles call them.
#define OP_PPROF_ALLOCATED "alloc_space"
#define OP_PPROF_LIVE "inuse_space"
#define OP_PPROF_DELAY "delay"
