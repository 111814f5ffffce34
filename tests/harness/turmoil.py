"""Runs short JVMs with the agent under -Xcheck:jni, and says what went wrong in each."""
import re
from typing import Optional

from harness.jdk import Jdk
from harness.shell import Shell
from harness.workloads import Workloads

COLLECTORS = ("SerialGC", "ParallelGC", "ConcMarkSweepGC", "G1GC", "ShenandoahGC", "ZGC")
ENDINGS = ("return", "exit", "halt")


def _choosing(collector: str) -> list[str]:
    return ["-XX:+UnlockExperimentalVMOptions", f"-XX:+Use{collector}", "-Xmx128m"]


def collectors_of(shell: Shell, jdk: Jdk) -> list[str]:
    """Those that this JDK starts with, and has no warning about."""
    runs = {name: shell.run(jdk.java, *_choosing(name), "-version", status=None)
            for name in COLLECTORS}
    return [name for name, run in runs.items()
            if run.returncode == 0 and "warning" not in (run.stdout + run.stderr).lower()]


def run_turmoil(shell: Shell, workloads: Workloads, jdk: Jdk, collector: str, ending: str,
                *flags: str) -> tuple[int, Optional[str]]:
    """Gives the number of classes unloaded, and the run's output if it crashed or warned."""
    run = shell.run("operf", *flags, jdk.java, "-Xcheck:jni", *_choosing(collector), "-cp",
                    workloads.java("Turmoil.java", jdk), "Turmoil", ending, status=None)
    expected = re.fullmatch(r"unloaded (\d+)\n", run.stdout)
    if run.returncode or not expected or re.search("warning|jprof:", run.stderr, re.IGNORECASE):
        return 0, str(run)
    return int(expected[1]), None
