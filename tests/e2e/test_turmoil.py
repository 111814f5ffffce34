"""A few of the short JVMs that the benchmark `jvms` runs by the hundred."""
from harness.turmoil import ENDINGS, EVENTS, Turmoil


def test_a_jvm_that_unloads_classes_neither_crashes_nor_warns(shell, workloads, jdk):
    machine = Turmoil(shell, workloads, jdk, "G1GC")
    for ending, flags in zip(reversed(ENDINGS), EVENTS):
        unloaded, fault = machine.profile(ending, flags)
        assert not fault
        assert unloaded > 0
