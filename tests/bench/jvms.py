"""500 short JVMs with the agent, across the JDKs and their collectors, under -Xcheck:jni"""
import itertools
import os

from bench._frame import Bench
from harness.jdk import VERSIONS, find_jdk
from harness.turmoil import COLLECTORS, ENDINGS, EVENTS, Turmoil


def run(bench: Bench) -> None:
    candidates = [Turmoil(bench.shell, bench.workloads, find_jdk(version), collector)
                  for version in VERSIONS for collector in COLLECTORS]
    machines = [machine for machine in candidates if machine.available]
    cases = itertools.cycle(itertools.product(ENDINGS, EVENTS, machines))
    count = int(os.environ.get("BENCH_RUNS", 500))
    faults = unloading = 0
    for ending, flags, machine in itertools.islice(cases, count):
        unloaded, fault = machine.profile(ending, flags)
        unloading += unloaded > 0
        if fault:
            faults += 1
            print(fault, flush=True)
    bench.figure("pairs of JDK and collector", len(machines))
    bench.figure("JVMs", count)
    bench.figure("JVMs that unloaded classes", unloading)
    bench.figure("JVMs that crashed or warned", faults, at_most=0)
