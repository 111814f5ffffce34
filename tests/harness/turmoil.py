"""Short JVMs with the agent under -Xcheck:jni, and what went wrong in each."""
import re
from typing import Optional

from harness.jdk import Jdk
from harness.shell import Result, Shell, Word
from harness.workloads import Workloads

COLLECTORS = ("SerialGC", "ParallelGC", "ConcMarkSweepGC", "G1GC", "ShenandoahGC", "ZGC")
ENDINGS = ("return", "exit", "halt")
EVENTS = ((), ("--wall", "--alloc=16k", "--lock=10us"), ("--alloc=16k", "--alloc-live", "--lock"))


def _warnings(run: Result) -> list[str]:
    return re.findall(r"(?im)^.*(?:warning|jprof:|fatal).*$", run.stdout + run.stderr)


class Turmoil:
    """One JDK with one collector."""

    def __init__(self, shell: Shell, workloads: Workloads, jdk: Jdk, collector: str) -> None:
        self._shell = shell
        self._command: list[Word] = [
            jdk.java, "-Xcheck:jni", "-XX:+UnlockExperimentalVMOptions", f"-XX:+Use{collector}",
            "-Xmx128m", "-cp", workloads.java("Turmoil.java", jdk), "Turmoil"]
        # Some JDKs warn with no agent: of their own launcher, or of a deprecated collector.
        alone = shell.run(*self._command, "return", status=None)
        self.available = alone.returncode == 0
        self._own_warnings = _warnings(alone)

    def profile(self, ending: str, flags: tuple[str, ...]) -> tuple[int, Optional[str]]:
        """Gives the number of classes unloaded, and the run's output if it crashed or warned."""
        run = self._shell.run("operf", *flags, *self._command, ending, status=None)
        unloaded = re.search(r"unloaded (\d+)", run.stdout)
        if run.returncode or not unloaded or _warnings(run) != self._own_warnings:
            return 0, str(run)
        return int(unloaded[1]), None
