"""500 short JVMs with the agent, across the JDKs and their collectors, under -Xcheck:jni"""
import itertools
import os

from bench._frame import Bench
from harness.jdk import VERSIONS, find_jdk
from harness.turmoil import ENDINGS, collectors_of, run_turmoil

EVENTS = ([], ["--wall", "--alloc=16k", "--lock=0"], ["--alloc=16k", "--alloc-live", "--lock"])


def run(bench: Bench) -> None:
    shell = bench.shell
    machines = [(jdk, collector) for jdk in map(find_jdk, VERSIONS)
                for collector in collectors_of(shell, jdk)]
    cases = itertools.cycle(itertools.product(ENDINGS, EVENTS, machines))
    count = int(os.environ.get("BENCH_RUNS", 500))
    faults = unloading = 0
    for ending, flags, (jdk, collector) in itertools.islice(cases, count):
        unloaded, fault = run_turmoil(shell, bench.workloads, jdk, collector, ending, *flags)
        unloading += unloaded > 0
        if fault:
            faults += 1
            print(fault)
        shell.close()
    bench.figure("pairs of JDK and collector", len(machines))
    bench.figure("JVMs", count)
    bench.figure("JVMs that unloaded classes", unloading)
    bench.figure("JVMs that crashed or warned", faults, at_most=0)
